"""A table of the page, as plain data. `templates/tables.js` draws it, sorts it and downloads it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import pandas as pd

from hypertaxa.wording import capitalised

# `organism` holds ids, and shows names. `ids` links the KEGG ids in its text. `class` adds the class's colour.
# `list` is as `ids`, with an item on each line of the text. It shows the first few until the reader asks for all.
TextKind = Literal["text", "method", "organism", "class", "ids", "list"]
# `number` has three significant digits. `score` and `share` run from 0 to 1, and have a bar. `p` is a p or q value.
NumberKind = Literal["count", "number", "seconds", "score", "share", "p"]


@dataclass(frozen=True)
class Column:
    """A column of numbers may have companions in the rows: KEY_sd, and KEY_standing ("best" or "equal")."""

    key: str
    label: str
    kind: TextKind | NumberKind = "text"
    help: str = ""
    level: str | None = None  # Of a column of classes. Without it, they are those of the chosen level.


@dataclass(frozen=True)
class Listing:
    """The page shows the rows that match the reader's choices: `chosen_by` maps a column to the name of a choice.

    A column with no value in those rows is left out. A table of several pages gets a box that filters its rows.
    """

    rows: pd.DataFrame
    columns: Sequence[Column]
    chosen_by: Mapping[str, str] = field(default_factory=dict)
    page_size: int = 20
    empty: str = "None."


def plain_columns(rows: pd.DataFrame) -> list[Column]:
    """A column for each of a table's, labelled by its name and shown as its type suggests."""
    return [Column(key, capitalised(key.replace("_", " ")), _kind(key, rows[key])) for key in rows.columns]


def _kind(key: str, values: pd.Series) -> TextKind | NumberKind:
    if key == "organism":
        return "organism"
    if pd.api.types.is_integer_dtype(values):
        return "count"
    return "number" if pd.api.types.is_float_dtype(values) else "ids"
