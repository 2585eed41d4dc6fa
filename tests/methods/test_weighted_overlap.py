from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import pdist, squareform

from hypertaxa import Cohort, distances, embed, evaluate, read
from hypertaxa.alignment import align
from hypertaxa.methods import METHODS, fit, weighted_overlap
from hypertaxa.simulate import simulate

METHOD = METHODS["hypertaxa"]
memberships = st.lists(st.sets(st.integers(0, 14), min_size=1), min_size=1, max_size=9)


def cohort_of(sets):
    return Cohort.from_sets({f"o{row:03}": [(f"c{item}",) for item in items] for row, items in enumerate(sets)})


def weights_of(cohort):
    return embed(cohort, METHOD).max().astype(float) ** 2


def mean_homogeneity(cohort, method):
    return evaluate(distances(cohort, method), cohort.taxonomy, resamples=10)["homogeneity_mean"].dropna().to_numpy()


@pytest.fixture(scope="module")
def simulated():
    return simulate(150, 1)


@given(memberships)
def test_the_changes_are_those_of_a_minimum_spanning_tree(sets):
    membership = cohort_of(sets).membership
    present = membership.toarray().astype(int)
    parents = present - weighted_overlap._changes(membership).toarray()
    assert all((parent == present).all(axis=1).any() for parent in parents)
    length = (1 - (present * parents).sum(1) / np.sqrt(present.sum(1) * parents.sum(1))).sum()
    least = minimum_spanning_tree(squareform(pdist(present, "cosine") + 1)).sum() - (len(sets) - 1)
    assert length == pytest.approx(least, abs=1e-5)


@given(st.integers(1, 40), st.integers(0, 1000))
def test_weights_follow_their_definition(branches, seed):
    rng = np.random.default_rng(seed)
    changes = rng.choice([-1, 0, 1], (branches, 6), p=[0.2, 0.6, 0.2])[:, rng.integers(6, size=15)]
    changes[0, 0] = 1
    counts = np.abs(changes).sum(axis=0)
    cosines = changes.T @ changes / np.sqrt(np.outer(counts, counts).clip(1))
    np.fill_diagonal(cosines, 0)
    redundancies = 1 + ((cosines.clip(0) * branches / (branches + 20)) ** 3).sum(axis=1)
    expected = (1 + counts / counts.mean()) ** -2 / redundancies
    np.testing.assert_allclose(weighted_overlap._weights(csr_array(changes.astype(np.int8))), expected)


@given(memberships)
def test_distances_follow_their_definition(sets):
    cohort = cohort_of(sets)
    present = cohort.membership.toarray()
    shared = (present * weights_of(cohort).to_numpy()) @ present.T
    sizes = shared.diagonal()
    cosine = shared / np.sqrt(np.outer(sizes, sizes))
    containment = shared / np.minimum.outer(sizes, sizes)
    found = distances(cohort, METHOD).to_numpy()
    np.testing.assert_allclose(found, (1 - np.sqrt(cosine * containment)).clip(0) ** 0.75, atol=1e-6)
    assert np.array_equal(found == 0, (present[:, None] == present).all(axis=2))
    assert np.array_equal(found, found.T)


def test_ten_hyperedges_that_change_together_count_about_once():
    changes = np.random.default_rng(0).choice([-1, 0, 1], (1000, 20), p=[0.05, 0.9, 0.05])
    weights = weighted_overlap._weights(csr_array(changes[:, [0] * 10 + list(range(1, 20))].astype(np.int8)))
    assert weights[:10].sum() == pytest.approx(weights[10:].mean(), rel=0.2)


