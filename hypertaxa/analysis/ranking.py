"""Methods against each other: their ranks, which differences hold up, and how far their distances agree.

A mean over subsamples is never ranked against the score of one run: the two differ most where a score is least sure.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hypertaxa.evaluation.levels import ALL
from hypertaxa.study.study import BASELINE, Study

# With no level to score, a family is shown by the method that the paper finds best.
_PAPERS_BEST = ("boh-jaccard", "histogram-cosine", "hgae-hyperedges")
WINNING_SHARE = 0.9
SIGNIFICANCE = 0.05
MIN_RESAMPLES = math.ceil(-math.log2(SIGNIFICANCE))
OVERALL = "(mean over levels)"
TIE = 5e-4  # Closer scores look the same in the report.
_ROUNDING = 1e-9

ScoresByMethod = Mapping[str, pd.DataFrame]


@dataclass(frozen=True)
class Ranking:
    """Some methods and the baseline, on one footing.

    `scores` and `deviations` are methods × levels, best first, with a last column `OVERALL`. `ties` lists for each
    (level, method) the others that it can't be told apart from, best first. `subsamples` is 0 for one run.
    """

    scores: pd.DataFrame
    deviations: pd.DataFrame
    ties: dict[tuple[str, str], list[str]]
    subsamples: int

    @property
    def methods(self) -> list[str]:
        return [method for method in self.scores.index if method != BASELINE]

    @property
    def tells_apart(self) -> bool:
        """Whether there are enough subsamples to tell methods apart."""
        return self.subsamples >= MIN_RESAMPLES

    def best(self, level: str) -> str:
        """Of equal scores, that of the method with the better mean wins."""
        return str(self.scores[level].drop(BASELINE).idxmax())


def level_weights(scores: pd.DataFrame) -> pd.Series:
    """Each scored level's share of the mean, from one method's scores. It follows the number of organisms scored."""
    scored = scores[(scores["level"] != ALL) & scores["homogeneity"].notna()]
    organisms = pd.Series(scored["n_organisms"].to_numpy(float), scored["level"].to_numpy())
    return organisms / organisms.sum()


def score_table(scores_by_method: ScoresByMethod, *, one_run: bool = False) -> pd.DataFrame:
    """Homogeneity, methods × scored levels, with the weighted mean as a last column `OVERALL`. The best is first.

    Scores are means over the subsamples if every method has some, and otherwise those of the whole cohort.
    """
    weights = level_weights(next(iter(scores_by_method.values())))
    table = _by_level(scores_by_method, "homogeneity", weights.index)
    if not one_run and set(_resampled(scores_by_method)) >= set(scores_by_method) - {BASELINE}:
        table = _by_level(scores_by_method, "homogeneity_mean", weights.index).fillna(table)
    table[OVERALL] = table.to_numpy() @ weights.to_numpy() if len(weights) else np.nan
    mean = table[OVERALL].fillna(0).round(12)
    return table.loc[sorted(table.index, key=lambda method: (-mean[method], method not in _PAPERS_BEST))]


def family_leaders(scores_by_method: ScoresByMethod, families: Mapping[str, str]) -> list[str]:
    """The method of each family with the highest mean, in the order in which the methods are given."""
    best: dict[str, str] = {}
    for method in score_table(scores_by_method).index:
        best.setdefault(families[method], method)
    return [method for method in scores_by_method if method in best.values()]


def featured_methods(scores_by_method: ScoresByMethod, families: Mapping[str, str]) -> list[str]:
    """The methods that are shown in detail: the best of each family, and each level's winner."""
    featured = {*family_leaders(scores_by_method, families), *_winners(scores_by_method)}
    # Where only some have subsamples, the findings name the winners among those.
    if resampled := _resampled(scores_by_method):
        featured |= _winners({method: scores_by_method[method] for method in resampled})
    return [method for method in scores_by_method if method in featured]


def rank(study: Study, *, one_run: bool = False) -> Ranking:
    """Rank the methods that have subsamples. With none that has, or with `one_run`, rank all by the whole cohort."""
    scores = _scores_by_method(study)
    resampled = [] if one_run else [method for method in _resampled(scores) if method != BASELINE]
    if not resampled:
        table = score_table(scores, one_run=True)
        return Ranking(table, table * np.nan, _ties(table, set()), 0)
    table = score_table({method: scores[method] for method in (*resampled, BASELINE)})
    runs = _runs(study)
    deviations = pd.DataFrame({level: by_method.std(ddof=0) for level, by_method in runs.items() if len(by_method) > 1})
    pairs = _compared(runs)
    # Too few subsamples can tell nothing apart, which says nothing of the methods.
    undecided = pairs[(pairs["resamples"] >= MIN_RESAMPLES) & ~pairs["told_apart"]]
    alike = set(zip(undecided["level"], undecided["method"], undecided["other"], strict=True))
    deviations = deviations.reindex(index=table.index, columns=table.columns).astype(float)
    return Ranking(table, deviations, _ties(table, alike), len(runs[OVERALL]))


