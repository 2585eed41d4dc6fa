"""Long tables: a row per organism and hyperedge. Arrow's dictionaries leave only the distinct cells to Python."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from hypertaxa.errors import InputError, listed
from hypertaxa.readers.files import tidy
from hypertaxa.readers.reading import Reading, UnknownFormatError
from hypertaxa.readers.rules import rule_of
from hypertaxa.readers.table import ORGANISM_COLUMNS, SPACES, Table, cell_at, column_key, find_column

if TYPE_CHECKING:
    import pyarrow as pa

MAX_ROWS = 250_000_000
_HYPEREDGE_COLUMNS = ("hyperedge", "hyperedges")
_KEGG_ID = re.compile(r"(cpd|gl|dr):([CGD]\d{5})\b", re.IGNORECASE)
_KEGG_LIST = re.compile(rf"\W*+(?:{_KEGG_ID.pattern}\W*+)++", re.IGNORECASE)
_NEEDS = "A long table needs the columns organism and hyperedge."


def read_parquet(data: bytes, path: Path) -> Reading:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(pa.BufferReader(data))
        header = file.schema_arrow.names
        if header == ["genome", "ko"]:
            table = pq.ParquetFile(pa.BufferReader(data), read_dictionary=header).read()
            genomes, rows = _encode(table["genome"], tidy)
            kos, positions = _encode(table["ko"], str)
            numbers = np.array([int(ko[1:]) for ko in kos], np.int32)
            return Reading(path, "ko-table", genomes, rows, numbers[positions])
        if (columns := _columns(header)) is None:
            raise UnknownFormatError(f"{path}: its columns are {listed(header)}. {_NEEDS}")
        if file.metadata.num_rows > MAX_ROWS:
            raise InputError(f"{path}: it has more rows than the limit of {MAX_ROWS:,}. Study fewer organisms.")
        names = [header[column] for column in columns]
        flat = [name for name in names if not pa.types.is_nested(file.schema_arrow.field(name).type)]
        table = pq.ParquetFile(pa.BufferReader(data), read_dictionary=flat).read(names)
        reading, gap = _reading(path, *(table[name] for name in names))
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path}: this Parquet file cannot be read ({error}). Write it again.") from None
    if gap is not None:
        raise InputError(f"{path}, row {gap + 1}: the organism or the hyperedge is missing. Mend or remove the row.")
    return reading


def read_long_table(table: Table) -> Reading | None:
    for line, text in table.head_lines:
        if "hyperedge" in text.lower() and (columns := _columns(header := list(map(str.strip, table.split(text))))):
            return (_read_ragged_rows if table.separator == SPACES else _read_rows)(table, line, header, columns)
    return None


def _columns(header: list[str]) -> tuple[int, int] | None:
    keys = [column_key(cell) for cell in header]
    organism, hyperedge = find_column(keys, ORGANISM_COLUMNS), find_column(keys, _HYPEREDGE_COLUMNS)
    return None if organism is None or hyperedge is None else (organism, hyperedge)


def _read_rows(table: Table, line: int, header: list[str], columns: tuple[int, int]) -> Reading:
    import pyarrow as pa
    from pyarrow import csv

    def skip_or_stop(row: Any) -> str:
        return "error" if row.text.strip(f'{table.separator}" \t') and not row.text.startswith("#") else "skip"

    names = [str(column) for column in range(len(header))]
    used = [names[column] for column in columns]
    try:
        parsed = csv.read_csv(
            pa.BufferReader(table.data),
            csv.ReadOptions(column_names=names, skip_rows=line),
            csv.ParseOptions(
                delimiter=table.separator, newlines_in_values=b'"' in table.data, invalid_row_handler=skip_or_stop
            ),
            csv.ConvertOptions(
                include_columns=used, column_types=dict.fromkeys(used, pa.dictionary(pa.int32(), pa.string()))
            ),
        )
        reading, gap = _reading(table.path, parsed[used[0]], parsed[used[1]], header=header[columns[1]])
        if gap is None:
            return reading
    except pa.ArrowInvalid:
        pass
    return _read_ragged_rows(table, line, header, columns)


def _read_ragged_rows(table: Table, line: int, header: list[str], columns: tuple[int, int]) -> Reading:
    """Arrow takes rectangles only, and tells no line numbers."""
    genomes: dict[str, set[tuple[str, ...]]] = {}
    for number, cells in table.rows(line):
        if table.separator == SPACES and columns[1] == len(header) - 1:
            cells[columns[1] :] = [" ".join(cells[columns[1] :])]
        organism, hyperedge = (cell_at(cells, column) for column in columns)
        if any(cell.strip() for cell in cells[len(header) :]):
            raise table.fault(number, "this row has more cells than the header. Separate compounds by spaces.")
        if not organism or not _compounds(hyperedge):
            raise table.fault(number, "the organism or the hyperedge is missing. Mend or remove the row.")
        if hyperedge != header[columns[1]]:
            genomes.setdefault(tidy(organism), set()).add(_compounds(hyperedge))
    return _checked(Reading.of_hyperedges(table.path, "long-table", genomes))


def _reading(
    path: Path, organisms: pa.ChunkedArray, hyperedges: pa.ChunkedArray, header: str | None = None
) -> tuple[Reading, int | None]:
    """The reading, and the first row that has only one of its two cells."""
    names, rows = _encode(organisms, tidy)
    vocabulary, columns = _encode(hyperedges, lambda cell: () if cell == header else _compounds(cell))
    reading = Reading(path, "long-table", names, rows, columns, vocabulary)
    if len(rows) and min(rows.min(), columns.min()) < 0:
        if (gaps := (rows < 0) != (columns < 0)).any():
            return reading, int(gaps.argmax())
        reading.rows, reading.columns = rows[rows >= 0], columns[rows >= 0]
    return _checked(reading), None


def _checked(reading: Reading) -> Reading:
    if not len(reading.rows):
        raise InputError(f"{reading.path}: the table has no rows. It needs one for each organism and hyperedge.")
    hyperedges = reading.hyperedges or []
    joined = [edge[0] for edge in hyperedges if len(edge) == 1 and re.search("[,;|]", edge[0])]
    if 2 * len(joined) > len(hyperedges):
        raise InputError(f"{reading.path}: {joined[0]!r} would be one compound. Separate compounds by spaces.")
    reading.rule = rule_of(hyperedges)
    return reading


def _encode(column: pa.ChunkedArray, parse: Any) -> tuple[list[Any], NDArray[np.int32]]:
    """The distinct parsed cells, and each row's position among them, or -1 for an empty cell."""
    import pyarrow as pa

    seen: dict[Any, int] = {}
    known: dict[Any, int] = {None: -1}
    parts = [np.empty(0, np.int32)]
    for chunk in column.chunks:
        if pa.types.is_list(chunk.type) or pa.types.is_large_list(chunk.type):
            import pyarrow.compute as pc

            chunk = pc.binary_join(chunk.cast(pa.list_(pa.string())), " ")
        if not pa.types.is_dictionary(chunk.type):
            chunk = chunk.dictionary_encode()
        cells = chunk.dictionary.to_pylist()
        indices = chunk.indices.fill_null(len(cells)) if chunk.null_count else chunk.indices
        indices = np.asarray(np.from_dlpack(indices), np.intp)  # `to_numpy` would import pandas.
        # A categorical column keeps the categories that no row has any more.
        positions = np.full(len(cells) + 1, -1, np.int32)
        for index in np.flatnonzero(np.bincount(indices, minlength=len(cells))[: len(cells)]).tolist():
            if (cell := cells[index]) not in known:
                value = parse(cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell))
                known[cell] = seen.setdefault(value, len(seen)) if value else -1
            positions[index] = known[cell]
        parts.append(positions[indices])
    return list(seen), np.concatenate(parts)


def _compounds(cell: str) -> tuple[str, ...]:
    """Spaces separate compounds. KEGG's ids hold no punctuation, so any will do between them."""
    if _KEGG_LIST.fullmatch(cell):
        return tuple(sorted({f"{kind.lower()}:{id.upper()}" for kind, id in _KEGG_ID.findall(cell)}))
    return tuple(sorted({token.rstrip(",;") for token in tidy(cell).split()} - {""}))
