"""Which variables the groups follow, and whether one of those is an artefact of how the genomes were made."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hypertaxa.analysis.descent import nested_classes
from hypertaxa.analysis.variables import Variable
from hypertaxa.cohort import Cohort

FOLLOWS = 0.3
FOLLOWS_ANYWAY = 0.6  # From here on, that the groups also differ in their taxa is no excuse.
FOLLOWS_WITHIN_TAXA = 0.15
MIN_DF = 5  # With fewer residual degrees of freedom, a share is noise.
MIN_F = 4
MIN_GROUP = 3  # The median of a smaller group is one odd genome.
# The technical variables, and the least gap in points between the groups' medians that could have made the groups.
MIN_GAPS = {"completeness": 10, "contamination": 3, "tool": 0}

_KINDS = {"contamination": "contamination", "annotation_tool": "tool"}
_TYPES = {
    **dict.fromkeys(["variable", "kind"], object),
    **dict.fromkeys(["strength", "within_taxa"], float),
    **dict.fromkeys(["follows", "artefact"], bool),
    **dict.fromkeys(["low_group", "low", "high_group", "high"], float),
}


def drivers(cohort: Cohort, variables: list[Variable], groups: NDArray[np.intp] | None) -> pd.DataFrame:
    """The table `group_drivers`, strongest first."""
    taxa = _taxa(cohort)
    rows = [] if groups is None else [_driver(variable, groups, taxa) for variable in variables]
    table = pd.DataFrame(rows, columns=list(_TYPES)).astype(_TYPES)
    return table.dropna(subset="strength").sort_values("strength", ascending=False, kind="stable", ignore_index=True)


def _driver(variable: Variable, groups: NDArray[np.intp], taxa: NDArray[np.intp] | None) -> dict[str, object]:
    known = variable.known
    strength, f = _share(variable, np.zeros(known.sum(), np.intp), groups[known])
    within_taxa, f_within_taxa = (np.nan, np.nan) if taxa is None else _share(variable, taxa[known], groups[known])
    kind = _KINDS.get(variable.name, variable.kind)
    is_technical = kind in MIN_GAPS
    splits_taxa = within_taxa >= FOLLOWS and f_within_taxa >= MIN_F
    follows = (strength >= FOLLOWS and f >= MIN_F) or (is_technical and splits_taxa)
    extremes = _extremes(variable.values[known], groups[known]) if variable.is_numeric else {}
    is_wide = not extremes or extremes["high"] - extremes["low"] >= MIN_GAPS.get(kind, 0)
    # Some taxa are hard to assemble. Groups of whole taxa then differ in completeness without being made by it.
    is_excused = strength < FOLLOWS_ANYWAY and within_taxa < FOLLOWS_WITHIN_TAXA
    return {
        "variable": variable.name,
        "kind": kind,
        "strength": strength,
        "within_taxa": within_taxa,
        "follows": follows,
        "artefact": is_technical and follows and is_wide and not is_excused,
        **extremes,
    }


def _taxa(cohort: Cohort) -> NDArray[np.intp] | None:
    """The classes of the finest level at which there are still several organisms to a class."""
    levels = [classes for classes in nested_classes(cohort.taxonomy).T if 1 < classes.max() + 1 <= len(cohort) / 2]
    return levels[-1] if levels else None


def _share(variable: Variable, strata: NDArray[np.intp], groups: NDArray[np.intp]) -> tuple[float, float]:
    """The adjusted R² and the F of the variable on the groups, within strata."""
    before, df_before = _unexplained(variable, strata)
    after, df_after = _unexplained(variable, strata * (groups.max() + 1) + groups)
    if df_after < MIN_DF or before < 1e-9:
        return np.nan, np.nan
    if df_before == df_after:
        return 0.0, 0.0
    variance = max(after / df_after, 1e-12)
    return max(1 - variance / (before / df_before), 0), (before - after) / (df_before - df_after) / variance


def _unexplained(variable: Variable, cells: NDArray[np.intp]) -> tuple[float, int]:
    """The sum of squares within cells, and its degrees of freedom. Classes count as one indicator each."""
    values = variable.values[variable.known]
    _, _, cells, sizes = np.unique_all(cells)
    if variable.is_numeric:
        scaled = (values - values.min()) / np.ptp(values)
        squares = np.sum((scaled - (np.bincount(cells, scaled) / sizes)[cells]) ** 2)
    else:
        pairs, counts = np.unique_counts(values.astype(np.intp) * len(sizes) + cells)
        squares = len(values) - np.sum(counts**2 / sizes[pairs % len(sizes)])
    return float(squares), len(values) - len(sizes)


def _extremes(values: NDArray[np.float64], groups: NDArray[np.intp]) -> dict[str, float]:
    """Among the groups of several organisms, if there are two such."""
    by_group = pd.Series(values).groupby(groups)
    medians = by_group.median()
    is_sizeable = by_group.size() >= MIN_GROUP
    if is_sizeable.sum() > 1:
        medians = medians[is_sizeable]
    return {"low_group": medians.idxmin(), "low": medians.min(), "high_group": medians.idxmax(), "high": medians.max()}
