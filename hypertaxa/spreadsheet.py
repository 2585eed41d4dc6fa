"""Tables as people keep them in a spreadsheet: how they spell headers and gaps, and what is safe to write."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

MISSING = frozenset({"", "-", "na", "n/a", "#n/a", "nan", "null", "<na>", "."})  # In lower case.
_NEEDS_QUOTES = re.compile(r'["\t\r\n]')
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
    headings = [_field(name, float_format) for name in table.columns]
    columns = [_fields(column, float_format) for _, column in table.items()]
    return "\n".join(["\t".join(headings), *map("\t".join, zip(*columns, strict=True)), ""])


def _fields(column: pd.Series, float_format: str) -> list[str]:
    """Each distinct value is formatted once, since a table of a million rows repeats most."""
    import numpy as np

    codes, distinct = column.factorize()
    missing = ""  # Its code is -1.
    return np.array([*(_field(value, float_format) for value in distinct.tolist()), missing], object)[codes].tolist()


def _field(value: Any, float_format: str) -> str:
    if isinstance(value, float):
        return float_format % value
    text = str(safe_cell(value))
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
