"""Text tables as tools write them, and as people and spreadsheets save them again."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property, lru_cache
from io import BytesIO, TextIOWrapper
from itertools import islice
from pathlib import Path

import numpy as np

from hypertaxa.errors import InputError
from hypertaxa.readers.reading import UnknownFormatError

Row = tuple[int, list[str]]  # A line's number, and its cells.

SPACES = " "  # As a separator: any run of them.
HEAD_LINES = 100  # A header is looked for in this many lines.
ORGANISM_COLUMNS = (
    *("organism", "usergenome", "genome", "genomeid", "genomename", "organismid", "fasta", "mag", "magid"),
    *("bin", "binid", "binname", "assembly", "assemblyaccession", "sample", "sampleid"),
)
MISSING = frozenset({"", "-", "na", "n/a", "#n/a", "nan", "null", "<na>", "."})
_COMMENT = ("#", '"#', "```")
_has_mark = re.compile("[\t,; ]").search
_ARCHIVES = {
    b"PK\x03\x04": 'a zip archive or a workbook. Unpack it, or save the sheet as "CSV UTF-8"',
    b"\xd0\xcf\x11\xe0": 'a workbook. Save the sheet as "CSV UTF-8"',
    b"BZh9": "packed with bzip2. Unpack it, or use gzip",
    b"\xfd7zXZ": "packed with xz. Unpack it, or use gzip",
    b"\x28\xb5\x2f\xfd": "packed with zstd. Unpack it, or use gzip",
}


@lru_cache(maxsize=1024)
def column_key(cell: str) -> str:
    """A column's name without regard to case, spaces and punctuation: `#KEGG_ko ` is `keggko`."""
    return re.sub(r"[\W_]+", "", cell).casefold()


def find_column(keys: Sequence[str], names: Collection[str]) -> int | None:
    """The position of the first of `names` that is among a header's keys."""
    return next((keys.index(name) for name in names if name in keys), None)


def cell_at(cells: Sequence[str], column: int) -> str:
    """Tools and spreadsheets leave out a row's last cells when they are empty."""
    return cells[column].strip() if column < len(cells) else ""


def _regularity(lines: list[str], mark: str) -> tuple[int, int]:
    """How many lines have the mark equally often, and how often that is."""
    counts = Counter(line.count(mark) for line in lines if mark in line)
    return max(((lines, count) for count, lines in counts.items()), default=(0, 0))


class Table:
    def __init__(self, data: bytes, path: Path) -> None:
        for magic, advice in _ARCHIVES.items():
            if data.startswith(magic):
                raise UnknownFormatError(f"{path}: it is {advice}.")
        if data[257:262] == b"ustar":
            raise UnknownFormatError(f"{path}: it is a tar archive. Unpack it, and give the folder.")
        self.data = data
        self.path = path

    def fault(self, line: int, message: str) -> InputError:
        return InputError(f"{self.path}, line {line}: {message}")

    def lines(self) -> Iterator[tuple[int, str]]:
        try:
            yield from enumerate(TextIOWrapper(BytesIO(self.data), "utf-8-sig"), 1)
        except UnicodeDecodeError:
            line = len(re.split("[\udc80-\udcff]", self.data.decode(errors="surrogateescape"))[0].split("\n"))
            raise UnknownFormatError(
                f'{self.path}, line {line}: this is not UTF-8 text. From a spreadsheet, save it as "CSV UTF-8".'
            ) from None

    @cached_property
    def head_lines(self) -> list[tuple[int, str]]:
        """The first lines that are not blank: fewer, where they are as long as a matrix's."""
        lines = list(islice(((number, line) for number, line in self.lines() if line.strip()), HEAD_LINES))
        return lines[:20] if lines and all(len(line) > 2000 for _, line in lines[15:20]) else lines

    @cached_property
    def head(self) -> list[Row]:
        """The first rows that are not empty, with their cells stripped."""
        rows = ((number, [cell.strip() for cell in self.split(line)]) for number, line in self.head_lines)
        return [(number, cells) for number, cells in rows if any(cells)]

    @cached_property
    def separator(self) -> str:
        # KOALA's genes without a KO have no separator, and a genome can start with any number of them.
        marked = (line for _, line in self.lines() if _has_mark(line.strip()) and not line.startswith(_COMMENT))
        lines = list(islice(marked, len(self.head_lines))) or [line for _, line in self.head_lines]
        lines = [re.sub(r'"[^"]*"|; ?[a-z]__', "", line) for line in lines]  # Quoted text, and lineages.
        tabs, commas, semicolons = (sum(mark in line for line in lines) for mark in "\t,;")
        # Lists of ids are full of commas and semicolons, but a tab is seldom part of a cell.
        if tabs and 2 * tabs >= max(commas, semicolons):
            return "\t"
        if 2 * max(commas, semicolons) < sum(" " in line.strip() for line in lines):
            return SPACES
        return max(",;", key=lambda mark: _regularity(lines, mark))

    def split(self, line: str) -> list[str]:
        """One line's cells. A quote that does not close is text: tools write descriptions unescaped."""
        if '"' in line:
            try:
                return next(self._parse([line]))
            except csv.Error:
                pass
        return line.split() if self.separator == SPACES else line.rstrip("\n").split(self.separator)

    def rows(self, after: int = 0) -> Iterator[Row]:
        """The rows below a line, a line each, without comments and empty rows. Cells are not stripped."""
        return ((number, self.split(line)) for number, line in self.filled_lines(after))

    def filled_lines(self, after: int) -> Iterator[tuple[int, str]]:
        blank = f'{self.separator}" \t\n'
        for number, line in islice(self.lines(), after, None):
            if line.lstrip(blank) and not line.startswith(_COMMENT):
                yield number, line

    def plain_column(self, after: int, column: int) -> tuple[int, str] | None:
        """The width of the rows below a line, and their distinct cells in a column, a line each.

        This is ten times as fast as `rows`, and None unless the table is tab-separated with rows of one width.
        """
        characters = np.frombuffer(self.data, np.uint8)
        marks = np.flatnonzero(characters <= ord("\r"))
        tabs, breaks, returns = (marks[characters[marks] == ord(mark)] for mark in "\t\n\r")
        if self.separator != "\t" or not np.isin(returns + 1, breaks).all():
            return None
        starts, ends = np.append(0, breaks + 1)[after:], np.append(breaks, len(characters))[after:]
        is_row = ends - starts > 1
        is_row[is_row] = characters[starts[is_row]] != ord("#")
        starts, ends = starts[is_row], ends[is_row]
        first = tabs.searchsorted(starts)
        widths = tabs.searchsorted(ends) - first + 1
        if not len(widths) or widths.min() != widths.max() or not 0 < column < widths[0] - 1:
            return None
        spans = map(slice, (tabs[first + column - 1] + 1).tolist(), tabs[first + column].tolist())
        return int(widths[0]), b"\n".join(set(map(self.data.__getitem__, spans))).decode(errors="replace")

    def records(self) -> Iterator[Row]:
        """All rows of a table that people fill in, where a quoted cell may hold line breaks."""
        reader = self._parse(line for _, line in self.lines())
        first = 1
        try:
            for cells in reader:
                yield first, cells
                first = reader.line_num + 1
        except csv.Error as error:
            raise self.fault(first, f"a quotation mark is not closed, or text follows it ({error}).") from None

    def _parse(self, lines: Iterator[str] | list[str]) -> "csv.Reader":  # type: ignore[name-defined]
        if self.separator == SPACES:
            lines = (line.strip() for line in lines)
        return csv.reader(lines, delimiter=self.separator, strict=True, skipinitialspace=True)
