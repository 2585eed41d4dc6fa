import numpy as np
import pandas as pd
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform
from sklearn.metrics import adjusted_rand_score, silhouette_samples

from hypertaxa.analysis.groups import RESAMPLES, adjusted_rand_index
from tests.analysis.genomes import clumps, cohort_of, grouped, jaccard


@pytest.mark.parametrize("sizes", [[30, 30], [40, 25, 10, 5], [90, 10], [5] * 35])
def test_planted_groups_are_found(sizes):
    held, labels = clumps(sizes, np.random.default_rng(0))
    tables = grouped(cohort_of(held))
    assert adjusted_rand_score(labels, tables["groups"]["group"]) == 1
    assert tables["group_summary"]["size"].tolist() == sizes
    assert tables["grouping"].loc[0, ["verdict", "at_limit"]].tolist() == ["clear", False]


def test_a_few_distant_genomes_do_not_hide_the_groups_among_the_rest():
    generator = np.random.default_rng(1)
    held, labels = clumps([63, 63, 63, 63, 7], generator, kos=100)
    shared = np.repeat(np.column_stack([labels < 4, labels == 4]), 600, axis=1)
    tables = grouped(cohort_of(np.hstack([held, shared])))
    assert tables["group_search"].set_index("k")["silhouette"].idxmax() == 2
    assert adjusted_rand_score(labels, tables["groups"]["group"]) == 1


def test_noise_has_no_grouping():
    held, _ = clumps([80], np.random.default_rng(2), noise=0.1)
    assert grouped(cohort_of(held))["grouping"].loc[0, "verdict"] == "none"


@pytest.mark.parametrize("seed", range(3))
def test_a_gradient_is_not_a_clear_grouping(seed):
    generator = np.random.default_rng(seed)
    held = np.abs(generator.random((250, 1)) - generator.uniform(-0.5, 1.5, 800)) < 0.5
    held ^= generator.random(held.shape) < 0.02
    assert grouped(cohort_of(held))["grouping"].loc[0, "verdict"] != "clear"


def test_the_chance_gaps_of_a_thinly_sampled_gradient_are_seldom_called_clear():
    verdicts = []
    for seed in range(10):
        generator = np.random.default_rng(seed)
        held = np.abs(generator.random((100, 1)) - generator.uniform(-0.5, 1.5, 800)) < 0.5
        held ^= generator.random(held.shape) < 0.02
        verdicts.append(grouped(cohort_of(held))["grouping"].loc[0, "verdict"])
    assert verdicts.count("clear") <= 3


def test_a_group_is_not_named_after_its_one_classified_member():
    held, _ = clumps([12, 8], np.random.default_rng(5))
    taxonomy = {"genus": ["a"] + [None] * 11 + ["b"] * 8}
    assert grouped(cohort_of(held, taxonomy=taxonomy))["group_summary"]["class"].tolist() == ["", "b"]


def test_a_chosen_count_is_kept_and_measured_as_defined():
    held, _ = clumps([20, 12, 8], np.random.default_rng(4))
    cohort = cohort_of(held)
    tables = grouped(cohort, 5)
    groups = tables["groups"]["group"].to_numpy()
    matrix = jaccard(cohort)
    assert tables["grouping"].loc[0, ["groups", "chosen_by"]].tolist() == [5, "user"]
    silhouettes = pd.Series(silhouette_samples(matrix, groups, metric="precomputed")).groupby(groups).mean()
    assert tables["group_summary"]["silhouette"].to_numpy() == pytest.approx(silhouettes.to_numpy(), abs=1e-5)

    generator = np.random.default_rng(0)
    matches = []
    for _ in range(RESAMPLES):
        rows = np.sort(generator.choice(40, 32, replace=False))
        ward = linkage(squareform(matrix[np.ix_(rows, rows)]), "ward")
        clusters = fcluster(ward, len(set(groups[rows])), "maxclust")
        for group in set(groups[rows]):
            members = groups[rows] == group
            if members.sum() > 1:
                indices = [
                    np.sum(members & (clusters == each)) / np.sum(members | (clusters == each)) for each in clusters
                ]
                matches.append((group, max(indices)))
    stabilities = pd.DataFrame(matches).groupby(0)[1].mean().reindex(range(1, 6))
    assert tables["group_summary"]["stability"].to_numpy() == pytest.approx(stabilities.to_numpy(), nan_ok=True)


def test_groups_are_named_by_their_class_and_their_genes():
    held, labels = clumps([12, 8], np.random.default_rng(5), noise=0.1)
    held[:, 0] = labels == 1
    taxonomy = {"phylum": np.where(labels, "B", "A"), "genus": ["a1", "a2"] * 6 + ["b"] * 8}
    tables = grouped(cohort_of(held, taxonomy=taxonomy))
    assert tables["group_summary"][["level", "class", "share"]].values.tolist() == [
        ["phylum", "A", 1],
        ["genus", "b", 1],
    ]
    assert tables["grouping"].loc[0, ["level", "agreement"]].tolist() == ["phylum", 1]
    markers = tables["group_markers"].query("feature == 'K00000'")
    assert markers[["group", "inside", "outside"]].values.tolist() == [[1, 0, 1], [2, 1, 0]]


def test_the_adjusted_rand_index_is_scikit_learns():
    first, second = np.random.default_rng(6).integers(5, size=(2, 60))
    assert adjusted_rand_index(first, first // 2 + second // 4) == pytest.approx(
        adjusted_rand_score(first, first // 2 + second // 4)
    )
