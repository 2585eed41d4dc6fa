import os
import subprocess
import sys
from collections import Counter
from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from gensim.models import doc2vec
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.spatial.distance import cdist, pdist
from scipy.special import expit

from hypertaxa import Cohort, embed
from hypertaxa.errors import InputError
from hypertaxa.methods import fit
from hypertaxa.methods.graph2vec import method as graph2vec
from hypertaxa.methods.graph2vec.labels import labels
from hypertaxa.methods.graph2vec.search import hopkins
from hypertaxa.simulate import simulate

organisms = st.lists(st.sets(st.sampled_from("abcdefg"), min_size=1, max_size=4), min_size=1, max_size=6)


@pytest.fixture(scope="module")
def cohort():
    return simulate(120, 0, hyperedges=1200)


@pytest.fixture(scope="module")
def trained(cohort):
    """The state, and the gensim model that it came from."""
    models, train = [], doc2vec.Doc2Vec.train
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(doc2vec.Doc2Vec, "train", lambda self, *a, **k: (models.append(self), train(self, *a, **k)))
        return fit(cohort, "graph2vec", dimensions=16), models[0]


def plain_labels(hyperedges, rounds):
    graph = nx.Graph(pair for hyperedge in hyperedges for pair in combinations(hyperedge, 2))
    graph.add_nodes_from(set().union(*hyperedges))
    current = {node: node for node in sorted(graph)}
    for _ in range(rounds + 1):
        yield from current.values()
        current = {node: (label, *sorted(current[other] for other in graph[node])) for node, label in current.items()}


@given(st.lists(organisms, min_size=2, max_size=4))
def test_labels_are_equal_exactly_when_the_plain_ones_are(members):
    # Each is a cohort of its own, so that a label cannot lean on a position in the vocabulary.
    ours = [label for edges in members for label in next(labels(Cohort.from_sets({"a": edges}), 3)).flat]
    plain = [label for edges in members for label in plain_labels(edges, 3)]
    assert len(set(ours)) == len(set(plain)) == len(set(zip(ours, plain, strict=True)))


def test_gensim_trains_on_every_word_of_a_long_document(monkeypatch):
    trained_on, train = Counter(), doc2vec.train_document_dbow

    def counting(model, words, tags, *arguments, **options):
        sample, model.sample = model.sample, 0  # So that gensim's own count shows only what it cuts.
        trained_on[tags[0]] += train(model, words, tags, *arguments, **options) - len(tags)
        model.sample = sample
        return 0

    monkeypatch.setattr(doc2vec, "train_document_dbow", counting)
    chain = [[f"c{node}", f"c{node + 1}"] for node in range(12_000)]
    fit(Cohort.from_sets({"long": chain, "short": chain[:9]}), "graph2vec", epochs=1, dimensions=4)
    assert sorted(trained_on.values()) == [2 * 10, 2 * 12_001]


def test_a_vector_is_the_minimum_of_the_expected_loss(cohort, trained):
    state, some = trained[0], cohort.take(slice(0, 4))
    words, noise_vectors = state["vectors"].astype(float), state["vectors"][state["noise_words"]].astype(float)
    for document, vector in zip(labels(some, 1), embed(some, "graph2vec", state=state).to_numpy(), strict=True):
        own = state["kept"] * np.isin(state["words"], document)
        noise = 5 * own.sum() * state["noise"]

        def loss(v, own=own, noise=noise):
            value = own @ np.logaddexp(0, -words @ v) + noise @ np.logaddexp(0, noise_vectors @ v)
            slope = noise * expit(noise_vectors @ v) @ noise_vectors - own * expit(-words @ v) @ words
            return value + state["ridge"] * v @ v / 2, slope + state["ridge"] * v

        best = minimize(loss, np.zeros(16), jac=True).x
        assert np.linalg.norm(vector - best) < 0.02 * np.linalg.norm(best - state["start"])


def test_distances_agree_with_those_of_gensims_own_vectors(cohort, trained):
    state, model = trained
    rows = graph2vec.training_rows(len(cohort), graph2vec.Graph2VecParameters(), 0)
    ours = embed(cohort, "graph2vec", state=state).to_numpy()[rows]
    assert np.corrcoef(pdist(ours), pdist(model.dv.vectors))[0, 1] > 0.85  # gensim's carry the noise of its steps.


def test_a_sample_of_the_noise_words_gives_nearly_the_same_distances(cohort, trained, monkeypatch):
    monkeypatch.setattr(graph2vec, "_NOISE_WORDS", len(trained[0]["words"]) // 2)
    sampled = embed(cohort, "graph2vec", dimensions=16)
    assert 0.98 < np.corrcoef(pdist(sampled), pdist(embed(cohort, "graph2vec", state=trained[0])))[0, 1] < 1


def test_a_vector_depends_on_its_organism_alone(cohort, trained):
    state, name = trained[0], cohort.organisms[17]
    held = cohort.hyperedges_of(name)
    new = Cohort.from_sets({"twin": held, "more": [*held, ["a new", "pair"]], "part": held[::2], "stranger": [["x"]]})
    known, vectors = embed(cohort, "graph2vec", state=state).loc[name], embed(new, "graph2vec", state=state)
    assert (vectors.loc[["twin", "more"]] == known).all(axis=None)
    assert (vectors.loc["part"] != known).any()
    assert not vectors.loc["stranger"].any()


def test_the_same_seed_gives_the_same_embedding_in_another_process(tmp_path):
    code = (
        "import sys, numpy, hypertaxa, hypertaxa.simulate as s;"
        "numpy.save(sys.argv[1], hypertaxa.embed(s.simulate(20, 0, hyperedges=300), 'graph2vec', seed=7))"
    )
    environment = os.environ | {"PYTHONHASHSEED": "123", "OPENBLAS_NUM_THREADS": "2"}
    subprocess.run([sys.executable, "-c", code, tmp_path / "vectors.npy"], check=True, env=environment)
    there, cohort = np.load(tmp_path / "vectors.npy"), simulate(20, 0, hyperedges=300)
    assert np.array_equal(embed(cohort, "graph2vec", seed=7), there)
    assert not np.array_equal(embed(cohort, "graph2vec", seed=8), there)


def test_min_count_is_of_the_whole_cohort_when_a_sample_is_trained_on():
    cohort = Cohort.from_sets({f"o{number}": [["shared"], [f"own{number}"]] for number in range(100)})
    assert len(fit(cohort, "graph2vec", rounds=0, training_organisms=10, min_count=100)["words"]) == 1
    with pytest.raises(InputError, match="no compound is in 101 of the organisms"):
        fit(cohort, "graph2vec", min_count=101)


def test_the_default_count_serves_organisms_that_share_nothing():
    cohort = Cohort.from_sets({f"o{number}": [[f"a{number}", f"b{number}"]] for number in range(110)})
    assert len(fit(cohort, "graph2vec")["words"]) == 110 * 4


def test_hopkins_tells_clusters_from_an_even_spread():
    rng = np.random.default_rng(0)
    even = rng.random((2000, 3), np.float32)
    clustered = even[cdist(even, even[:5]).argmin(1)] + 0.01 * even
    assert hopkins(even, 0) == pytest.approx(0.5, abs=0.04)
    assert hopkins(clustered, 0) > 0.98
    assert hopkins(np.ones((30, 3), np.float32), 0) == 0
