"""How sure the ranking is: each method's homogeneity, with its spread over the subsamples."""

import numpy as np
import pandas as pd

from hypertaxa.analysis.analysis import NotApplicable
from hypertaxa.analysis.ranking import OVERALL, WINNING_SHARE, Ranking
from hypertaxa.evaluation.levels import ALL
from hypertaxa.report.chart import Axis, Chart, Line, Mark, Points, row_axis
from hypertaxa.report.colours import GREY, INK, Style, series_style
from hypertaxa.report.section import Content, Section
from hypertaxa.report.standings import one_run_standings, standings
from hypertaxa.study.study import Study
from hypertaxa.wording import counted, with_deviation

_DIAMOND = Style(INK.colour, 1)
_ROW_HEIGHT = 22


def build(study: Study) -> Content:
    if not study.scored_levels:
        raise NotApplicable("No level of a taxonomy is scored, so the methods are not ranked.")
    ranked = standings(study)
    if not ranked.subsamples:
        raise NotApplicable("Error bars take subsamples, and none were drawn. Run again with --resamples 10.")
    one_run = one_run_standings(study).scores
    how = (
        "A long bar means that the score hangs on which organisms are in the cohort. Two methods are told apart when "
        f"one wins at least {WINNING_SHARE:.0%} of the same subsamples, and more than chance would give. Hover on a "
        "method for those that it can't be told apart from."
    )
    return Content(how, charts={"ranks": [_chart(ranked, level, one_run[level]) for level in ranked.scores.columns]})


def _chart(ranked: Ranking, level: str, one_run: pd.Series) -> Chart:
    methods = ranked.scores[level].sort_values(ascending=False, kind="stable").index
    means = ranked.scores[level][methods].to_numpy()
    deviations = ranked.deviations[level][methods].fillna(0).to_numpy()
    whole = one_run[methods].to_numpy()
    rows = np.arange(len(methods))
    # A diamond often lies on its dot, so both tell everything.
    hover = np.array([_hover(ranked, level, method, one_run[method]) for method in methods])
    best = ranked.best(level)
    leading = methods.isin([best, *ranked.ties[level, best]]) | (means > ranked.scores.loc[best, level])
    marks: list[Mark] = []
    for name, style, held in ("Best, or too close to call", series_style(0), leading), ("Behind", GREY, ~leading):
        if held.any():
            ends = np.clip([means - deviations, means + deviations, means * np.nan], 0, 1)
            marks.append(Line(ends[:, held].T.ravel(), np.repeat(rows[held], 3), style))
            marks.append(Points(means[held], rows[held], style, name, size=10, hover=hover[held].tolist()))
    marks.append(Points(whole, rows, _DIAMOND, "Whole cohort, one run", hollow=True, hover=hover.tolist()))
    where = "over all levels" if level == OVERALL else f"at {level}"
    return Chart(
        f"ranking-{ALL if level == OVERALL else level}",
        f"Homogeneity {where}: mean ± SD of {counted(ranked.subsamples, 'subsample')}",
        marks,
        Axis("Homogeneity", (max(np.min([means - deviations, whole]), 0) - 0.03, 1.01)),
        row_axis(list(methods)),
        when={"clustered": ALL if level == OVERALL else level},
        height=max(_ROW_HEIGHT * len(methods), 90),
    )


def _hover(ranked: Ranking, level: str, method: str, whole: float) -> str:
    score = with_deviation(ranked.scores.loc[method, level], ranked.deviations.loc[method, level])
    heading = "Can't be told apart from:" if ranked.tells_apart else "Tied with:"
    ties = ranked.ties[level, method] or ["none"]
    return "\n".join([f"{method}: {score}", f"Whole cohort, one run: {whole:.3f}", heading, *ties])


SECTION = Section("certainty", "How sure is the ranking?", build, "methods", order=20)
