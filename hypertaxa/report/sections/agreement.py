"""How far the methods' distances agree."""

import numpy as np

from hypertaxa.analysis import ranking
from hypertaxa.analysis.analysis import NotApplicable
from hypertaxa.analysis.pairs import SURVEYED_PAIRS
from hypertaxa.report.chart import Axis, Chart, Image
from hypertaxa.report.colours import WEAK_TO_STRONG
from hypertaxa.report.section import Content, Section
from hypertaxa.study.study import Study
from hypertaxa.wording import joined

_CELL = 34


def build(study: Study) -> Content:
    if len(study.results) < 2:
        raise NotApplicable("The study has only one method.")
    table = ranking.agreement(study)
    flat = table.index[table.isna().all()]
    table = table.drop(index=flat, columns=flat)
    if len(table) < 2:
        raise NotApplicable(f"By {joined(flat)}, every pair of organisms is equally far apart: nothing to correlate.")
    side = len(table)
    lowest = min(np.floor(10 * table.to_numpy().min()) / 10, 0.9)
    ticks = [(index + 0.5, method) for index, method in enumerate(table.index)]
    chart = Chart(
        "agreement",
        "Rank correlation of the methods' distances",
        [Image(table.to_numpy(), (lowest, 1), "Spearman ρ", list(table.index), WEAK_TO_STRONG, numbered=True)],
        Axis(limits=(0, side), ticks=ticks),
        Axis(limits=(side, 0), ticks=ticks),
        height=max(_CELL * side, 200),
        square=True,
    )
    how = (
        "At 1, two methods order the pairs of organisms alike, and one adds little to the other. It is measured on "
        f"at most {SURVEYED_PAIRS:,} random pairs."
    )
    if len(flat):
        how += f" Not shown: {joined(flat)}, by which every pair is equally far apart."
    return Content(how, charts={"agreement": [chart]})


SECTION = Section("agreement", "Agreement of methods", build, "methods", order=40)
