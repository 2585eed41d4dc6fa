"""All that the model of gene content sees of a cohort."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hypertaxa.cohort import Cohort


@dataclass(frozen=True)
class Inventory:
    """Which genome has which of `names`, and each genome's completeness: from 0 to 1, or NaN where it is not known."""

    membership: csr_array
    names: tuple[str, ...]
    completeness: NDArray[np.float64]

    @classmethod
    def of_kos(cls, cohort: Cohort) -> Inventory:
        """The KOs on which all the organisms can be compared."""
        covered = cohort.on_covered_kos()
        return cls(covered.ko_membership, covered.kos, cohort.completeness / 100)

    @classmethod
    def of_hyperedges(cls, cohort: Cohort) -> Inventory:
        return cls(cohort.membership, cohort.labels, cohort.completeness / 100)

    @cached_property
    def sizes(self) -> NDArray[np.int32]:
        return np.diff(self.membership.indptr)

    def take(self, rows: NDArray[np.intp]) -> Inventory:
        return Inventory(self.membership[rows], self.names, self.completeness[rows])

    def without_unused(self) -> Inventory:
        """The same genomes, on the columns that some of them have."""
        used = np.flatnonzero(np.bincount(self.membership.indices, minlength=len(self.names)))
        return Inventory(self.membership[:, used], tuple(self.names[column] for column in used), self.completeness)


def renamed(matrix: csr_array, names: Sequence[str], wanted: Sequence[str]) -> csr_array:
    """A matrix whose columns are `names`, on the columns `wanted`. The others are dropped."""
    positions = pd.Index(wanted, dtype=object).get_indexer(pd.Index(names, dtype=object)).astype(np.int32)
    kept = np.flatnonzero(positions >= 0)
    part = matrix[:, kept]
    result = csr_array((part.data, positions[kept][part.indices], part.indptr), shape=(part.shape[0], len(wanted)))
    result.sort_indices()
    return result
