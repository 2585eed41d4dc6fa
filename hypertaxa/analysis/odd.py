"""Organisms that are unlike their relatives: by what, and whether incompleteness would explain it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hypertaxa.analysis.analysis import Analysis, NotApplicable, Tables
from hypertaxa.analysis.association import LOSS_EXPONENT
from hypertaxa.analysis.features import Features, all_features, largest, stacked
from hypertaxa.analysis.relatives import MIN_RELATIVES, Circle, circles
from hypertaxa.cohort import Cohort
from hypertaxa.evaluation.matrix import Matrix, row_blocks
from hypertaxa.neighbours import Neighbours, nearest

MIN_ORGANISMS = MIN_RELATIVES + 2
LISTED = 50
LISTED_FEATURES = 10
MIN_SCORE = 4
MIN_EXCESS = 0.12  # In Jaccard distance. Less is no news, however alike the relatives are.
CORE = 0.8  # The relatives' core is what this share of them has.
RARE = 0.1
MANY_EXTRA = 0.1  # As a share of the organism's features, beyond what its relatives have as their own.
CONTAMINATED = 5  # In percent.
MUCH_NEARER = 0.7

_MAD_TO_SD = 1.4826
_LEAST_SPREAD = 0.01
_SAMPLED_RELATIVES = 60
_SLACK = 0.05  # In Jaccard distance, since completeness is itself an estimate.
_INCOMPLETE = "incomplete"

_TYPES = {
    **dict.fromkeys(["organism", "basis", "level", "class"], object),
    "relatives": int,
    **dict.fromkeys(["distance", "usual", "score"], float),
    **dict.fromkeys(["nearest", "nearest_class"], object),
    "lacks": int,
    "expected_lacks": float,
    "extra": int,
    **dict.fromkeys(["completeness", "contamination"], float),
    "explanation": object,
}
_FEATURE_TYPES = {**dict.fromkeys(["organism", "kind", "feature", "name"], object), "has": bool, "relatives": float}


@dataclass(frozen=True, eq=False)
class _Oddity:
    row: int
    circle: Circle
    usual: float
    score: float

    def compared_rows(self) -> NDArray[np.intp]:
        """The organism, and then an even sample of its relatives."""
        relatives = self.circle.relatives_of(self.row)
        step = -(-len(relatives) // _SAMPLED_RELATIVES)
        return np.append(self.row, relatives[::step])


def _compute(cohort: Cohort, matrix: Matrix) -> Tables:
    if len(cohort) < MIN_ORGANISMS:
        raise NotApplicable(f"It takes {MIN_ORGANISMS} organisms to tell whether one is unlike its relatives.")
    features = all_features(cohort)
    blocks = (nearest(block, MIN_RELATIVES, first_row=start) for start, block in row_blocks(matrix))
    neighbours = Neighbours.stacked(blocks).positions
    oddities = _oddities(cohort, features[-1], neighbours)
    quality = cohort.metadata.reindex(columns=["completeness", "contamination"]).to_numpy(float)
    rows = [_described(cohort, features[-1], each, neighbours[each.row, 0], *quality[each.row]) for each in oddities]
    table = stacked(rows, _TYPES)

    # In a cohort of MAGs, those that are merely incomplete would fill the list.
    is_incomplete = (table["explanation"] == _INCOMPLETE).to_numpy()
    listed = np.sort(np.argsort(is_incomplete, kind="stable")[:LISTED])
    parts = [_differences(cohort, each, oddities[position]) for position in listed for each in features]
    summary = {"judged": len(cohort), "odd": len(table), "incomplete": is_incomplete.sum()}
    return {
        "odd": table.iloc[listed].reset_index(drop=True),
        "odd_features": stacked(parts, _FEATURE_TYPES),
        "odd_summary": pd.DataFrame([summary]),
    }


def _oddities(cohort: Cohort, finest: Features, neighbours: NDArray[np.int32]) -> list[_Oddity]:
    """Each organism is judged in the first circle in which it has relatives. The oddest come first."""
    is_waiting = np.ones(len(cohort), bool)
    found = []
    for circle in circles(cohort, finest.present, neighbours):
        has_relatives = ~np.isnan(circle.distances)
        if has_relatives.sum() <= MIN_RELATIVES:
            continue
        by_class = pd.Series(circle.distances).groupby(circle.classes)
        is_typical = by_class.transform("count") > MIN_RELATIVES
        usual = np.where(is_typical, by_class.transform("median"), np.nanmedian(circle.distances))
        excess = circle.distances - usual
        scores = excess / max(_MAD_TO_SD * np.nanmedian(np.abs(excess)), _LEAST_SPREAD)
        for row in np.flatnonzero(is_waiting & (scores >= MIN_SCORE) & (excess >= MIN_EXCESS)):
            found.append(_Oddity(int(row), circle, usual[row], scores[row]))
        is_waiting &= ~has_relatives
        if not is_waiting.any():
            break
    return sorted(found, key=lambda oddity: -oddity.score)


def _described(
    cohort: Cohort, finest: Features, oddity: _Oddity, nearest_row: int, completeness: float, contamination: float
) -> dict[str, object]:
    circle = oddity.circle
    held = finest.present[np.append(nearest_row, oddity.compared_rows())].toarray()
    in_nearest = held[0]
    own = held[1]
    theirs = held[2:]
    holders = theirs.sum(axis=0)
    core = holders >= CORE * len(theirs)
    lacks = np.sum(core & ~own)
    extra = np.sum(own & (holders <= RARE * len(theirs)))
    usual_extra = np.median(theirs[:, holders - 1 <= RARE * (len(theirs) - 1)].sum(axis=1))
    excess_extra = (extra - usual_extra) / max(own.sum(), 1)
    own_class = _class_of(cohort, circle, oddity.row)
    nearest_class = _class_of(cohort, circle, nearest_row)
    to_nearest = np.sum(own ^ in_nearest) / max(np.sum(own | in_nearest), 1)

    if excess_extra < MANY_EXTRA:
        explanation = _explain_losses(oddity, completeness) if lacks > extra else "different"
    elif nearest_class not in ("", own_class) and to_nearest <= MUCH_NEARER * circle.distances[oddity.row]:
        explanation = "resembles another class"
    elif contamination >= max(CONTAMINATED, 100 * excess_extra / 2):
        explanation = "contaminated"
    else:
        explanation = "different"
    return {
        "organism": cohort.organisms[oddity.row],
        "basis": circle.basis,
        "level": circle.level,
        "class": own_class,
        "relatives": len(circle.relatives_of(oddity.row)),
        "distance": circle.distances[oddity.row],
        "usual": oddity.usual,
        "score": oddity.score,
        "nearest": cohort.organisms[nearest_row],
        "nearest_class": nearest_class,
        "lacks": lacks,
        "expected_lacks": core.sum() * max(1 - completeness / 100, 0),
        "extra": extra,
        "completeness": completeness,
        "contamination": contamination,
        "explanation": explanation,
    }


def _explain_losses(oddity: _Oddity, completeness: float) -> str:
    """Incompleteness explains a genome that is no farther than a usual relative would be with as many losses."""
    if np.isnan(completeness):
        return "may be incomplete"
    kept = min(completeness / 100, 1) ** LOSS_EXPONENT
    shared = kept * 2 * (1 - oddity.usual) / (2 - oddity.usual)  # In units of a whole genome's features.
    expected = 1 - shared / (1 + kept - shared)
    return _INCOMPLETE if oddity.circle.distances[oddity.row] <= expected + _SLACK else "different"


def _class_of(cohort: Cohort, circle: Circle, row: int) -> str:
    return (cohort.taxonomy[circle.level].iloc[row] or "") if circle.basis == "taxonomy" else ""


def _differences(cohort: Cohort, features: Features, oddity: _Oddity) -> dict[str, object]:
    """What it has and they do not, and then the reverse."""
    held = features.present[oddity.compared_rows()].toarray()
    shares = held[1:].mean(axis=0)
    differences = held[0] - shares
    extra = largest(differences, LISTED_FEATURES, 1 - RARE)
    lacking = largest(-differences, LISTED_FEATURES, CORE)
    shown = np.concatenate([extra, lacking])
    organism = cohort.organisms[oddity.row]
    return {"organism": organism, **features.described(shown), "has": held[0, shown], "relatives": shares[shown]}


ANALYSIS = Analysis("odd", "lead", ("cohort", "matrix"), _compute)
