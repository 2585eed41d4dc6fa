"""Tables that are not text: workbooks, Parquet and DataFrames. Each is shown to the readers as a `Table`."""

from __future__ import annotations

import csv
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO, StringIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hypertaxa.errors import InputError
from hypertaxa.readers.files import check_expansion
from hypertaxa.readers.headers import ORGANISM_COLUMNS
from hypertaxa.readers.table import Line, Table
from hypertaxa.spreadsheet import column_key

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

FRAME = Path("DataFrame")  # Stands for the file of a table that has none.
MAX_ROWS = 250_000_000
_ROWS_AT_ONCE = 500
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}


class ArrowTable(Table):
    """Columns are taken from `arrow` as they are. Lines are written only as far as a reader looks."""

    starts_with_header = True

    def __init__(self, arrow: pa.Table, path: Path) -> None:
        super().__init__(b"", path, "\t")
        # pandas stores an index without a name last. It holds either the genomes or mere row numbers.
        if (index := arrow.schema.get_field_index("__index_level_0__")) >= 0:
            labels = arrow.column(index)
            arrow = arrow.remove_column(index)
            if not any(column_key(name) in ORGANISM_COLUMNS for name in arrow.column_names):
                arrow = arrow.add_column(0, "", labels)
        self.arrow = arrow

    def fault(self, line: int, message: str) -> InputError:
        return InputError(f"{self.path}, {f'row {line - 1}' if line > 1 else 'header'}: {message}")

    def lines(self) -> Iterator[Line]:
        yield 1, _line_of(self.arrow.column_names)
        for start in range(0, len(self.arrow), _ROWS_AT_ONCE):
            columns = [_texts(column) for column in self.arrow.slice(start, _ROWS_AT_ONCE).columns]
            yield from enumerate(map(_line_of, zip(*columns, strict=True)), start + 2)


def tables_in(data: bytes, path: Path) -> list[Table]:
    """A Parquet file's table, or a workbook's sheets that are not empty. None in a file of another kind."""
    if data.startswith(b"PAR1"):
        return [_parquet_table(data, path)]
    return _sheets(data, path) if _is_workbook(data, path) else []


def frame_table(frame: pd.DataFrame) -> ArrowTable:
    import pandas as pd
    import pyarrow as pa

    if not isinstance(frame, pd.DataFrame | pd.Series):
        raise InputError(f"A {type(frame).__name__} cannot be read. Give a path or a DataFrame.")
    frame = pd.DataFrame(frame).rename(columns=str)
    try:
        return ArrowTable(pa.Table.from_pandas(frame, preserve_index=_has_labels(frame)), FRAME)
    except (pa.ArrowInvalid, pa.ArrowTypeError):  # A column mixes numbers and text.
        return frame_table(frame.astype(object).where(frame.notna(), None).map(text_of))
    except ValueError as error:
        raise InputError(f"The DataFrame cannot be read ({error}).") from None


def _has_labels(frame: pd.DataFrame) -> bool:
    index = frame.index
    return type(index).__name__ != "RangeIndex" and not any(name in frame for name in index.names if name)


def arrow_buffer(data: bytes) -> pa.Buffer:
    """A copy that Arrow owns. If one of its threads is the last to let go of Python's bytes, the exit aborts."""
    import pyarrow as pa

    buffer = pa.allocate_buffer(len(data))
    memoryview(buffer).cast("B")[:] = data
    return buffer


def text_of(value: Any) -> str:
    """A typed cell as a person would write it."""
    if isinstance(value, str):
        return value
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, list | tuple | set | frozenset):
        return " ".join(map(text_of, value))
    return "" if value is None else str(value).removesuffix(" 00:00:00")


def _texts(column: pa.ChunkedArray) -> list[str]:
    values = column.to_pylist()
    if str(column.type).startswith(("list", "large_list", "struct", "map")):
        return list(map(text_of, values))
    texts = {value: text_of(value) for value in set(values)}
    return list(map(texts.__getitem__, values))


def _line_of(cells: Any) -> str:
    line = "\t".join(cells)
    if line.count("\t") >= len(cells) or re.search('["\n\r]', line):
        quoted = StringIO()
        csv.writer(quoted, "excel-tab").writerow(" ".join(cell.split()) for cell in cells)
        line = quoted.getvalue().rstrip("\r\n")
    return line + "\n"


def _parquet_table(data: bytes, path: Path) -> ArrowTable:
    import pyarrow as pa
    import pyarrow.parquet as pq

    buffer = arrow_buffer(data)
    try:
        file = pq.ParquetFile(pa.BufferReader(buffer))
        if file.metadata.num_rows > MAX_ROWS:
            raise InputError(f"{path}: it has more rows than the limit of {MAX_ROWS:,}. Study fewer organisms.")
        flat = [field.name for field in file.schema_arrow if not pa.types.is_nested(field.type)]
        return ArrowTable(pq.ParquetFile(pa.BufferReader(buffer), read_dictionary=flat).read(), path)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path}: this Parquet file cannot be read ({error}). Write it again.") from None


def _is_workbook(data: bytes, path: Path) -> bool:
    if data.startswith(b"PK"):
        with suppress(zipfile.BadZipFile), zipfile.ZipFile(BytesIO(data)) as archive:
            if _WORKBOOK_PARTS.intersection(archive.namelist()):
                check_expansion(len(data), sum(part.file_size for part in archive.infolist()), path)
                return True
    return data.startswith(b"\xd0\xcf\x11\xe0")


def _sheets(data: bytes, path: Path) -> list[Table]:
    from python_calamine import CalamineError, CalamineWorkbook

    tables = []
    try:
        workbook = CalamineWorkbook.from_filelike(BytesIO(data))
        for name in workbook.sheet_names:
            rows = workbook.get_sheet_by_name(name, load_merged_cells=False).to_python()
            text = "".join(_line_of(list(map(text_of, row))) for row in rows)
            if text.strip():
                tables.append(Table(text.encode(), path, "\t", sheet=name))
    except CalamineError as error:
        raise InputError(f"{path}: this workbook cannot be read ({error}). Save it again, as .xlsx.") from None
    return tables or [Table(b"", path)]
