"""A table's body as columns of codes. However many rows it has, only its distinct cells are left to Python."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import compress, islice, zip_longest
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from hypertaxa.errors import listed
from hypertaxa.readers.containers import ArrowTable, arrow_buffer, text_of
from hypertaxa.readers.files import merged_spellings, tidy
from hypertaxa.readers.table import SPACES, Table, cell_at

if TYPE_CHECKING:
    import pyarrow as pa

_BYTES_WORTH_ARROW = 4 << 20  # Python reads less than this in the time that importing Arrow takes.
_ROWS_AT_ONCE = 20_000


class Column(NamedTuple):
    """Row i holds `cells[codes[i]]`. The cells are distinct, and some row has each."""

    cells: list[Any]
    codes: NDArray[np.int32]

    @classmethod
    def of(cls, cells: Sequence[Any]) -> Column:
        distinct = list(dict.fromkeys(cells))
        if len(distinct) == len(cells):
            return cls(distinct, np.arange(len(cells), dtype=np.int32))
        codes = dict(zip(distinct, range(len(distinct)), strict=True))
        return cls(distinct, np.fromiter(map(codes.__getitem__, cells), np.int32, len(cells)))

    def per_row(self, function: Callable[[Any], Any], dtype: DTypeLike = bool) -> NDArray[Any]:
        values = np.array(list(map(function, self.cells)), dtype)
        if len(values) and (values == values[0]).all():
            return np.full(len(self.codes), values[0])
        return values[self.codes]

    def parsed(self, parse: Callable[[Any], Any]) -> Column:
        """The column of parsed cells. Those that come out equal are merged."""
        merged = Column.of(list(map(parse, self.cells)))
        return Column(merged.cells, self.codes if len(merged.cells) == len(self.cells) else merged.codes[self.codes])

    def where(self, rows: NDArray[np.bool_]) -> Column:
        return self if rows.all() else Column(self.cells, self.codes[rows]).without_unused()

    def without_unused(self) -> Column:
        is_used = np.zeros(len(self.cells), bool)
        is_used[self.codes] = True
        if is_used.all():
            return self
        cells = list(compress(self.cells, is_used.tolist()))
        return Column(cells, (np.cumsum(is_used, dtype=np.int32) - 1)[self.codes])

    def follows(self, other: Column) -> bool:
        """Whether rows that agree in the other column always agree in this one."""
        last = np.empty(len(other.cells), np.int32)
        last[other.codes] = self.codes
        return bool((last[other.codes] == self.codes).all())


class Body(NamedTuple):
    """The rows below a header."""

    columns: dict[int, Column]  # By position.
    lines: Sequence[int]  # The number of each row's line.
    widths: Sequence[int] = ()  # How many cells each row has, where they may differ.


def read_body(table: Table, line: int, header: Sequence[str], wanted: Collection[int]) -> Body:
    """The wanted columns of the rows below a line. Between spaces, the last column takes the rest of its row."""
    if isinstance(table, ArrowTable):
        columns = {position: _from_arrow(table.arrow.column(position)) for position in wanted}
        return Body(columns, range(2, len(table.arrow) + 2))
    is_large = len(table.data) > _BYTES_WORTH_ARROW
    return (is_large and _read_rectangle(table, line, header, wanted)) or _read_rows(table, line, header, wanted)


def genome_names(column: Column) -> tuple[Column, list[str]]:
    """A column of genomes with their names tidied, and notes on names that are nearly the same."""
    names = column.parsed(tidy)
    notes = []
    untidy = set(column.cells) - set(names.cells) if len(names.cells) < len(column.cells) else ()
    if merged := [f"{cell!r} as {tidy(cell)!r}" for cell in sorted(untidy) if tidy(cell)]:
        notes.append(f"names that differ only in spaces or in how accents are stored were merged: {listed(merged)}.")
    if similar := [f"{name} and {other}" for name, other in merged_spellings(names.cells).items()]:
        notes.append(f"these names are nearly the same, and were kept apart: {listed(similar)}.")
    return names, notes


def _read_rows(table: Table, line: int, header: Sequence[str], wanted: Collection[int]) -> Body:
    """In batches, so that only the distinct cells are held."""
    parts: dict[int, list[Column]] = {position: [] for position in wanted}
    lines: list[int] = []
    widths: list[int] = []
    rows = _rows_below(table, line, header, wanted)
    while batch := list(islice(rows, _ROWS_AT_ONCE)):
        numbers, batch_widths, cells = zip(*batch, strict=True)
        lines += numbers
        widths += batch_widths
        columns = list(islice(zip_longest(*cells, fillvalue=""), max(wanted) + 1))
        for position in wanted:
            parts[position].append(Column.of(columns[position] if position < len(columns) else [""] * len(batch)))
    return Body({position: _joined(parts[position]) for position in wanted}, lines, widths)


def _joined(parts: list[Column]) -> Column:
    if len(parts) < 2:
        return parts[0] if parts else Column.of([])
    merged = Column.of([cell for part in parts for cell in part.cells])
    new_codes = np.split(merged.codes, np.cumsum([len(part.cells) for part in parts[:-1]]))
    return Column(merged.cells, np.concatenate([new[part.codes] for new, part in zip(new_codes, parts, strict=True)]))


def _rows_below(
    table: Table, line: int, header: Sequence[str], wanted: Collection[int]
) -> Iterator[tuple[int, int, list[str]]]:
    """Each row's line, its width, and its cells at least as far as they are wanted.

    Files that were joined end to end repeat their header, and their columns may come in another order.
    """
    names = set(header) - {""}
    titles = [header[position] for position in sorted(wanted) if header[position]][:2] or ["\0"]
    first_title = titles[0]
    last_title = titles[-1]
    separator = table.separator
    is_plain = separator != SPACES
    most_splits = max(wanted) + 1
    order = None
    for number, text in table.filled_lines(line):
        if is_plain and '"' not in text and first_title not in text and last_title not in text:
            yield number, text.count(separator) + 1, text.rstrip("\n").split(separator, most_splits)
            continue
        cells = table.split(text)
        if separator == SPACES and len(cells) > len(header):
            cells[len(header) - 1 :] = [" ".join(cells[len(header) - 1 :])]
        if (first_title in cells or last_title in cells) and 2 * len(names.intersection(cells)) > len(names):
            stripped = [cell.strip() for cell in cells]
            if added := set(stripped) - names - {""}:
                cause = f"a second header adds the columns {listed(sorted(added))}"
                raise table.fault(number, f"{cause}. Give the files that were joined here one by one.")
            order = [stripped.index(name) if name in stripped else len(cells) for name in header]
            is_plain = False
        else:
            cells = cells if order is None else [cell_at(cells, position) for position in order]
            yield number, len(cells), cells


def _read_rectangle(table: Table, line: int, header: Sequence[str], wanted: Collection[int]) -> Body | None:
    """As `_read_rows`, ten times as fast. None unless each line below the header is a plain row of its width."""
    import pyarrow as pa
    from pyarrow import csv

    if table.separator == SPACES:
        return None
    names = [str(position) for position in range(len(header))]
    used = [names[position] for position in {0, *wanted}]
    try:
        parsed = csv.read_csv(
            pa.BufferReader(arrow_buffer(table.data)),
            csv.ReadOptions(column_names=names, skip_rows=line),
            csv.ParseOptions(delimiter=table.separator, ignore_empty_lines=False),
            csv.ConvertOptions(
                include_columns=used, column_types=dict.fromkeys(used, pa.dictionary(pa.int32(), pa.string()))
            ),
        )
    except pa.ArrowInvalid:
        return None
    columns = {int(name): _from_arrow(parsed[name]) for name in used}
    has_comment = any(cell.startswith("#") for cell in columns[0].cells)
    has_header = any(header[position] and header[position] in columns[position].cells for position in columns)
    has_open_quote = any("\n" in cell for column in columns.values() for cell in column.cells)
    if has_comment or has_header or has_open_quote:
        return None
    return Body(columns, range(line + 1, line + 1 + len(parsed)))


def _from_arrow(column: pa.ChunkedArray) -> Column:
    import pyarrow as pa

    if pa.types.is_list(column.type) or pa.types.is_large_list(column.type):
        import pyarrow.compute as pc

        column = pc.binary_join(column.cast(pa.list_(pa.string())), " ")
    if pa.types.is_nested(column.type) or pa.types.is_null(column.type) or not len(column):
        return Column([""], np.zeros(len(column), np.int32)).without_unused()
    if not pa.types.is_dictionary(column.type):
        column = column.dictionary_encode()
    chunks = column.unify_dictionaries().chunks
    cells = chunks[0].dictionary.to_pylist()
    # `to_numpy` would import pandas.
    indices = [
        chunk.indices.cast(pa.int32()).fill_null(len(cells)) if chunk.null_count else chunk.indices for chunk in chunks
    ]
    codes = np.concatenate([np.from_dlpack(part) for part in indices], dtype=np.int32)
    return Column([*cells, None] if column.null_count else cells, codes).without_unused().parsed(text_of)
