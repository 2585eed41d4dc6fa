"""Facts about genomes: columns of numbers or of categories, among them completeness and contamination."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

from hypertaxa.errors import InputError, listed
from hypertaxa.readers.files import tidy
from hypertaxa.readers.headers import chosen, words_of
from hypertaxa.readers.options import Choice, ReadOptions
from hypertaxa.readers.reading import NAMES_IN_A_NOTE
from hypertaxa.readers.sheets import Sheet
from hypertaxa.readers.table import find_column
from hypertaxa.spreadsheet import MISSING, column_key

_KEY_FORMS = ("{}", "checkm2{}", "checkm{}", "{}general", "{}percent", "percent{}", "{}pct", "{}score", "estimated{}")
# The keys of their columns in the tables of CheckM, CheckM2, dRep, GTDB and anvi'o. The earliest counts.
QUALITY = {
    name: (*(form.format(name) for form in _KEY_FORMS), anvio_key)
    for name, anvio_key in (("completeness", "percentcompletion"), ("contamination", "percentredundancy"))
}
_UNKNOWN = MISSING | {"unknown", "not collected", "not applicable", "missing", "#value!", "#div/0!", "#ref!"}
_NO_NUMBER = _UNKNOWN | {"none", "nd", "n.d."}
ID_WORDS = frozenset({"id", "taxid", "sample", "cluster", "group", "batch", "site", "station", "plot", "replicate"})


def _each_line(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?:(?:{pattern})?\n)*+")


# Python's float() takes too much: `136_1` and `007` are ids.
_PLAIN_NUMBERS = _each_line(r"[-+]?+(?:(?:0|[1-9]\d*+)(?:\.\d*+)?+|\.\d++)(?:[eE][-+]?\d++)?+")
_SPACE_IN_THOUSANDS = re.compile(r"(?<=\d)[ \xa0\u202f'’](?=\d{3}\b)")
_GROUPED_NUMBERS = _each_line(r"-?[1-9]\d{0,2}(?:,\d{3})*+(?:\.\d++)?|0(?:\.\d++)?")


def as_numbers(cells: Sequence[str], *, comma_is_decimal: bool = False) -> list[float] | None:
    """The cells as numbers, with NaN for a gap. None unless there is a number, and nothing but numbers and gaps.

    Where each comma stands before three digits, it could be of either kind, and the cells are no numbers.
    """
    text = "\n".join(cells) + "\n"
    if not _PLAIN_NUMBERS.fullmatch(text):
        text = "".join("\n" if cell.lower() in _NO_NUMBER else cell.removesuffix("%").rstrip() + "\n" for cell in cells)
        text = _SPACE_IN_THOUSANDS.sub("", text).replace("−", "-")
        if re.search(r"\.\d{3},", text):
            text = text.replace(".", "").replace(",", ".")
        elif comma_is_decimal or not _GROUPED_NUMBERS.fullmatch(text):
            text = text.replace(",", ".")
        elif re.search(r",\d{3}[,.]", text):
            text = text.replace(",", "")
        if not _PLAIN_NUMBERS.fullmatch(text):
            return None
    numbers = [float(cell or "nan") for cell in text.split("\n")[:-1]]
    return numbers if len(numbers) == len(cells) and text.strip() else None


def typed(name: str, cells: Sequence[str]) -> list[Any]:
    """A column as floats, or else as text with None for a gap. Whole numbers under a name such as `sample` are text."""
    numbers = as_numbers(cells)
    is_id = ID_WORDS.intersection(words_of(name)[-1:]) and not any("." in cell for cell in cells)
    if numbers and not is_id:
        return numbers
    texts = {cell: None if cell.lower() in _UNKNOWN else tidy(cell) for cell in set(cells)}
    return list(map(texts.__getitem__, cells))


def stray_text(values: Sequence[str | None]) -> str | None:
    """In a column that is mostly numbers, a cell that keeps it from being read as numbers."""
    filled = list(filter(None, values))
    texts = [value for value in filled if not _PLAIN_NUMBERS.fullmatch(f"{value}\n")]
    return texts[0] if 0 < 2 * len(texts) < len(filled) else None


def quality_in(sheet: Sheet, choices: Sequence[Choice]) -> tuple[dict[int, tuple[str, list[str]]], list[str]]:
    """By position, the name and the percentages of a table's completeness and contamination; and notes."""
    found = {}
    notes = []
    has_fractions = False
    for name, keys in QUALITY.items():
        position = next(iter(chosen(name, choices, sheet.header)), find_column(sheet.keys, keys))
        if position is None:
            continue
        cells = sheet.columns[position]
        numbers = _percentages(sheet, name, cells)
        is_marked = "%" in sheet.header[position] or any("%" in cell for cell in cells)
        # Contamination is often below 1%, so it is a fraction only beside a completeness that is one.
        could_be_fractions = not is_marked and not any(number > 1 for number in numbers) and any(n > 0 for n in numbers)
        has_fractions = could_be_fractions and (name == "completeness" or has_fractions)
        if has_fractions:
            numbers = [round(100 * number, 10) for number in numbers]
            notes.append(
                f"{sheet.table.path.name}: {sheet.header[position]} is at most 1, so it was read as fractions."
            )
        found[position] = (name, ["" if math.isnan(number) else repr(number) for number in numbers])
    return found, notes


def _percentages(sheet: Sheet, name: str, cells: Sequence[str]) -> list[float]:
    numbers = []
    highest = 100 if name == "completeness" else math.inf
    for line, cell in zip(sheet.lines, cells, strict=True):
        (number,) = as_numbers([cell], comma_is_decimal=True) or [math.nan]
        if not (0 <= number <= highest or cell.lower() in _NO_NUMBER):
            remedy = f"Mend it, or pass over the column with --column ignore={column_key(name)}"
            raise sheet.table.fault(line, f"{cell[:40]!r} is no {name}, which is a percentage or a fraction. {remedy}.")
        numbers.append(number)
    return numbers


def poor_genomes(
    organisms: Sequence[str], metadata: Mapping[str, Sequence[Any]], options: ReadOptions
) -> tuple[set[str], list[str]]:
    """Those that fail `--min-completeness` or `--max-contamination`, and notes. An unknown value passes."""
    poor: set[str] = set()
    notes = []
    for name, option, bound, side in (
        ("completeness", "--min-completeness", options.min_completeness, "below"),
        ("contamination", "--max-contamination", options.max_contamination, "above"),
    ):
        if bound is None:
            continue
        if name not in metadata:
            raise InputError(
                f"{option} needs each genome's {name}. Give CheckM's table with --metadata, and if its column has "
                f"another name, --column {name}=NAME."
            )
        values = dict(zip(organisms, metadata[name], strict=True))
        failed = [id for id, value in values.items() if (value < bound if side == "below" else value > bound)]
        if failed:
            notes.append(f"Left out, as their {name} is {side} {bound:g}%: {listed(failed, NAMES_IN_A_NOTE)}.")
        if unknown := [id for id, value in values.items() if math.isnan(value)]:
            notes.append(f"Kept, though their {name} is not known: {listed(unknown)}.")
        poor.update(failed)
    if poor and len(poor) == len(organisms):
        raise InputError("No genome passes --min-completeness and --max-contamination. Loosen them.")
    return poor, notes
