from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import squareform
from scipy.stats import spearmanr

from hypertaxa.analysis import ranking
from hypertaxa.analysis.ranking import OVERALL
from hypertaxa.methods import distances
from hypertaxa.report import ranking_text
from hypertaxa.report.sections import leaderboard, training

FAMILIES = {"bon-degree": "bags", "bon-pagerank": "bags", "boh-jaccard": "bags"}
FAMILIES |= {"edit": "kernels", "histogram-cosine": "kernels"}


def scores(whole, mean=np.nan, organisms=(100, 100)):
    columns = {"n_organisms": [*organisms, 100], "homogeneity": [*whole, np.nan], "homogeneity_mean": mean}
    return pd.DataFrame({"level": ["C1", "C2", "all"], **columns})


def test_the_best_of_each_family_and_the_winner_of_each_level_are_featured():
    given = {
        "bon-degree": scores([0.9, 0.5]),
        "bon-pagerank": scores([0.8, 0.55]),
        "boh-jaccard": scores([0.6, 0.7]),
        "edit": scores([0.1, 0.1]),
    }
    assert ranking.family_leaders(given, FAMILIES) == ["bon-degree", "edit"]
    assert ranking.featured_methods(given, FAMILIES) == ["bon-degree", "boh-jaccard", "edit"]


def test_a_tie_at_a_level_goes_to_the_better_method_and_features_no_other():
    given = {"bon-degree": scores([1, 0.5]), "bon-pagerank": scores([1, 0.6])}
    assert ranking.featured_methods(given, FAMILIES) == ["bon-pagerank"]


def test_a_level_that_scores_few_organisms_does_not_decide_the_mean():
    given = {"bon-degree": scores([0.7, 1], organisms=(259, 13)), "edit": scores([0.8, 0.5], organisms=(259, 13))}
    means = ranking.score_table(given)[OVERALL]
    assert list(means.index) == ["edit", "bon-degree"]
    assert means["edit"] == pytest.approx((259 * 0.8 + 13 * 0.5) / 272)


def test_subsamples_outweigh_one_lucky_run():
    given = {"bon-degree": scores([1, 1], 0.5), "bon-pagerank": scores([0.6, 0.6], 0.6)}
    assert ranking.featured_methods(given, FAMILIES) == ["bon-pagerank"]


def test_a_method_does_not_lose_its_place_to_one_that_was_spared_the_subsamples():
    given = {"bon-degree": scores([1, 1], 0.5), "bon-pagerank": scores([0.6, 0.6])}
    assert ranking.featured_methods(given, FAMILIES) == ["bon-degree"]


def test_the_winner_among_those_with_subsamples_is_featured_though_it_lost_the_one_run():
    given = {"bon-degree": scores([1, 1], 0.5), "bon-pagerank": scores([0.6, 0.6], 0.6), "edit": scores([0.1, 0.1])}
    assert ranking.featured_methods(given, FAMILIES) == ["bon-degree", "bon-pagerank", "edit"]


def test_with_nothing_scored_the_papers_best_are_shown():
    given = dict.fromkeys(["bon-degree", "boh-jaccard", "edit", "histogram-cosine"], scores([np.nan, np.nan]))
    assert ranking.featured_methods(given, FAMILIES) == ["boh-jaccard", "histogram-cosine"]


def with_runs(study, whole=0.5, **runs):
    """The study in which each method scores so on the subsamples, at every level, and the baseline 0.3."""

    def changed(tables, values, one_run):
        rows = [(level, *run) for level in study.scored_levels for run in enumerate(values)]
        table = tables["scores"].assign(homogeneity_mean=np.mean(values) if len(values) else np.nan)
        table.loc[table.level.isin(study.scored_levels), "homogeneity"] = one_run
        return tables | {"resamples": pd.DataFrame(rows, columns=["level", "resample", "homogeneity"]), "scores": table}

    runs = {method.replace("_", "-"): values for method, values in runs.items()}
    results = {
        method: changed(study.results[method], values, whole if len(values) else 0.99)
        for method, values in runs.items()
    }
    return replace(study, results=results, baseline=changed(study.baseline, [0.3] * max(map(len, runs.values())), 0.35))


