"""What organisms have or lack, in one form for KOs, modules and hyperedges."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hypertaxa.cohort import Cohort
from hypertaxa.kegg.completeness import module_steps, why_no_modules

MODULE_PRESENT = 0.75  # The share of its steps from which a module counts as present, as in anvi'o.


@dataclass(frozen=True, eq=False)
class Features:
    """`present` is a boolean organisms × `ids` matrix. Only modules have `steps` and `steps_present`."""

    kind: str
    ids: NDArray[np.object_]
    names: NDArray[np.object_]
    present: csr_array
    steps: NDArray | None = None
    steps_present: NDArray | None = None

    @property
    def counts(self) -> NDArray[np.int32]:
        """How many each organism has."""
        return np.diff(self.present.indptr)

    def holders(self) -> NDArray[np.intp]:
        """How many organisms have each feature."""
        return np.bincount(self.present.indices, minlength=len(self.ids))

    def prevalences(self, groups: NDArray[np.intp]) -> Iterator[tuple[NDArray[np.float64], NDArray[np.float64]]]:
        """For each group, the share that has each feature inside it and in the other groups. One group yields nothing.

        `groups` numbers each organism's group from 0, and is −1 for an organism that is left out.
        """
        rows = np.flatnonzero(groups >= 0)
        sizes = np.bincount(groups[rows])
        if len(sizes) < 2:
            return
        in_group = csr_array((np.ones(len(rows), np.int32), (groups[rows], rows)), (len(sizes), len(groups)))
        holders = in_group @ self.present
        everywhere = holders.sum(axis=0)
        for group, size in enumerate(sizes):
            start, stop = holders.indptr[group : group + 2]
            within = np.bincount(holders.indices[start:stop], holders.data[start:stop], len(self.ids))
            yield within / size, (everywhere - within) / (len(rows) - size)

    def described(self, columns: NDArray[np.intp]) -> dict[str, object]:
        """The columns that name those features in a table."""
        return {"kind": self.kind, "feature": self.ids[columns], "name": self.names[columns]}


def ko_features(cohort: Cohort) -> Features:
    """The KOs on which all organisms can be compared."""
    covered = cohort.on_covered_kos()
    ids = np.array(covered.kos, object)
    return Features("ko", ids, _text(cohort.glossary.kos, "name", ids).to_numpy(), covered.ko_membership)


def hyperedge_features(cohort: Cohort) -> Features:
    ids = np.array(cohort.labels, object)
    names = _text(cohort.annotations, "reactions", ids) + " " + _text(cohort.annotations, "description", ids)
    return Features("hyperedge", ids, names.str.strip().to_numpy(), cohort.membership)


def module_features(cohort: Cohort) -> Features:
    counts = module_steps(cohort)
    present = csr_array(counts.steps_present >= MODULE_PRESENT * counts.steps)
    ids = np.array(counts.modules, object)
    return Features("module", ids, np.array(counts.names, object), present, counts.steps, counts.steps_present)


def finest_features(cohort: Cohort) -> Features:
    """The KOs, or the hyperedges of a cohort without them."""
    return ko_features(cohort) if cohort.has_kos else hyperedge_features(cohort)


def all_features(cohort: Cohort) -> list[Features]:
    """The modules, where they are known, and then the finest features."""
    modules = [] if why_no_modules(cohort) else [module_features(cohort)]
    return [*modules, finest_features(cohort)]


def largest(values: NDArray[np.float64], count: int, minimum: float) -> NDArray[np.intp]:
    """The positions of the largest values that reach `minimum`, largest first."""
    candidates = np.flatnonzero(values >= minimum)
    return candidates[np.argsort(-values[candidates], kind="stable")[:count]]


def stacked(parts: Sequence[dict[str, object]], types: Mapping[str, type]) -> pd.DataFrame:
    """One table of parts that hold a value or an array by column. It has these columns even without a part."""
    lengths = [_length(part) for part in parts]
    columns = {}
    for name, dtype in types.items():
        pieces: list[NDArray] = [np.empty(0, dtype)]
        for part, length in zip(parts, lengths, strict=True):
            pieces.append(np.broadcast_to(np.array(part[name], dtype), length))
        columns[name] = np.concatenate(pieces)
    return pd.DataFrame(columns)


def _length(part: dict[str, object]) -> int:
    return next((len(value) for value in part.values() if isinstance(value, np.ndarray)), 1)


def _text(table: pd.DataFrame, column: str, ids: NDArray[np.object_]) -> pd.Series:
    return table.reindex(index=ids, columns=[column])[column].astype(object).where(pd.notna, "")
