"""Tables for people who open them in a spreadsheet."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

_FORMULA_START = ("=", "+", "-", "@", "\t", "\r")


def safe_cell(cell: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_START) else cell


def tsv(table: pd.DataFrame, *, float_format: str = "%.6g") -> str:
    """The table as TSV, with no cell that is a formula."""
    safe = table.copy()
    for column in table.select_dtypes(exclude=["number", "bool"]):
        safe[column] = [safe_cell(cell) for cell in table[column].tolist()]
    safe = safe.rename(columns=safe_cell)
    return safe.to_csv(sep="\t", index=False, lineterminator="\n", float_format=float_format)