@pytest.mark.parametrize(
    ("wins", "runs", "told_apart"),
    [(10, 10, True), (9, 10, True), (8, 10, False), (5, 5, True), (4, 4, False), (80, 100, False), (90, 100, True)],
)
def test_methods_are_told_apart_when_one_wins_nearly_every_subsample(study, wins, runs, told_apart):
    noise = np.linspace(0.7, 0.9, runs)
    compared = with_runs(study, boh_jaccard=noise + np.where(np.arange(runs) < wins, 0.02, -0.01), boh_manhattan=noise)
    pairs = ranking.comparisons(compared).query("method != 'size-only' and other != 'size-only'")
    assert set(pairs.told_apart) == {told_apart}
    assert set(pairs[pairs.method == "boh-jaccard"].wins) == {wins}
    doubted = "It can't be told apart from boh-manhattan." in ranking_text.headline(compared)
    assert doubted == (not told_apart and runs >= 5)
    assert any("--resamples" in note for note in ranking_text.caveats(compared)) == (runs < 5)


def test_the_mean_of_each_subsample_is_weighted_as_the_ranking_is(study):
    sizes = study.baseline["scores"].set_index("level").n_organisms.astype(float)
    runs = study.results["boh-jaccard"]["resamples"].pivot(index="resample", columns="level", values="homogeneity")
    means = np.average(runs, axis=1, weights=sizes[runs.columns])
    ranked = ranking.rank(study)
    assert sizes[runs.columns].nunique() > 1
    assert ranked.scores.loc["boh-jaccard", OVERALL] == pytest.approx(means.mean())
    assert ranked.deviations.loc["boh-jaccard", OVERALL] == pytest.approx(means.std())


def test_where_only_some_methods_have_subsamples_no_table_mixes_the_two_and_the_findings_say_so(study):
    mixed = with_runs(study, boh_jaccard=[0.8] * 10, jaccard_kernel=[0.7] * 10, boh_manhattan=[])
    listings = leaderboard.build(mixed).listings
    subsampled, one_run = (listings[name].rows.set_index("method").level0 for name in ("leaderboard", "one_run"))
    assert subsampled.to_dict() == pytest.approx({"boh-jaccard": 0.8, "jaccard-kernel": 0.7, "size-only": 0.3})
    assert one_run.to_dict() == {"boh-manhattan": 0.99, "boh-jaccard": 0.5, "jaccard-kernel": 0.5, "size-only": 0.35}
    assert ranking_text.headline(mixed).startswith("The method boh-jaccard")
    assert ranking_text.headline(mixed).endswith("The number of hyperedges alone gives 0.300.")
    told = " ".join(ranking_text.caveats(mixed))
    assert "only boh-jaccard and jaccard-kernel went on" in told
    assert "boh-manhattan is best at C1 (0.990)" in told


@pytest.mark.parametrize(("whole", "warned"), [(0.2, True), (0.9, False)])
def test_a_method_no_better_than_the_number_of_hyperedges_is_pointed_out(study, whole, warned):
    notes = ranking_text.caveats(with_runs(study, whole, boh_jaccard=[whole] * 10))
    assert any("no method clearly beats the number of hyperedges" in note for note in notes) == warned


def test_agreement_is_spearmans_correlation(study):
    one, other = (squareform(distances(study.cohort, method)) for method in ("boh-jaccard", "boh-manhattan"))
    assert ranking.agreement(study).loc["boh-jaccard", "boh-manhattan"] == pytest.approx(spearmanr(one, other)[0])


def test_the_leaderboard_adds_up_time_and_takes_the_peak_of_memory(study):
    cost = pd.DataFrame({"stage": ["training", "distances"], "seconds": [1, 2], "peak_memory_mb": [7, 5]})
    costed = replace(study, results={"boh-jaccard": study.results["boh-jaccard"] | {"cost": cost}})
    board = ranking.leaderboard(costed).set_index("method")
    assert board.loc["boh-jaccard", ["seconds", "peak_memory_mb"]].tolist() == [3, 7]
    assert list(board.family) == ["bags", "baseline"]


@pytest.mark.parametrize(("f1", "warned"), [(0.3, True), (0.98, False)])
def test_an_auto_encoder_that_has_not_learned_its_cohort_is_named(study, f1, warned):
    tables = study.results["boh-manhattan"]
    results = {"boh-manhattan": tables | {"training": tables["training"].assign(f1=[0.0, f1])}}
    findings = training.build(replace(study, results=results)).findings
    assert any("boh-manhattan is not fully trained" in finding.text for finding in findings) == warned
