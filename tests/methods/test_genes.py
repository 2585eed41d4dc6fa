from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.spatial.distance import pdist, squareform

from benchmarks import gene_gaps
from benchmarks.genes import Cohorts, homogeneity
from hypertaxa import Cohort, InputError, distances, embed, fit, predict_missing
from hypertaxa.analysis.analysis import NotApplicable
from hypertaxa.analysis.missing import missing
from hypertaxa.cohort import Origin
from hypertaxa.methods import METHODS, weighted_overlap
from hypertaxa.methods.genes.inventory import UNIVERSAL_KOS, Inventory
from hypertaxa.methods.genes.landmarks import Landmarks
from hypertaxa.methods.genes.weights import learn_weights

METHOD = METHODS["hypertaxa-ko"]
ko_sets = st.lists(st.sets(st.integers(0, 14), min_size=1), min_size=1, max_size=7)


def ko(number):
    return number if isinstance(number, str) else f"K9{number:04}"


def cohort_of(sets, completeness=np.nan, prefix="o"):
    kos = {f"{prefix}{row:03}": [ko(number) for number in numbers] for row, numbers in enumerate(sets)}
    return Cohort.from_kos(kos, metadata=pd.DataFrame({"completeness": completeness}, list(kos), dtype=float))


def simulated_genomes(count, seed):
    """A core of 200 KOs, and 100 pathways of 5 that six clades, and then their members, gain and lose."""
    clades = np.random.default_rng(0).random((6, 100)) < 0.5
    pathways = clades[np.arange(count) % 6] ^ (np.random.default_rng(seed).random((count, 100)) < 0.04)
    return np.hstack([np.ones((count, 200), bool), np.repeat(pathways, 5, axis=1)])


def thinned(genomes, share, seed=0):
    return genomes & (np.random.default_rng(seed).random(genomes.shape) < share)


def sets_of(genomes):
    return [np.flatnonzero(genome).tolist() for genome in genomes]


def pairs_of(calls):
    return set(zip(calls["organism"], calls["ko"], strict=True))


@pytest.fixture(scope="module")
def reference():
    return cohort_of(sets_of(simulated_genomes(120, 1)))


@pytest.fixture(scope="module")
def mags():
    """Two thirds have a completeness."""
    shares = np.random.default_rng(0).uniform(0.55, 1, 300)
    genomes = thinned(simulated_genomes(300, 2), shares[:, None], seed=5)
    return cohort_of(sets_of(genomes), np.where(np.arange(300) % 3, 100 * shares, np.nan))


@given(ko_sets)
def test_ko_jaccard_is_scipys(sets):
    cohort = cohort_of(sets)
    expected = squareform(pdist(cohort.ko_membership.toarray(), "jaccard"))
    np.testing.assert_allclose(distances(cohort, "ko-jaccard"), expected, atol=1e-7)


@pytest.mark.parametrize("method", ["ko-jaccard", "hypertaxa-ko"])
def test_only_covered_kos_are_compared(method):
    cohort = replace(cohort_of([[1, 2, 3], [1, 2, 4], [2, 5]]), covered_kos=(ko(1), ko(2), ko(5)))
    matrix = distances(cohort, method).to_numpy()
    assert matrix[0, 1] == 0 < matrix[0, 2]


@settings(max_examples=25)
@given(ko_sets, st.sampled_from([np.nan, 0, 60, 100]))
def test_distances_follow_from_the_embedding_on_any_tiny_cohort(sets, completeness):
    cohort = cohort_of(sets, completeness)
    features = embed(cohort, METHOD).to_numpy(float)
    assert (features[cohort.ko_membership.toarray()] > 0).all()
    shared = features @ features.T
    sizes = shared.diagonal()
    cosine = shared / np.sqrt(np.outer(sizes, sizes))
    containment = (shared / np.minimum.outer(sizes, sizes)).clip(max=1)
    similarity = np.sqrt(cosine * containment)
    found = distances(cohort, METHOD).to_numpy()
    np.testing.assert_allclose(found, (1 - similarity) / np.sqrt(similarity + 1 / 16), atol=1e-6)
    assert np.array_equal(found, found.T)
    assert np.array_equal(found == 0, (features[:, None] == features).all(axis=2))


def test_weights_and_partners_follow_their_definition():
    landmarks = csr_array(np.random.default_rng(0).random((40, 30)) < np.linspace(0.2, 0.9, 30))
    changes = weighted_overlap._changes(landmarks).toarray().astype(float)
    counts = np.abs(changes).sum(axis=0)
    holders = landmarks.sum(axis=0)
    ties = ((changes.T @ changes / np.sqrt(np.outer(counts, counts))).clip(0) * 40 / 60) ** 3
    np.fill_diagonal(ties, 0)
    by_chance = holders * (1 - holders / 40) + 1
    heritability = 1 / (1 + (counts / counts.sum()) / (by_chance / by_chance.sum()))
    weights = heritability**2 / (1 + counts / counts.mean()) / (1 + ties.sum(axis=1)) ** 1.5
    np.testing.assert_allclose(learn_weights(landmarks)["scales"], np.sqrt(weights), atol=2**-16)

    _, strongest = weighted_overlap.correlate(csr_array(changes.astype(np.int8)), 3)
    np.testing.assert_allclose(np.sort(strongest.toarray())[:, -3:], np.sort(ties)[:, -3:])
    np.testing.assert_allclose(strongest.data, ties[strongest.nonzero()])