def test_clades_show_through_hyperedges_that_come_and_go():
    rng = np.random.default_rng(0)
    fickle = rng.random((200, 40)) < 0.5
    sets = [[*(f"mark{row // 20}-{n}" for n in range(3)), *np.flatnonzero(fickle[row])] for row in range(200)]
    cohort = cohort_of(sets)
    cohort = replace(cohort, taxonomy=cohort.taxonomy.assign(clade=np.arange(200) // 20))
    assert mean_homogeneity(cohort, "histogram-cosine") < 0.95
    assert mean_homogeneity(cohort, METHOD) > 0.99


def test_an_incomplete_genome_stays_nearer_to_its_source_than_a_contaminated_one():
    core = range(100)
    matrix = distances(cohort_of([core, range(70), [*range(85), *range(200, 215)]]), METHOD).to_numpy()
    assert matrix[0, 1] < matrix[0, 2]


def test_no_bit_depends_on_the_tile(simulated):
    state = fit(simulated, METHOD)
    whole = distances(simulated, METHOD).to_numpy()
    for rows, columns in [(slice(3, 4), slice(0, 150)), (slice(100, 150), slice(7, 9)), (slice(0, 70), slice(50, 140))]:
        a, b = (METHOD.representation.features(state, simulated.take(span)) for span in (rows, columns))
        assert np.array_equal(METHOD.distances(a, b), whole[rows, columns])


def test_ids_copies_and_unused_hyperedges_change_nothing(simulated):
    expected = distances(simulated, METHOD).to_numpy()
    sets = [simulated.hyperedges_of(organism) for organism in simulated.organisms]
    renamed = Cohort.from_sets({f"x{999 - row}": edges for row, edges in enumerate(sets + sets[:1] * 30)})
    widened, _ = align(renamed, cohort_of([range(50)]))
    assert np.array_equal(distances(widened, METHOD).to_numpy()[::-1, ::-1][:150, :150], expected)


def test_a_placed_organism_keeps_its_distances_and_pays_for_unseen_hyperedges(simulated):
    known = simulated.hyperedges_of(simulated.organisms[5])
    reference, queries = align(simulated, Cohort.from_sets({"copy": known, "novel": [*known, ("new", "newer")]}))
    state = fit(simulated, METHOD)
    copy, novel = METHOD.distances(*(METHOD.representation.features(state, part) for part in (queries, reference)))
    assert np.array_equal(copy, distances(simulated, METHOD).to_numpy()[5])
    assert novel.argmin() == 5 and novel[5] > 0


@pytest.mark.parametrize(("limit", "value"), [("_MOST_LANDMARKS", 60), ("_MOST_PAIRS", 6e6)])
def test_a_sample_of_landmarks_gives_nearly_the_same_distances(simulated, monkeypatch, limit, value):
    whole = squareform(distances(simulated, METHOD))
    monkeypatch.setattr(weighted_overlap, limit, value)
    sampled = squareform(distances(simulated, METHOD))
    assert not np.array_equal(whole, sampled)
    assert np.corrcoef(whole, sampled)[0, 1] > 0.9


def test_five_organisms_keep_the_order_of_their_differences():
    cohort = cohort_of([range(start, start + 500) for start in (0, 10, 60, 200, 400)])
    matrix = distances(cohort, METHOD).to_numpy()
    assert (np.diff(matrix[0]) > 0).all()
    assert matrix[0, 1] < matrix[1, 2] < matrix[2, 3]


def test_it_beats_the_cosine_on_the_archaea(shared_data):
    folder = shared_data / "user" / "picrust2"
    cohort = read(
        folder / "archaea_reference_ko.txt.gz",
        taxonomy=folder / "archaea_reference_taxonomy.tsv",
        kegg_map=shared_data / "kegg" / "kgml" / "ko01100_2022-03-17.xml.gz",
    )
    cohort = replace(cohort, taxonomy=cohort.taxonomy[["phylum", "class", "order", "genus"]])
    gains = mean_homogeneity(cohort, METHOD) - mean_homogeneity(cohort, "histogram-cosine")
    assert gains.mean() > 0.01 and gains.min() > -0.01


def test_it_keeps_its_scores_on_the_kegg_cohort(shared_data):
    cohort = read(shared_data / "kegg" / "cohort.parquet", taxonomy=shared_data / "kegg" / "taxonomy.tsv")
    assert (mean_homogeneity(cohort, METHOD) >= [0.99, 0.85, 0.83, 0.96]).all()
