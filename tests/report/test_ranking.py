from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import squareform
from scipy.stats import spearmanr

from hypertaxa.analysis import ranking
from hypertaxa.methods import METHODS, distances
from hypertaxa.report import prose
from hypertaxa.report.colours import taxon_styles

FAMILIES = {name: method.family for name, method in METHODS.items()}


def scores(whole, mean=np.nan):
    return pd.DataFrame({"level": ["C1", "C2", "all"], "homogeneity": [*whole, np.nan], "homogeneity_mean": mean})


def test_each_family_is_shown_by_its_best_mean():
    given = {"bon-degree": scores([0.9, 0.5]), "boh-jaccard": scores([0.6, 0.7]), "edit": scores([0.1, 0.1])}
    assert ranking.family_leaders(given, FAMILIES) == ["bon-degree", "edit"]


def test_subsamples_outweigh_one_lucky_run():
    given = {"bon-degree": scores([1, 1], 0.5), "bon-pagerank": scores([0.6, 0.6], 0.6)}
    assert ranking.family_leaders(given, FAMILIES) == ["bon-pagerank"]


def test_with_nothing_scored_the_papers_best_are_shown():
    given = dict.fromkeys(["bon-degree", "boh-jaccard", "edit", "histogram-cosine"], scores([np.nan, np.nan]))
    assert ranking.family_leaders(given, FAMILIES) == ["boh-jaccard", "histogram-cosine"]


def with_runs(study, **runs):
    """The study in which each method scores so on the subsamples, at every level."""
    results = {}
    for method, values in runs.items():
        tables = study.results[method.replace("_", "-")]
        rows = [(level, *run) for level in study.scored_levels for run in enumerate(values)]
        results[method.replace("_", "-")] = tables | {
            "resamples": pd.DataFrame(rows, columns=["level", "resample", "homogeneity"]),
            "scores": tables["scores"].assign(homogeneity_mean=np.mean(values)),
        }
    return replace(study, results=results, baseline=study.baseline | {"resamples": study.baseline["resamples"][:0]})


@pytest.mark.parametrize(
    ("wins", "runs", "told_apart"),
    [(10, 10, True), (9, 10, True), (8, 10, False), (5, 5, True), (4, 4, False), (80, 100, False), (90, 100, True)],
)
def test_methods_are_told_apart_when_one_wins_nearly_every_subsample(study, wins, runs, told_apart):
    noise = np.linspace(0.7, 0.9, runs)
    compared = with_runs(study, boh_jaccard=noise + np.where(np.arange(runs) < wins, 0.02, -0.01), boh_manhattan=noise)
    pairs = ranking.comparisons(compared)
    assert set(pairs.told_apart) == {told_apart}
    assert set(pairs[pairs.method == "boh-jaccard"].wins) == {wins}
    doubted = "It can't be told apart from boh-manhattan." in prose.headline(compared)
    assert doubted == (not told_apart and runs >= 5)
    assert any("--resamples" in note for note in prose.caveats(compared)) == (runs < 5)


def test_a_method_no_better_than_genome_size_is_pointed_out(study):
    warning = "no method clearly beats genome size"
    assert any(warning in note for note in prose.caveats(with_runs(study, boh_jaccard=[0.0] * 10)))
    assert not any(warning in note for note in prose.caveats(with_runs(study, boh_jaccard=[1.0] * 10)))


def test_agreement_is_spearmans_correlation(study):
    one, other = (squareform(distances(study.cohort, method)) for method in ("boh-jaccard", "boh-manhattan"))
    assert ranking.agreement(study).loc["boh-jaccard", "boh-manhattan"] == pytest.approx(spearmanr(one, other)[0])


def test_the_leaderboard_counts_what_the_distances_cost_and_not_their_scoring(study):
    cost = pd.DataFrame({"stage": ["training", "distances"], "seconds": [1, 2], "peak_memory_mb": [7, 5]})
    costed = replace(study, results={"boh-jaccard": study.results["boh-jaccard"] | {"cost": cost}})
    board = ranking.leaderboard(costed).set_index("method")
    assert board.loc["boh-jaccard", ["seconds", "peak_memory_mb"]].tolist() == [3, 7]
    assert list(board.family) == ["bags", "baseline"]


def test_a_taxon_has_one_style_and_shares_it_with_no_other_of_its_level():
    classes = pd.DataFrame(
        {"level": ["phylum"] * 3 + ["class"] * 30, "class": [*"ABC", *map(str, range(5)), "B", *map(str, range(5, 29))]}
    )
    styles = taxon_styles(classes, ["phylum", "class"])
    assert styles["phylum"]["B"] == styles["class"]["B"]
    assert len(set(styles["class"].values())) == len(styles["class"]) == 18


@pytest.mark.parametrize(("f1", "warned"), [(0.3, True), (0.98, False)])
def test_an_auto_encoder_that_has_not_learned_its_cohort_is_named(study, f1, warned):
    tables = study.results["boh-manhattan"]
    results = {"boh-manhattan": tables | {"training": tables["training"].assign(f1=[0.0, f1])}}
    notes = prose.caveats(replace(study, results=results))
    assert any("boh-manhattan is not fully trained" in note for note in notes) == warned
