import numpy as np
import pytest

from hypertaxa import InputError, distances, embed, fit
from hypertaxa.simulate import simulate

LEARNED = {
    "hypertaxa": {},
    "graph2vec": {"dimensions": 4, "epochs": 1},
    **{f"hgae-{model}": {"dimensions": 4, "steps": 1} for model in ("hyperedges", "complete", "onehot")},
}


@pytest.fixture(scope="module")
def cohort():
    return simulate(6, hyperedges=100)


@pytest.fixture(scope="module")
def states(cohort):
    return {name: fit(cohort, name, **parameters) for name, parameters in LEARNED.items()}


@pytest.mark.parametrize("dropped", [(), ("representation",)], ids=["labelled", "as the first release stored it"])
@pytest.mark.parametrize("owner", LEARNED)
def test_a_stored_state_serves_its_own_method_and_no_other(cohort, states, owner, dropped, tmp_path):
    np.savez(tmp_path / "weights.npz", **{name: array for name, array in states[owner].items() if name not in dropped})
    stored = dict(np.load(tmp_path / "weights.npz"))
    assert embed(cohort, owner, state=stored).equals(embed(cohort, owner, state=states[owner]))
    for other in {*LEARNED, "boh-jaccard"} - {owner}:
        for call in embed, distances:
            with pytest.raises(InputError, match=f"not for {other}|{other} learns nothing"):
                call(cohort, other, state=stored)


@pytest.mark.parametrize("call", [embed, distances])
def test_a_state_does_not_excuse_a_mistake(cohort, states, call):
    state = states["graph2vec"]
    with pytest.raises(InputError, match="dimenssions"):
        call(cohort, "graph2vec", state=state, dimenssions=4)
    with pytest.raises(InputError, match="format version 99"):
        call(cohort, "graph2vec", state=state | {"format_version": np.array(99)})
    with pytest.raises(InputError, match="not a str"):
        call(cohort, "graph2vec", state="weights/graph2vec.npz")
    with pytest.raises(InputError, match="of no known method"):
        call(cohort, "graph2vec", state={})