def leaderboard(study: Study) -> pd.DataFrame:
    """A row per method, best first, with the time and memory that its distances took."""
    means = score_table(_scores_by_method(study))[OVERALL]
    methods = means.index.to_series()
    cost = study.stacked("cost").reindex(columns=["method", "seconds", "peak_memory_mb"]).groupby("method")
    return pd.DataFrame(
        {
            "method": methods,
            "family": methods.map({**study.families, BASELINE: "baseline"}),
            "mean_homogeneity": means,
            "seconds": methods.map(cost["seconds"].sum()).astype(float),
            "peak_memory_mb": methods.map(cost["peak_memory_mb"].max()).astype(float),
            "featured": methods.isin(study.featured),
        }
    ).reset_index(drop=True)


def comparisons(study: Study) -> pd.DataFrame:
    """Each ordered pair of methods that have subsamples, at each level and in their mean, on the same subsamples.

    Two methods are told apart when one wins nearly all of them, and more than chance would give (a one-sided sign
    test). The share is needed because subsamples overlap: with enough of them, the test alone would pass anything.
    """
    return _compared(_runs(study))


def agreement(study: Study) -> pd.DataFrame:
    """Methods × methods: the rank correlation of their distances over the surveyed pairs.

    It is NaN for a method that gives every pair the same distance.
    """
    pairs = pd.DataFrame({method: tables["pairs"]["distance"] for method, tables in study.results.items()})
    return pairs.rank().corr()


def _winners(scores_by_method: ScoresByMethod) -> set[str]:
    return set(score_table(scores_by_method).dropna(axis=1).idxmax())


def _scores_by_method(study: Study) -> dict[str, pd.DataFrame]:
    return {method: tables["scores"] for method, tables in {**study.results, BASELINE: study.baseline}.items()}


def _resampled(scores_by_method: ScoresByMethod) -> list[str]:
    return [
        method
        for method, scores in scores_by_method.items()
        if "homogeneity_mean" in scores and scores["homogeneity_mean"].notna().any()
    ]


def _by_level(scores_by_method: ScoresByMethod, column: str, levels: pd.Index) -> pd.DataFrame:
    rows = [dict(zip(scores["level"], scores.get(column, ()), strict=False)) for scores in scores_by_method.values()]
    return pd.DataFrame(rows, index=list(scores_by_method), columns=levels, dtype=float)


def _runs(study: Study) -> dict[str, pd.DataFrame]:
    """For each level and for `OVERALL`: homogeneity, subsamples × the methods that have them."""
    resamples = study.stacked("resamples", baseline=True)
    if not len(resamples):
        return {}
    table = resamples.pivot(index="resample", columns=["level", "method"], values="homogeneity").dropna()
    runs = {level: table[level] for level in table.columns.unique("level")}
    weights = level_weights(study.baseline["scores"])[list(runs)]
    return runs | {OVERALL: sum(runs[level] * weight for level, weight in weights.items()) / weights.sum()}


def _compared(runs: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    found = []
    for level, by_method in runs.items():
        methods = by_method.columns.tolist()
        values = by_method.to_numpy(float)
        wins = (values[:, :, None] > values[:, None, :] + _ROUNDING).sum(axis=0)
        needed = _wins_needed(len(values))
        for (one, other), won in np.ndenumerate(wins):
            lost = wins[other, one]
            if one != other:
                found.append((level, methods[one], methods[other], len(values), won, lost, max(won, lost) >= needed))
    table = pd.DataFrame(found, columns=["level", "method", "other", "resamples", "wins", "losses", "told_apart"])
    return table.astype({"resamples": np.int64, "wins": np.int64, "losses": np.int64, "told_apart": bool})


def _ties(table: pd.DataFrame, alike: set[tuple[str, str, str]]) -> dict[tuple[str, str], list[str]]:
    ties = {}
    for level in table.columns:
        ranked = table[level].sort_values(ascending=False, kind="stable").to_dict()
        for method, own_score in ranked.items():
            ties[level, method] = [
                other
                for other, score in ranked.items()
                if other != method and ((level, method, other) in alike or abs(score - own_score) < TIE)
            ]
    return ties


def _wins_needed(subsamples: int) -> int:
    for wins in range(math.ceil(WINNING_SHARE * subsamples), subsamples + 1):
        as_lopsided = sum(math.comb(subsamples, more) for more in range(wins, subsamples + 1))
        if as_lopsided / 2**subsamples <= SIGNIFICANCE:
            return wins
    return subsamples + 1
