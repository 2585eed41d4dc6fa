"""Which organisms are scored at each level of a taxonomy, and where to look for the number of clusters."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hypertaxa.errors import InputError, listed

ALL = "all"

_MIN_CLASS_SIZE = 5
_PAPER_COHORT = 5000  # From this many organisms on, the paper's minimum class sizes hold.
_PAPER_MIN_CLASS_SIZES = {"C3": 100, "C4": 20}
_PAPER_WINDOWS = {"C2": 2, "C3": 5, "C4": 30}
_WINDOW_OF_ALL = (2, 20)


@dataclass(frozen=True)
class Level:
    """The organisms at `rows` of the matrix, and their classes as positions in `class_names`. `all` has none."""

    name: str
    rows: NDArray[np.int64]
    classes: NDArray[np.int64]
    class_names: NDArray[np.object_]

    @property
    def scored(self) -> bool:
        return len(self.class_names) >= 2

    @property
    def window(self) -> range:
        """The numbers of clusters that the silhouette chooses from."""
        classes = len(self.class_names)
        reach = _PAPER_WINDOWS.get(self.name, classes // 3)
        low, high = _WINDOW_OF_ALL if self.name == ALL else (classes - reach, classes + reach)
        most = max(len(self.rows) - 1, 2)
        return range(min(max(low, 2), most), min(high, most) + 1)


def min_class_sizes(taxonomy: pd.DataFrame, chosen: Mapping[str, int] | None = None) -> dict[str, int]:
    """The smallest class that is scored at each level: the user's choice, or the default for the cohort's size."""
    if not isinstance(chosen, Mapping | None):
        raise InputError(f"min_class_size goes by level, such as {{'genus': 3}}, and cannot be {chosen!r}.")
    paper = _PAPER_MIN_CLASS_SIZES if len(taxonomy) >= _PAPER_COHORT else {}
    sizes = {level: paper.get(level, _MIN_CLASS_SIZE) for level in taxonomy}
    if ALL in sizes:
        raise InputError(f"A level cannot be called {ALL!r}, which stands for the whole cohort. Rename that column.")
    by_lower_case = {str(level).lower(): level for level in sizes}
    for level, size in (chosen or {}).items():
        if level not in sizes and level.lower() not in by_lower_case:
            raise InputError(f"A minimum class size is set for {level}, but the levels are: {listed(sizes) or 'none'}.")
        if size < 1:
            raise InputError(f"The minimum class size of {level} must be 1 or more, not {size}.")
        sizes[level if level in sizes else by_lower_case[level.lower()]] = size
    return sizes


def plan_levels(taxonomy: pd.DataFrame, min_class_size: Mapping[str, int] | None = None) -> list[Level]:
    """The taxonomy's levels without unlabelled organisms and small classes, and then `all`."""
    levels = []
    for name, minimum in min_class_sizes(taxonomy, min_class_size).items():
        labels = taxonomy[name].astype(object)
        rows = np.flatnonzero(labels.map(labels[labels != ""].value_counts()).to_numpy(float) >= minimum)
        classes, class_names = pd.factorize(labels.iloc[rows].astype(str).to_numpy(), sort=True)
        levels.append(Level(name, rows, classes, class_names))
    return [*levels, Level(ALL, np.arange(len(taxonomy)), np.empty(0, np.int64), np.empty(0, object))]