def test_the_landmarks_kernels_follow_their_definitions():
    rng = np.random.default_rng(0)
    present = rng.random((130, 192)) < 0.4
    scales = rng.permutation(np.repeat(np.float32([0.25, 0.5, 1]), 64))
    landmarks = Landmarks(csr_array(present), scales)
    asked = np.vstack([present[7], rng.random((2, 192)) < 0.4])
    queries = Inventory(csr_array(asked), (), np.ones(3), np.zeros(3))
    block = landmarks.relate(queries, queries.membership)

    cosines = asked.astype(float) @ present.T / np.sqrt(present.sum(axis=1))
    cosines[0, 7] = 0
    assert block.is_landmark.tolist() == [True, False, False]
    nearest = -np.sort(-cosines)[:, :96]
    np.testing.assert_allclose(np.take_along_axis(cosines, block.relatives, axis=1), nearest, rtol=1e-6)
    np.testing.assert_allclose(block.closeness, nearest / nearest[:, :1], rtol=1e-6)

    relatives = present[block.relatives].astype(float)
    weights = rng.normal(size=block.relatives.shape)
    blended = np.einsum("qr,qrk->qk", weights, relatives)
    np.testing.assert_allclose(landmarks.blend(block.relatives, weights), blended, atol=1e-4)
    with_query, mutual = landmarks.overlaps(queries.membership, block.relatives)
    assert np.array_equal(with_query, 1024 * np.einsum("qrk,qk->qr", relatives, asked * scales))
    assert np.array_equal(mutual, 1024 * (relatives * scales) @ relatives.transpose(0, 2, 1))


def test_no_bit_depends_on_the_tile(mags):
    state = fit(mags, METHOD)
    whole = distances(mags, METHOD, state=state).to_numpy()
    for rows, columns in [(slice(3, 4), slice(1, 300)), (slice(100, 150), slice(7, 8)), (slice(0, 70), slice(50, 290))]:
        a, b = (METHOD.representation.features(state, mags.take(span)) for span in (rows, columns))
        assert np.array_equal(METHOD.distances(a, b), whole[rows, columns])


def test_ids_and_less_complete_copies_change_nothing(mags):
    sets = [[mags.kos[column] for column in row] for row in sets_of(mags.ko_membership.toarray())]
    renamed = cohort_of([sets[1], *sets[::-1], sets[1]], [20, *mags.completeness[::-1], np.nan])
    found = distances(renamed, METHOD).to_numpy()[-2:0:-1, -2:0:-1]
    assert np.array_equal(found, distances(mags, METHOD))


@pytest.mark.parametrize("completeness", [60, np.nan])
def test_filling_in_brings_a_mag_close_to_its_source(completeness):
    genomes = simulated_genomes(120, 1)
    sets = sets_of([*genomes, thinned(genomes[0], 0.6)])
    filled = distances(cohort_of(sets, [100] * 120 + [completeness]), METHOD).to_numpy()
    unfilled = distances(cohort_of(sets, 100), METHOD).to_numpy()
    assert filled[-1, 0] < unfilled[-1, 0] / 4


@pytest.mark.parametrize("completeness", [70, np.nan])
def test_deleted_kos_are_found(reference, completeness):
    whole = simulated_genomes(12, 3)
    kept = thinned(whole, 0.7)
    calls = predict_missing(cohort_of(sets_of(kept), completeness, "q"), reference)
    deleted = {(f"q{row:03}", ko(column)) for row, column in zip(*np.nonzero(whole & ~kept), strict=True)}
    assert list(calls) == ["organism", "ko", "probability"]
    assert calls["probability"].between(0.5, 1).all()
    assert calls.groupby("organism")["probability"].is_monotonic_decreasing.all()
    assert len(pairs_of(calls) & deleted) > 0.93 * max(len(deleted), len(calls))


def test_the_rest_of_a_pathway_speaks_for_a_ko_that_relatives_lack(reference):
    genomes = simulated_genomes(120, 1)
    first = next(k for k in range(200, 700, 5) if not genomes[::6, k].any() and genomes[:, k].mean() > 0.3)
    own = np.flatnonzero(thinned(genomes[0], 0.7)).tolist()
    queries = cohort_of([own, [*own, *range(first + 1, first + 5)]], 70, "q")
    calls = predict_missing(queries, reference, min_probability=0.3)
    assert calls.loc[calls["ko"] == ko(first), "organism"].tolist() == ["q001"]


