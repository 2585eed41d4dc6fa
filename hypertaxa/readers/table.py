"""Text tables as tools write them, and as people and spreadsheets save them again."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from io import BytesIO, TextIOWrapper
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from hypertaxa.errors import InputError
from hypertaxa.readers.reading import UnknownFormatError

Line = tuple[int, str]  # A line's number, and its text.
Row = tuple[int, list[str]]  # A line's number, and its cells.

SPACES = " "  # As a separator: any run of them.
HEAD_LINES = 100  # A header is looked for in this many lines.
_HEAD_LINES_OF_A_MATRIX = 20
_LINE_LENGTH_OF_A_MATRIX = 2000
_MOST_LINES_IN_A_CELL = 20
_COMMENT = ("#", '"#', "```")
_has_separator = re.compile("[\t,; ]").search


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
    """A file's text, seen as lines, rows or records. The separator is told from the first lines, unless given."""

    starts_with_header = False  # Certain only of a table that was not text.

    def __init__(self, data: bytes, path: Path, separator: str | None = None, sheet: str = "") -> None:
        self.data = data
        self.path = path
        self.sheet = sheet
        if separator:
            self.separator = separator

    def fault(self, line: int, message: str) -> InputError:
        place = f"sheet {self.sheet}, row" if self.sheet else "line"
        return InputError(f"{self.path}, {place} {line}: {message}")

    def unclear(self, question: str) -> InputError:
        return InputError(f"{self.path}: it is not clear how to read this table. {question}")

    def notes_on_joining(self, header_line: int) -> list[str]:
        """For a table that is read as one genome. Its parts may be that genome's, or each another's."""
        header = dict(self.head_lines).get(header_line, "").strip().encode()
        if not header or (count := self.data.count(b"\n" + header) + self.data.startswith(header)) < 2:
            return []
        return [
            f"its header stands {count} times, and all parts were read as one genome. If they are several, give a "
            "file for each, or --gene-separator."
        ]

    def lines(self) -> Iterator[Line]:
        try:
            yield from enumerate(TextIOWrapper(BytesIO(self.data), "utf-8-sig"), 1)
        except UnicodeDecodeError:
            valid_start = re.split("[\udc80-\udcff]", self.data.decode(errors="surrogateescape"))[0]
            line = valid_start.count("\n") + 1
            raise UnknownFormatError(
                f'{self.path}, line {line}: this is not UTF-8 text. From a spreadsheet, save it as "CSV UTF-8".'
            ) from None

    def _whole_lines(self) -> Iterator[Line]:
        """The lines, with those joined that a break within a quoted cell has parted."""
        return self._joined_lines() if self._has_odd_quotes else self.lines()

    @cached_property
    def _has_odd_quotes(self) -> bool:
        """Whether some line has an odd number of quotation marks."""
        return b'"' in self.data and b'"' in self._only('"').replace(b'""', b"")

    def may_be_wider(self, width: int) -> bool:
        """Whether some line has more separators than a row of this many cells needs."""
        return self.separator != SPACES and self.separator.encode() * width in self._only(self.separator)

    def _only(self, mark: str) -> bytes:
        """The text without anything but one character and the line breaks."""
        return self.data.translate(None, bytes(set(range(256)) - set(f"{mark}\r\n".encode())))

    def _joined_lines(self) -> Iterator[Line]:
        held: list[Line] = []
        for number, line in self.lines():
            if '"' in line and line.count('"') % 2:
                if held and self._is_one_row([*(text for _, text in held), line]):
                    yield held[0][0], "".join(text for _, text in held) + line
                    held = []
                else:
                    yield from held
                    held = [(number, line)]
            elif not held:
                yield number, line
            elif len(held) < _MOST_LINES_IN_A_CELL:
                held.append((number, line))
            else:
                yield from [*held, (number, line)]
                held = []
        yield from held

    def _is_one_row(self, lines: list[str]) -> bool:
        """False where the first and the last line are both whole rows, each with a stray quotation mark."""
        try:
            (cells,) = self._parse(lines)
        except (csv.Error, ValueError):
            return False
        return min(lines[0].count(self.separator), lines[-1].count(self.separator)) < len(cells) - 1

    @cached_property
    def head_lines(self) -> list[Line]:
        """The first lines that are not blank: fewer, where they are as long as a matrix's."""
        filled = (line for line in self._whole_lines() if line[1].strip())
        lines = list(islice(filled, _HEAD_LINES_OF_A_MATRIX))
        if all(len(text) > _LINE_LENGTH_OF_A_MATRIX for _, text in lines[-5:]):
            return lines
        return lines + list(islice(filled, HEAD_LINES - len(lines)))

    @cached_property
    def head(self) -> list[Row]:
        """The first rows that are not empty, with their cells stripped."""
        rows = ((number, [cell.strip() for cell in self.split(line)]) for number, line in self.head_lines)
        return [(number, cells) for number, cells in rows if any(cells)]

    @cached_property
    def separator(self) -> str:
        # KOALA's genes without a KO have no separator, and a genome can start with any number of them.
        marked = (line for _, line in self.lines() if _has_separator(line.strip()) and not line.startswith(_COMMENT))
        lines = list(islice(marked, HEAD_LINES)) or [line for _, line in islice(self.lines(), HEAD_LINES)]
        lines = [re.sub(r'"[^"]*"|; ?[a-z]__', "", line) for line in lines]  # Quoted text, and lineages.
        tabs, commas, semicolons = (sum(mark in line for line in lines) for mark in "\t,;")
        # Lists of ids are full of commas and semicolons, but a tab is seldom part of a cell.
        if tabs and 2 * tabs >= max(commas, semicolons):
            return "\t"
        if 2 * max(commas, semicolons) < sum(" " in line.strip() for line in lines):
            return SPACES
        if all(re.search(r"(^|,)(Bacteria|Archaea|Eukaryota|cellular organisms);", line) for line in lines):
            return ","  # The semicolons are those of lineages without prefixes.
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
        """The rows below a line, without comments and empty rows. Cells are not stripped."""
        return ((number, self.split(line)) for number, line in self.filled_lines(after))

    def filled_lines(self, after: int) -> Iterator[Line]:
        blank = f'{self.separator}" \t\n'
        for number, line in self._whole_lines():
            if number > after and line.lstrip(blank) and not line.startswith(_COMMENT):
                yield number, line

    def plain_column(self, after: int, column: int) -> tuple[int, str] | None:
        """The width of the rows below a line, and their cells in a column, a line each.

        This is ten times as fast as `rows`, and None unless the table is tab-separated with rows of one width.
        """
        characters = np.frombuffer(self.data, np.uint8)
        marks = np.flatnonzero(characters <= ord("\r"))
        tabs, breaks, returns = (marks[characters[marks] == ord(mark)] for mark in "\t\n\r")
        if self.separator != "\t" or not np.isin(returns + 1, breaks).all():
            return None
        starts = np.append(0, breaks + 1)[after:]
        ends = np.append(breaks, len(characters))[after:]
        is_row = ends - starts > 1
        is_row[is_row] = characters[starts[is_row]] != ord("#")
        first = tabs.searchsorted(starts[is_row])
        widths = tabs.searchsorted(ends[is_row]) - first + 1
        if not len(widths) or widths.min() != widths.max() or not 0 < column < widths[0] - 1:
            return None
        spans = map(slice, (tabs[first + column - 1] + 1).tolist(), tabs[first + column].tolist())
        return int(widths[0]), b"\n".join(map(self.data.__getitem__, spans)).decode(errors="replace")

    def records(self) -> Iterator[Row]:
        """All rows of a table that people fill in, comments included. A quotation mark must close."""
        reader = self._parse(line for _, line in self.lines())
        first = 1
        try:
            for cells in reader:
                yield first, cells
                first = reader.line_num + 1
        except csv.Error as error:
            raise self.fault(first, f"a quotation mark is not closed, or text follows it ({error}).") from None

    def _parse(self, lines: Iterable[str]) -> Any:
        if self.separator == SPACES:
            lines = (line.strip() for line in lines)
        return csv.reader(lines, delimiter=self.separator, strict=True, skipinitialspace=True)
