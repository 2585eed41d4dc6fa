"""What a cell of a KO table may hold: KOs, ids of other databases, and counts."""

import re
from collections.abc import Iterator

from hypertaxa.errors import InputError
from hypertaxa.readers.table import Row, Table
from hypertaxa.spreadsheet import MISSING

_KO = r"(?:ko[:._])?k\d{5}"  # R writes `ko:K00001` as `ko.K00001`.
_NUMBERS = re.compile(r"[Kk](?<![A-Za-z0-9].)(\d{5})(?!\d)")  # With the letter first, the search is quick.
_ONLY_KOS = re.compile(rf"\s*{_KO}(?:[\s,;/|!+]+{_KO})*[\s,;.]*(?:\(\d+\))?\s*", re.IGNORECASE)
_LEADING_KO = re.compile(rf"{_KO}(?![\w.-]*\w)", re.IGNORECASE)
_NUMBER = re.compile(r"\s*\+?(\d++(?:[.,'\s]\d{3}(?!\d))*(?:[.,]\d*+)?|[.,]\d++)(?:e[-+]?\d+)?\s*", re.IGNORECASE)
ABSENT = frozenset({"false", "no", "absent", "missing", "not found", "not detected"})
_WORDS = dict.fromkeys(("true", "yes", "y", "present", "found", "detected", "+", "x", "*", "✓", "✔"), True)
_WORDS |= dict.fromkeys(("n", *ABSENT, *MISSING), False)
_BROKEN_KO = re.compile(r"(ko:)?k\d{1,7}(,.*)?|#[a-z/0]+[!?]", re.IGNORECASE)  # A slip, or a spreadsheet's error.
_OTHER_ID = re.compile(r"\S*\d\S*|(UNMAPPED|UNGROUPED|UNINTEGRATED|UNASSIGNED)(\|.*)?", re.IGNORECASE)


def rows_with_kos(table: Table) -> Iterator[Row]:
    """The rows in which some cell starts with a KO, with their cells stripped."""
    for number, line in table.filled_lines(0):
        if _NUMBERS.search(line):
            cells = [cell.strip() for cell in table.split(line)]
            if any(map(starts_with_ko, cells)):
                yield number, cells


def not_a_ko(table: Table, line: int, text: str) -> InputError:
    return table.fault(line, f"{text[:40]!r} is not a KO such as K00001. Mend or remove the row.")


def is_broken_ko(cell: str) -> bool:
    return _BROKEN_KO.fullmatch(cell) is not None and not starts_with_ko(cell)


def is_other_id(cell: str) -> bool:
    """True of `COG0837`, `GH13` and HUMAnN's `UNGROUPED`."""
    return _OTHER_ID.fullmatch(cell) is not None and not is_broken_ko(cell)


def is_blank(cell: str) -> bool:
    return cell.strip().lower() in MISSING or cell.strip() in ("None", "--", "---")


def kos_in(cell: str) -> list[int]:
    return list(map(int, _NUMBERS.findall(cell)))


def named_kos(cell: str) -> list[int]:
    """Each KO of a list, but only the first of `K00001: like K00002`, as a definition may mention another."""
    return kos_in(cell) if is_ko(cell) else kos_in(cell)[:1]


def is_ko(cell: str) -> bool:
    """Whether a cell has one or more KOs, and nothing else."""
    return _ONLY_KOS.fullmatch(cell) is not None


def starts_with_ko(cell: str) -> bool:
    """True of `K00001: alcohol dehydrogenase`, and not of the locus tag `K12345_0001`."""
    return _LEADING_KO.match(cell) is not None


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def presence(cell: str) -> bool | None:
    """Whether a count is above zero, which is so under any decimal mark. None for what is no count."""
    if number := _NUMBER.fullmatch(cell):
        return any(digit.isdecimal() and int(digit) for digit in number[1])
    return _WORDS.get(cell.strip().lower())
