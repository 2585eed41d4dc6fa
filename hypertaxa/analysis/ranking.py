"""Methods against each other: their ranks, which differences hold up, and how far their distances agree."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd

from hypertaxa.evaluation.levels import ALL
from hypertaxa.study.study import BASELINE, Study

# With no level to score, a family is shown by the method that the paper finds best.
_PAPERS_BEST = ("boh-jaccard", "histogram-cosine", "hgae-hyperedges")
WINNING_SHARE, SIGNIFICANCE = 0.9, 0.05
OVERALL = "(mean over levels)"
TIE = 5e-4  # Closer scores look the same in the report.
MIN_RESAMPLES = math.ceil(-math.log2(SIGNIFICANCE))


def merit(scores: pd.DataFrame) -> pd.Series:
    """What methods are ranked by: homogeneity, averaged over the subsamples where there are any."""
    whole = scores.homogeneity.astype(float).where(scores.level != ALL)
    return scores.homogeneity_mean.astype(float).fillna(whole).where(whole.notna())


def family_leaders(scores_by_method: Mapping[str, pd.DataFrame], families: Mapping[str, str]) -> list[str]:
    """The method of each family with the highest mean homogeneity over the levels."""
    standing = {
        method: (np.nan_to_num(merit(scores).mean()), method in _PAPERS_BEST)
        for method, scores in scores_by_method.items()
    }
    present = dict.fromkeys(families[method] for method in standing)
    return [max((m for m in standing if families[m] == name), key=standing.__getitem__) for name in present]


def featured_methods(scores_by_method: Mapping[str, pd.DataFrame], families: Mapping[str, str]) -> list[str]:
    """The methods that the report shows in detail."""
    return family_leaders(scores_by_method, families)


def merits(study: Study) -> pd.DataFrame:
    """Methods × scored levels, the baseline included, with the best mean first."""
    table = study.scores.assign(merit=merit(study.scores)).pivot(index="method", columns="level", values="merit")
    table = table.reindex(index=study.scores.method.unique(), columns=study.scored_levels)
    return table.loc[table.mean(axis=1).sort_values(ascending=False, kind="stable").index]


def leaderboard(study: Study) -> pd.DataFrame:
    """A row per method, best first, with the time and memory that its distances took."""
    means = merits(study).mean(axis=1).astype(float)
    families = means.index.map({**study.families, BASELINE: "baseline"})
    table = pd.DataFrame({"method": means.index, "family": families, "mean_homogeneity": means.values})
    cost = study.stacked("cost").reindex(columns=["method", "stage", "seconds", "peak_memory_mb"])
    by_method = cost.groupby("method")
    return table.assign(
        seconds=table.method.map(by_method.seconds.sum()).astype(float),
        peak_memory_mb=table.method.map(by_method.peak_memory_mb.max()).astype(float),
        featured=table.method.isin(study.featured),
    )


def comparisons(study: Study) -> pd.DataFrame:
    """Each ordered pair of methods at each level and in their mean, compared on the same subsamples.

    Two methods are told apart when one wins nearly all of them, and more than chance would give (a one-sided sign
    test). The share is needed because subsamples overlap: with enough of them, the test alone would pass anything.
    """
    found = []
    resamples = study.stacked("resamples", baseline=True)
    if len(resamples):
        overall = resamples.groupby(["method", "resample"], as_index=False).homogeneity.mean()
        resamples = pd.concat([resamples, overall.assign(level=OVERALL)])
    for level, rows in resamples.groupby("level", sort=False):
        runs = rows.pivot(index="resample", columns="method", values="homogeneity").dropna()
        values, n = runs.to_numpy(float), len(runs)
        wins = (values[:, :, None] > values[:, None, :] + 1e-9).sum(axis=0)
        decisive = _wins_needed(n)
        for (one, other), won in np.ndenumerate(wins):
            if one != other and n:
                lost = wins[other, one]
                found.append((level, runs.columns[one], runs.columns[other], n, won, lost, max(won, lost) >= decisive))
    table = pd.DataFrame(found, columns=["level", "method", "other", "resamples", "wins", "losses", "told_apart"])
    return table.astype({"resamples": np.int64, "wins": np.int64, "losses": np.int64, "told_apart": bool})


def equals(study: Study) -> dict[tuple[str, str], list[str]]:
    """For each (level, method), the others that it can't be told apart from, best first."""
    table, pairs = merits(study), comparisons(study)
    table[OVERALL] = table.mean(axis=1)
    # So few subsamples can tell nothing apart, which says nothing of the methods.
    pairs = pairs[pairs.resamples >= MIN_RESAMPLES]
    alike = set(pairs.loc[~pairs.told_apart, ["level", "method", "other"]].itertuples(index=False, name=None))
    found = {}
    for level in table:
        ranked = table[level].sort_values(ascending=False, kind="stable").to_dict()
        for method, value in ranked.items():
            found[level, method] = [
                other
                for other, score in ranked.items()
                if other != method and ((level, method, other) in alike or abs(score - value) < TIE)
            ]
    return found


def best_by_level(study: Study) -> dict[str, str]:
    return merits(study).drop(BASELINE).idxmax().to_dict() if study.scored_levels else {}


def agreement(study: Study) -> pd.DataFrame:
    """Methods × methods: the rank correlation of their distances over the surveyed pairs."""
    pairs = pd.DataFrame({method: tables["pairs"].distance for method, tables in study.results.items()})
    return pairs.rank().corr()


def _wins_needed(n: int) -> int:
    for wins in range(math.ceil(WINNING_SHARE * n), n + 1):
        if sum(math.comb(n, more) for more in range(wins, n + 1)) / 2**n <= SIGNIFICANCE:
            return wins
    return n + 1
