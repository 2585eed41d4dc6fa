"""The checks of what a cohort is built from. Each raises `InputError`, or gives its part in the cohort's form."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import pandas as pd
from scipy.sparse import csr_array

from hypertaxa.errors import InputError, listed

Hyperedge = tuple[str, ...]

_USE_A_BUILDER = "`Cohort.from_sets` and `Cohort.from_kos` see to that."


def hyperedge_order(hyperedge: Hyperedge) -> tuple[int, Hyperedge]:
    return len(hyperedge), hyperedge


def sorted_ids(ids: Iterable[str], owner: str, what: str) -> tuple[str, ...]:
    if isinstance(ids, str):
        raise InputError(f"{ids!r} is text, and {owner} is a collection of {what}. Put it in a list.")
    distinct = set(ids)
    if wrong := [repr(id) for id in distinct if not isinstance(id, str)]:
        raise InputError(f"The ids of {what} must be text, unlike {listed(sorted(wrong), 3)}. Convert them with str().")
    return tuple(sorted(distinct))


def check_ids(ids: Sequence[str], what: str) -> None:
    if not all(isinstance(id, str) for id in ids) or any(left >= right for left, right in pairwise(ids)):
        raise InputError(f"A cohort's {what} must be text, sorted and distinct. {_USE_A_BUILDER}")


def check_hyperedges(hyperedges: Sequence[Hyperedge]) -> None:
    if not all(hyperedges):
        raise InputError("A hyperedge has no compound. Leave it out.")
    if not all(isinstance(edge, tuple) and list(edge) == sorted(set(edge)) for edge in hyperedges):
        raise InputError(f"A hyperedge must be a tuple of sorted, distinct compounds. {_USE_A_BUILDER}")
    if any(left >= right for left, right in pairwise(map(hyperedge_order, hyperedges))):
        raise InputError(f"A cohort's hyperedges must be distinct, and sorted by size and compounds. {_USE_A_BUILDER}")


def checked_matrix(matrix: Any, shape: tuple[int, int], name: str) -> csr_array:
    """The matrix as the kernels need it: boolean, with sorted indices and no stored zero."""
    if not (
        isinstance(matrix, csr_array) and matrix.dtype == bool and matrix.has_canonical_format and matrix.data.all()
    ):
        matrix = csr_array(matrix, dtype=bool, copy=True)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
    if matrix.shape != shape:
        raise InputError(f"`{name}` has the shape {matrix.shape}, and the cohort needs {shape}. {_USE_A_BUILDER}")
    return matrix


def by_organism(table: pd.DataFrame, organisms: pd.Index, name: str) -> pd.DataFrame:
    """A row for each organism, from a table that is indexed by id or has the column `organism`."""
    table = pd.DataFrame(table)
    if "organism" in table and not table.index.isin(organisms).any():
        table = table.set_index("organism")
    ids = table.index.astype(str)
    if ids.has_duplicates:
        raise InputError(f"The {name} has several rows for {listed(ids[ids.duplicated()].unique())}. Keep one of each.")
    if table.size and len(organisms) and not ids.isin(organisms).any():
        raise InputError(
            f"No row of the {name} names an organism: it has {listed(ids, 3)}, and the cohort has "
            f"{listed(organisms, 3)}. Index it by id, or give it a column `organism`."
        )
    return table.set_axis(ids).reindex(organisms)


def checked_metadata(metadata: pd.DataFrame) -> pd.DataFrame:
    columns = {}
    for name, column in metadata.items():
        if column.dtype.kind in "iuf" or (name == "completeness" and column.isna().all()):
            columns[name] = column.astype(float)
        elif name == "completeness":
            raise InputError("`completeness` must hold numbers, in percent.")
        else:
            columns[name] = column.astype(str).astype(object).where(column.notna(), None)
    if "completeness" in columns and not columns["completeness"].dropna().between(0, 100).all():
        raise InputError("`completeness` is in percent, and must lie between 0 and 100.")
    return pd.DataFrame(columns, index=metadata.index)
