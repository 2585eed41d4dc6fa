"""What is known of the organisms besides their metabolism, as variables that might explain it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hypertaxa.analysis.features import finest_features
from hypertaxa.cohort import Cohort

MIN_ORGANISMS = 3
MAX_CLASS_SHARE = 0.9  # With more classes than this for each organism, a column is a name.


@dataclass(frozen=True, eq=False)
class Variable:
    """`values` are numbers, or the codes of classes. They are NaN for an organism without one."""

    name: str
    kind: str
    values: NDArray[np.float64]
    is_numeric: bool

    @property
    def known(self) -> NDArray[np.bool_]:
        return ~np.isnan(self.values)

    def fault(self, rows: NDArray[np.bool_]) -> str:
        """Why it can explain nothing among those organisms, as a phrase; or nothing."""
        values = self.values[rows & self.known]
        distinct = len(np.unique(values))
        if len(values) < MIN_ORGANISMS:
            return f"has a value for fewer than {MIN_ORGANISMS} organisms"
        if distinct == 1:
            return "has one value"
        if not self.is_numeric and distinct > MAX_CLASS_SHARE * len(values):
            return "is different for nearly every organism"
        return ""


def variables(cohort: Cohort) -> list[Variable]:
    """The size of each genome, each level of the taxonomy, and each column of the metadata."""
    finest = finest_features(cohort)
    size = "gene count" if finest.kind == "ko" else "hyperedge count"
    found = [Variable(size, "size", finest.counts.astype(float), True)]
    found += [_variable(str(level), "rank", labels) for level, labels in cohort.taxonomy.items()]
    for name, column in cohort.metadata.items():
        found.append(_variable(str(name), "completeness" if name == "completeness" else "metadata", column))
    return found


def may_be_drafts(cohort: Cohort) -> NDArray[np.bool_]:
    """All but KEGG's genomes, which are finished. Only a cohort with KEGG's has `covered_kos`."""
    if not cohort.covered_kos:
        return np.ones(len(cohort), bool)
    return cohort.taxonomy.index.isin(cohort.origin.marked)


def _variable(name: str, kind: str, column: pd.Series) -> Variable:
    if pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column):
        numbers = column.to_numpy(float, na_value=np.nan)
        return Variable(name, kind, np.where(np.isfinite(numbers), numbers, np.nan), True)
    labels = column.astype(object)
    codes = pd.factorize(labels.where(labels != ""))[0]
    return Variable(name, kind, np.where(codes >= 0, codes, np.nan), False)
