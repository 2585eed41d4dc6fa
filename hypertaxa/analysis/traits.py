"""The user's own groups: what `by` names, and whether it can be contrasted."""

import numpy as np
import pandas as pd

from hypertaxa.cohort import Cohort
from hypertaxa.errors import InputError, listed

MAX_GROUPS = 200
_FEW_VALUES = 10  # With more values than this, fractions are a measurement, and values that never recur are ids.


def group_labels(cohort: Cohort, by: str | pd.Series) -> pd.Series:
    """Each organism's group as text, or None, under the name of the column. It must form two groups or more."""
    values = _aligned(cohort, by) if isinstance(by, pd.Series) else _column(cohort, by)
    name = "by" if values.name is None else str(values.name)
    known = values.dropna().astype(object)
    known = known[known != ""]
    distinct = known.unique()
    texts = {value: _as_text(value) for value in distinct}
    if len(distinct) < 2:
        held = f"only the value {texts[distinct[0]]!r}" if len(distinct) else "no value"
        raise InputError(f"Cannot contrast by {name}: it has {held} for these organisms. It takes two or more groups.")
    if len(distinct) > _FEW_VALUES and any(isinstance(value, float) and value % 1 for value in distinct):
        raise InputError(
            f"Cannot contrast by {name}: it is a measurement, with {len(distinct):,} values. "
            "Give a column that divides it into groups, such as low and high."
        )
    if len(distinct) > MAX_GROUPS or _FEW_VALUES < len(distinct) == len(known):
        raise InputError(
            f"Cannot contrast by {name}: it has {len(distinct):,} values for {len(known):,} organisms. "
            f"Give a column that puts them in groups, {MAX_GROUPS} at most."
        )
    labels = known.map(texts).reindex(values.index).rename(name)
    return labels.where(labels.notna(), None)


def _column(cohort: Cohort, by: str) -> pd.Series:
    if not isinstance(by, str):
        raise InputError("`by` must be the name of a column, or a pandas Series indexed by organism.")
    columns = dict(cohort.taxonomy.items()) | dict(cohort.metadata.items())
    matches = [by] if by in columns else [name for name in columns if str(name).lower() == by.lower()]
    if len(matches) == 1:
        return columns[matches[0]]
    if not columns:
        raise InputError(f"Cannot contrast by {by}: there is no metadata. Give a table with that column (--metadata).")
    raise InputError(
        f"Cannot contrast by {by}: the metadata and the taxonomy have no such column. "
        f"They have: {listed(map(str, columns), 30)}."
    )


def _aligned(cohort: Cohort, by: pd.Series) -> pd.Series:
    by = by.rename(index=str)
    if by.index.has_duplicates:
        raise InputError(f"`by` lists these organisms twice: {listed(by.index[by.index.duplicated()].unique())}.")
    if not by.index.isin(cohort.organisms).any():
        raise InputError(
            f"The index of `by` ({listed(by.index, 3)}) holds none of the organisms "
            f"({listed(cohort.organisms, 3)}). Index it by organism."
        )
    return by.astype(object).reindex(cohort.taxonomy.index)


def _as_text(value: object) -> str:
    """A column of whole numbers is read as floats, but its groups are called 1 and 2, as the user typed them."""
    return str(int(value)) if isinstance(value, float | np.floating) and value.is_integer() else str(value)