def test_complete_genomes_get_no_calls(reference):
    assert predict_missing(cohort_of(sets_of(simulated_genomes(30, 4))), reference).empty
    assert predict_missing(cohort_of([range(100)], 100), reference, min_probability=0).empty


@pytest.mark.parametrize("covered", [(), tuple(ko(number) for number in range(700))])
def test_a_reduced_genome_is_told_from_an_incomplete_one_by_its_universal_genes(covered):
    genomes = simulated_genomes(60, 1)
    universal = sorted(UNIVERSAL_KOS)
    known = replace(cohort_of([[*universal, *row] for row in sets_of(genomes)]), covered_kos=covered)
    half = np.flatnonzero(thinned(genomes[0], 0.5)).tolist()
    calls = predict_missing(cohort_of([[*universal, *half], [*universal[::2], *half]], prefix="q"), known)
    assert set(calls["organism"]) == {"q001"}
    assert calls["ko"].isin(universal).any() != bool(covered)


@pytest.mark.parametrize(
    "sets",
    [
        [[1]],
        [[1], [1]],
        [[1], [2]],
        [range(50)] * 3,
        [range(50), range(50, 100)],
        [range(500), range(200, 700)],
        [range(start, start + 500) for start in (0, 100, 200)],
        [range(50), []],
    ],
)
def test_tiny_cohorts_give_no_reason_for_a_call(sets):
    calls = predict_missing(cohort_of(sets))
    assert calls.empty
    assert list(calls) == ["organism", "ko", "probability"]


def test_a_snapshots_organisms_get_no_calls_and_the_genomes_beside_them_do():
    genomes = simulated_genomes(60, 1)
    cohort = cohort_of(sets_of([*genomes, *thinned(genomes[:2], 0.6)]))
    assert set(predict_missing(cohort)["organism"]) == {"o060", "o061"}
    beside = replace(cohort, origin=Origin(snapshot="0123456789ab", marked=("o061",)))
    assert set(predict_missing(beside)["organism"]) == {"o061"}
    assert set(missing(beside, None)["missing"]["organism"]) == {"o061"}


def test_a_stranger_does_not_fill_in_an_incomplete_genome():
    assert predict_missing(cohort_of([range(500), range(495, 1000)], 60)).empty


def test_without_kos_hyperedges_are_named():
    edges = [(f"a{number}", f"b{number}") for number in range(40)]
    cohort = Cohort.from_sets({"whole": edges, "strain": [*edges, ("x", "y")], "bin": edges[:30]})
    assert pairs_of(predict_missing(cohort)) == {("bin", " ".join(edge)) for edge in edges[30:]}
    with pytest.raises(NotApplicable):
        missing(cohort, None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_probability": 50}, "from 0 to 1"),
        ({"min_probability": np.nan}, "from 0 to 1"),
        ({"reference": "kegg"}, "must be a Cohort"),
        ({"reference": cohort_of([[7]])}, "share no KO"),
        ({"reference": Cohort.from_sets({"a": [("x", "y")]})}, "no KO or hyperedge to learn from"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(InputError, match=message):
        predict_missing(cohort_of([[1, 2]]), **options)


def test_the_analysis_gives_the_same_calls_from_the_methods_state(mags):
    tables = missing(mags, fit(mags, METHOD))
    pd.testing.assert_frame_equal(tables["missing"], predict_missing(mags))
    pd.testing.assert_frame_equal(tables["missing"], missing(mags, None)["missing"])
    assert pairs_of(tables["missing_chances"]) == pairs_of(predict_missing(mags, min_probability=0.05))

    table = tables["completeness"]
    given = table["source"] == "given"
    assert np.array_equal(given, np.arange(300) % 3 > 0)
    assert np.array_equal(table["completeness"][given], mags.completeness[given])
    true_shares = np.random.default_rng(0).uniform(0.55, 1, 300)
    assert np.abs(table["completeness"] - 100 * true_shares)[~given].mean() < 5


@pytest.fixture(scope="module")
def real(shared_data):
    return Cohorts(shared_data)


def test_it_groups_real_mags_better_than_jaccard(real):
    errors = [1 - homogeneity(real["ocean"], method).mean() for method in ("hypertaxa-ko", "ko-jaccard")]
    assert errors[0] < 0.65 * errors[1]


def test_real_gaps_are_found(real):
    splits = list(gene_gaps.real_gaps(real["ocean"], seed=1))
    assert gene_gaps.scores(splits, gene_gaps.ours)["average precision"] > 0.8


def test_calls_on_the_archaea_are_as_right_as_they_say(real):
    found = gene_gaps.scores(list(gene_gaps.simulated_gaps(real["archaea"], 1, one_a_genus=True)), gene_gaps.ours)
    assert found["F1"] > 0.79
    assert abs(found["calibration error"]) < 0.07
