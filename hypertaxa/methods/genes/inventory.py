"""All that the model of gene content sees of a cohort."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hypertaxa.cohort import Cohort

# Genes that even the smallest bacteria and archaea keep, and that lie scattered over their genomes.
_TRNA_SYNTHETASES = "K01866 K01867 K01868 K01869 K01870 K01872 K01873 K01874 K01875 K01887 K01889 K01890 K01892"
_RIBOSOMAL_PROTEINS = "K02863 K02867 K02871 K02886 K02950 K02956 K02967 K02986 K02992 K02996"
_KSGA_SECY_FFH_FTSY = "K02528 K03076 K03106 K03110"
UNIVERSAL_KOS = frozenset(f"{_TRNA_SYNTHETASES} {_RIBOSOMAL_PROTEINS} {_KSGA_SECY_FFH_FTSY}".split())


@dataclass(frozen=True)
class Inventory:
    """Which genome has which of `names`: KOs, or hyperedges in their place.

    `completeness` is from 0 to 1, or NaN where it is not known. `universal_share` is the share of `UNIVERSAL_KOS` that
    a genome has, whether or not they are among `names`.
    """

    membership: csr_array
    names: tuple[str, ...]
    completeness: NDArray[np.float64]
    universal_share: NDArray[np.float64]

    @classmethod
    def of_kos(cls, cohort: Cohort) -> Inventory:
        """The KOs on which all the organisms can be compared."""
        covered = cohort.on_covered_kos()
        return cls(covered.ko_membership, covered.kos, cohort.completeness / 100, _universal_share(cohort))

    @classmethod
    def of_covered_kos(cls, cohort: Cohort) -> Inventory:
        """The same, but with the universal genes too sought only among those KOs."""
        return cls.of_kos(cohort.on_covered_kos())

    @classmethod
    def of_hyperedges(cls, cohort: Cohort) -> Inventory:
        return cls(cohort.membership, cohort.labels, cohort.completeness / 100, _universal_share(cohort))

    @cached_property
    def sizes(self) -> NDArray[np.int32]:
        return np.diff(self.membership.indptr)

    def take(self, rows: slice | NDArray[np.intp]) -> Inventory:
        return Inventory(self.membership[rows], self.names, self.completeness[rows], self.universal_share[rows])

    def without_unused(self) -> Inventory:
        """The same genomes, on the columns that some of them have."""
        used = np.flatnonzero(np.bincount(self.membership.indices, minlength=len(self.names)))
        return replace(self, membership=self.membership[:, used], names=tuple(self.names[column] for column in used))


def with_kegg_complete(cohort: Cohort) -> Cohort:
    """The same cohort, in which a snapshot's organisms are 100% complete unless the metadata say otherwise.

    A snapshot lacks most universal genes, so an estimate would take KEGG's reduced organisms for incomplete.
    """
    if not cohort.origin.snapshot:
        return cohort
    is_assumed = np.isnan(cohort.completeness) & ~cohort.taxonomy.index.isin(cohort.origin.marked)
    return replace(cohort, metadata=cohort.metadata.assign(completeness=np.where(is_assumed, 100, cohort.completeness)))


def _universal_share(cohort: Cohort) -> NDArray[np.float64]:
    columns = [column for column, ko in enumerate(cohort.kos) if ko in UNIVERSAL_KOS]
    return np.diff(cohort.ko_membership[:, columns].indptr) / len(UNIVERSAL_KOS)


def renamed(matrix: csr_array, names: Sequence[str], wanted: Sequence[str]) -> csr_array:
    """A matrix whose columns are `names`, on the columns `wanted`. The others are dropped."""
    positions = pd.Index(wanted, dtype=object).get_indexer(pd.Index(names, dtype=object)).astype(np.int32)
    kept = np.flatnonzero(positions >= 0)
    part = matrix[:, kept]
    result = csr_array((part.data, positions[kept][part.indices], part.indptr), shape=(part.shape[0], len(wanted)))
    result.sort_indices()
    return result
