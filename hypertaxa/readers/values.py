"""What a cell of a KO table may hold: KOs and counts."""

import re

from hypertaxa.readers.table import MISSING

KO_COLUMNS = (
    *("keggko", "keggkos", "koid", "keggid", "idko", "ko", "kos", "konumber", "knumber", "kofamid", "keggorthology"),
    *("keggortholog", "kegg", "enzyme"),
)

_KO = r"(?:ko[:._])?k\d{5}"  # R writes `ko:K00001` as `ko.K00001`.
_NUMBERS = re.compile(r"(?<![a-z0-9])k(\d{5})(?!\d)", re.IGNORECASE)
_ONLY_KOS = re.compile(rf"\s*{_KO}(?:[\s,;/|!+]+{_KO})*[\s,;.]*(?:\(\d+\))?\s*", re.IGNORECASE)
_LEADING_KO = re.compile(rf"{_KO}(?![\w.-]*\w)", re.IGNORECASE)
_NUMBER = re.compile(r"\s*\+?(\d++(?:[.,'\s]\d{3}(?!\d))*(?:[.,]\d*+)?|[.,]\d++)(?:e[-+]?\d+)?\s*", re.IGNORECASE)
_WORDS = {"true": True, "yes": True, "+": True, "x": True, "false": False, "no": False} | dict.fromkeys(MISSING, False)


def kos_in(cell: str) -> list[int]:
    return [int(number) for number in _NUMBERS.findall(cell)]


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
