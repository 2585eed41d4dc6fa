"""Tables as people keep them in a spreadsheet: how they spell headers and gaps, and what is safe to write."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

MISSING = frozenset({"", "-", "na", "n/a", "#n/a", "nan", "null", "<na>", "."})  # In lower case.
_FORMULA_START = ("=", "+", "-", "@", "\t", "\r")


@lru_cache(maxsize=1024)
def column_key(cell: str) -> str:
    """A column's name without regard to case, spaces and punctuation: `#KEGG_ko ` is `keggko`."""
    return re.sub(r"[\W_]+", "", cell).casefold()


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
