"""The evaluation against SciPy and scikit-learn."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.cluster.hierarchy import cophenet, cut_tree, linkage
from scipy.spatial.distance import cdist, squareform
from sklearn import metrics

import hypertaxa
from hypertaxa import InputError
from hypertaxa.evaluation import assess, matrix, ward
from hypertaxa.evaluation.levels import plan_levels
from hypertaxa.simulate import simulate


def blobs(seed, n=60, classes=5):
    rng = np.random.default_rng(seed)
    labels = rng.integers(classes, size=n)
    points = rng.normal(size=(classes, 3))[labels] + rng.normal(scale=0.7, size=(n, 3))
    ids = [f"o{number:03}" for number in range(n)]
    fine = pd.Series([f"class {label}" for label in labels], ids).mask(rng.random(n) < 0.1)
    taxonomy = pd.DataFrame({"coarse": pd.Series(np.where(labels % 2, "odd", "even"), ids), "fine": fine})
    return pd.DataFrame(cdist(points, points).astype(np.float32), ids, ids), taxonomy


def kept(distances, labels):
    labels = labels[labels.map(labels.value_counts()) >= 5]
    return distances.loc[labels.index, labels.index].to_numpy(float), labels.to_numpy()


class InBlocks:
    """As a matrix too large to hold is read."""

    def __init__(self, values):
        self.shape = values.shape
        self._values = values

    def __getitem__(self, selection):
        return self._values[selection]


@given(st.integers(0, 10_000), st.integers(2, 40), st.sampled_from([1, 2, 5, 1000]))
def test_ward_in_memory_is_fastclusters_to_the_bit_also_among_ties(seed, n, distinct_values):
    rng = np.random.default_rng(seed)
    square = squareform(rng.integers(distinct_values, size=n * (n - 1) // 2) / 7).astype(np.float32)
    rows = np.sort(rng.choice(n, rng.integers(2, n + 1), replace=False))
    [ours], [streamed] = (ward.ward_trees(source, [rows]) for source in (square, InBlocks(square)))
    np.testing.assert_array_equal(ours.linkage, streamed.linkage)


def cuts(square):
    """Column k has the cut into k clusters."""
    return cut_tree(linkage(squareform(square), "ward"))[:, [0, *range(len(square) - 1, -1, -1)]]


@settings(max_examples=12)
@given(st.integers(0, 10_000), st.integers(40, 90), st.sampled_from([7, 1024]))
def test_every_score_equals_the_plain_one(seed, n, block_rows):
    distances, taxonomy = blobs(seed, n)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(matrix, "BLOCK_ROWS", block_rows)
        patch.setattr(ward, "SHARED_PASS_PAIRS", block_rows * 100)
        values = distances.to_numpy()
        tables = assess(values if seed % 2 else InBlocks(values), taxonomy)
    for level in taxonomy:
        square, labels = kept(distances, taxonomy[level])
        cut, k = cuts(square), len(set(labels))
        score, curve, clusters, purity = (
            tables[name][tables[name].level == level] for name in ("scores", "curves", "clusters", "purity")
        )
        window = range(max(k - k // 3, 2), k + k // 3 + 1)
        silhouettes = {size: metrics.silhouette_score(square, cut[:, size], metric="precomputed") for size in window}
        best = max(silhouettes, key=silhouettes.get)
        plain = {
            "n_organisms": len(labels),
            "n_classes": k,
            "homogeneity": metrics.homogeneity_score(labels, cut[:, k]),
            "ami": metrics.adjusted_mutual_info_score(labels, cut[:, k]),
            "ari": metrics.adjusted_rand_score(labels, cut[:, k]),
            "k_selected": best,
            "silhouette": silhouettes[best],
            "homogeneity_selected": metrics.homogeneity_score(labels, cut[:, best]),
            "cophenetic": cophenet(linkage(squareform(square), "ward"), squareform(square))[0],
        }
        assert score.iloc[0][list(plain)].to_dict() == pytest.approx(plain)
        assert curve.set_index("k").silhouette.dropna().to_dict() == pytest.approx(silhouettes)
        assert list(curve.homogeneity) == pytest.approx([metrics.homogeneity_score(labels, cut[:, k]) for k in curve.k])
        assert metrics.adjusted_rand_score(clusters.cluster, cut[:, best]) == 1
        counts = pd.crosstab(clusters.cluster, clusters["class"])
        assert list(purity.purity) == pytest.approx(list(counts.max(axis=1) / counts.sum(axis=1)))
        assert list(purity.majority_class) == list(counts.idxmax(axis=1))


@pytest.mark.parametrize("n", [3, 6, 25])
def test_silhouettes_with_singletons_and_identical_organisms(n):
    distances, taxonomy = blobs(n, n)
    rows = [0, 0, *range(2, n)]
    square = distances.to_numpy()[np.ix_(rows, rows)]
    found = assess(square, taxonomy[[]])["curves"].set_index("k").silhouette.dropna()
    cut = cuts(square.astype(float))
    plain = {k: metrics.silhouette_score(square, cut[:, k], metric="precomputed") for k in range(2, min(n, 21))}
    assert found.to_dict() == pytest.approx(plain, abs=1e-6)


def test_ward_holds_the_condensed_matrix_once(monkeypatch):
    distances = blobs(0, 1500)[0].to_numpy()
    monkeypatch.setattr(matrix, "BLOCK_ROWS", 50)
    ward.ward_trees(InBlocks(distances), [np.arange(3)])
    tracemalloc.start()
    ward.ward_trees(InBlocks(distances), [np.arange(1500), np.arange(1500)])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 1 < peak / (8 * 1500 * 1499 / 2) < 1.2


def test_resamples_follow_the_stated_rule():
    distances, taxonomy = blobs(3)
    square, labels = kept(distances, taxonomy.fine)
    tables = assess(distances.to_numpy(), taxonomy, resamples=4)
    selected = tables["clusters"].query("level == 'fine'").cluster.to_numpy()
    scores, matches = [], []
    for number in range(4):
        drawn = np.random.default_rng(number).choice(len(labels), int(0.8 * len(labels)), replace=False)
        cut = cuts(square[np.ix_(drawn, drawn)])
        scores.append(metrics.homogeneity_score(labels[drawn], cut[:, len(set(labels[drawn]))]))
        first, again = selected[drawn] == 1, cut[:, selected.max()]
        matches.append(max(metrics.jaccard_score(first, again == cluster) for cluster in set(again)))
    row = tables["scores"].set_index("level").loc["fine"]
    assert (row.homogeneity_mean, row.homogeneity_sd) == pytest.approx((np.mean(scores), np.std(scores)))
    assert tables["purity"].query("level == 'fine'").stability.iloc[0] == pytest.approx(np.mean(matches))


def test_the_papers_class_sizes_and_windows_hold_from_5000_organisms():
    def levels(n):
        labels = np.repeat(list("abcdef"), [n - 242, 100, 99, 20, 19, 4])
        return plan_levels(pd.DataFrame(dict.fromkeys(["C2", "C3", "C4", "genus"], labels)))

    assert [len(level.class_names) for level in levels(5000)] == [5, 2, 4, 5, 0]
    assert [len(level.class_names) for level in levels(4999)] == [5, 5, 5, 5, 0]
    windows = [(level.window[0], level.window[-1]) for level in levels(5000)]
    assert windows == [(3, 7), (2, 7), (2, 34), (4, 6), (2, 20)]


@pytest.mark.parametrize("n", [2, 3])
def test_a_level_of_too_few_classes_is_not_scored_and_all_are_still_clustered(n):
    distances, taxonomy = blobs(0, n)
    tables = assess(distances.to_numpy(), taxonomy, resamples=2)
    assert list(tables["scores"].level) == ["coarse", "fine", "all"]
    assert tables["scores"].homogeneity.isna().all()
    assert list(tables["clusters"].organism) == list(distances.index)


def test_the_order_of_a_users_matrix_changes_nothing():
    distances, taxonomy = blobs(1)
    jumbled = distances.sample(frac=1, random_state=0).sample(frac=1, random_state=1, axis=1)
    pd.testing.assert_frame_equal(hypertaxa.evaluate(jumbled, taxonomy[::-1]), hypertaxa.evaluate(distances, taxonomy))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda d, t: (d.iloc[1:], t), "the same two or more organisms"),
        (lambda d, t: (d.mask(d > 3), t), "missing, infinite or negative"),
        (lambda d, t: (d + np.tri(len(d), k=-1), t), "other direction"),
        (lambda d, t: (1 / (1 + d), t), "similarities"),
        (lambda d, t: (d, t.reset_index()), "Index it by organism"),
        (lambda d, t: (d, t.rename(columns={"fine": "all"})), "cannot be called 'all'"),
    ],
)
def test_a_bad_matrix_or_taxonomy_is_refused(spoil, message):
    with pytest.raises(hypertaxa.InputError, match=message):
        hypertaxa.evaluate(*spoil(*blobs(0)))


def test_scores_on_the_real_cohort_equal_the_expected_ones(shared_data):
    cohort = hypertaxa.read(shared_data / "kegg/cohort.parquet", taxonomy=shared_data / "kegg/taxonomy.tsv")
    expected = pd.read_csv(shared_data / "expected/scores_5121.tsv", sep="\t", index_col=["method", "level"])
    for method in expected.index.unique("method").drop("jaccard-kernel"):
        scores = hypertaxa.evaluate(hypertaxa.distances(cohort, method), cohort.taxonomy).set_index("level")
        found = scores.drop("all")[expected.columns].astype(float)
        np.testing.assert_allclose(found, expected.loc[method], atol=0.01, err_msg=method)


def test_arguments_of_the_wrong_kind_are_named():
    cohort = simulate(12, hyperedges=100)
    square = hypertaxa.distances(cohort, "boh-jaccard")
    with pytest.raises(InputError, match=r"Pass cohort\.taxonomy"):
        hypertaxa.evaluate(square, cohort)
    with pytest.raises(InputError, match="goes by level"):
        hypertaxa.evaluate(square, cohort.taxonomy, min_class_size=3)
    with pytest.raises(InputError, match="resamples must be a whole number"):
        hypertaxa.evaluate(square, cohort.taxonomy, resamples=-1)
    with pytest.raises(InputError, match=r"Give one method, .* not a list"):
        hypertaxa.distances(cohort, ["edit"])


def test_a_perfect_cophenetic_correlation_is_not_above_one():
    taxonomy = pd.DataFrame({"level": ["x", "x", "y", "y"]}, list("abcd"))
    for far in np.arange(2, 30) / 7:
        square = pd.DataFrame(squareform([0.1, far, far, far, far, 0.1]), taxonomy.index, taxonomy.index)
        cophenetic = hypertaxa.evaluate(square, taxonomy).set_index("level").loc["all", "cophenetic"]
        assert 1 - 1e-9 < cophenetic <= 1
