"""The levels in a table: columns of ranks, lineage strings, and other columns of classes."""

import re
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from hypertaxa.errors import InputError, listed
from hypertaxa.lineages import RANKS, class_of, in_order, is_lineage, is_rank, level_name, parse_lineage
from hypertaxa.readers.files import tidy
from hypertaxa.readers.headers import LINEAGE_COLUMNS, chosen, option_for, title_of, words_of
from hypertaxa.readers.metadata import ID_WORDS, as_numbers
from hypertaxa.readers.options import Choice
from hypertaxa.readers.sheets import Sheet
from hypertaxa.spreadsheet import column_key

Classes = dict[str, dict[str, str]]  # By level, and then by organism.

_CELLS_LOOKED_AT = 1000
_FEW_ROWS = 20  # Up to so many, a column may have another class in each row.
_MONTH = r"(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*\.?"
_DATE = re.compile(rf"\d{{1,4}}([-/.])\w{{1,3}}\1\d{{2,4}}([ T].*)?|\d{{4}}-\d\d|(\d\d?[- ])?{_MONTH}[- ][\d, ]+")
_MEASUREMENT = re.compile(r"[<>~≤≥]? ?[-−]?\d[\d.,]*( [^\d\s]{1,5})?")  # Such as `<0.1` and `5 m`.
_REMARK_WORDS = frozenset(
    {"note", "notes", "comment", "comments", "remark", "remarks", "description", "date", "marker", "used"}
)
_LABEL_WORDS = ID_WORDS | {"clade", "type", "label", "level", "lineage", "phylogroup", "st", "serotype", "treatment"}


class Ranks(NamedTuple):
    cells: dict[str, Sequence[str]]  # By rank: a cell for each row.
    columns: list[int]  # Where they came from.
    notes: Sequence[str] = ()


def ranks_in(sheet: Sheet, choices: Sequence[Choice]) -> Ranks:
    """A table's ranks: from lineages with prefixes, or else from columns named so, or else from other lineages."""
    if given := chosen("lineage", choices, sheet.header):
        return _split_lineages(sheet, given[0])
    levels = {level_name(name): at for at, name in enumerate(sheet.header) if at != sheet.id_column}
    # An `order` or a `class` of numbers is no rank.
    rank_columns = {
        level: at
        for level, at in levels.items()
        if is_rank(level) and not (level in RANKS and as_numbers(sheet.columns[at]))
    }
    if set(rank_columns) == {"strain"}:  # Alone, it is a name among other facts.
        rank_columns = {}
    samples = [list(islice(filter(None, cells), _CELLS_LOOKED_AT)) for cells in sheet.columns]
    named = [sheet.keys.index(name) for name in LINEAGE_COLUMNS if name in sheet.keys]
    prefixed = [position for position, cells in enumerate(samples) if any(map(is_lineage, cells))]
    if named_and_prefixed := [position for position in named if position in prefixed]:
        return _split_lineages(sheet, named_and_prefixed[0])
    if rank_columns:
        return Ranks({level: sheet.columns[at] for level, at in rank_columns.items()}, [*rank_columns.values()])
    if len(prefixed) > 1:
        titles = listed(title_of(sheet.header, position) for position in prefixed)
        option = option_for("lineage", sheet.header, prefixed[0])
        raise InputError(f"{sheet.table.path}: several columns hold lineages ({titles}). Choose one, as with {option}.")
    unnamed = [position for position, name in enumerate(sheet.header) if not name]
    plain = [position for position in named + unnamed if any(";" in cell for cell in samples[position])]
    return _split_lineages(sheet, (prefixed + plain)[0]) if prefixed or plain else Ranks({}, [])


def _split_lineages(sheet: Sheet, position: int) -> Ranks:
    cells = sheet.columns[position]
    parsed = {cell: parse_lineage(tidy(cell)) for cell in set(cells)}
    ranks = in_order(list({rank for lineage, _ in parsed.values() for rank in lineage}))
    columns: dict[str, Sequence[str]] = {rank: [parsed[cell][0].get(rank) or "" for cell in cells] for rank in ranks}
    uncertain = [id for id, cell in zip(sheet.organisms, cells, strict=True) if id and not parsed[cell][1]]
    note = (
        f"These lineages have no rank prefixes and do not fit the seven ranks, so only the names whose ending tells "
        f"their rank were used: {listed(uncertain)}. Give a column for each rank, or lineages such as d__Bacteria;p__…"
    )
    return Ranks(columns, [position], [note] if uncertain else [])


def holds_classes(name: str, cells: Sequence[str]) -> bool:
    """Whether a column could be a level. Ids, remarks, measurements and dates are none."""
    filled = [cell for cell in cells if cell and class_of(cell, name)]
    distinct = set(filled)
    words = {column_key(name), *words_of(name)}
    if words & _REMARK_WORDS or all(map(_DATE.fullmatch, distinct)):
        return False
    if as_numbers(filled) or all(map(_MEASUREMENT.fullmatch, distinct)):
        # Whole numbers that repeat are labels, but only under a name such as `cluster`.
        most_classes = len(filled) - 1 if len(filled) <= _FEW_ROWS else len(filled) // 2
        return all(map(str.isdecimal, distinct)) and 1 < len(distinct) <= most_classes and bool(words & _LABEL_WORDS)
    return len(filled) <= _FEW_ROWS or len(distinct) < len(filled)


def add_level(classes: Classes, sheet: Sheet, level: str, cells: Sequence[str]) -> None:
    """Add one column's classes to those that are known."""
    if level.casefold() == "all":
        raise InputError(f"{sheet.table.path}: a level may not be called all, which stands for every organism.")
    level = next((other for other in classes if other.casefold() == level.casefold()), level)
    known = classes.setdefault(level, {})
    parsed = {cell: class_of(tidy(cell), level) for cell in set(cells)}
    for line, organism, cell in zip(sheet.lines, sheet.organisms, cells, strict=True):
        if organism and (found := parsed[cell]) and known.setdefault(organism, found) != found:
            cause = f"{organism} is in {found} at level {level}, but was in {known[organism]} before"
            raise sheet.table.fault(line, f"{cause}. Keep one of the two.")


def chosen_levels(classes: Classes, wanted: Sequence[str] | None, available: Sequence[str]) -> Classes:
    """The wanted levels in the order asked for, or all that have a class, coarsest first."""
    if wanted is None:
        return {level: classes[level] for level in in_order(list(classes)) if classes[level]}
    levels = {column_key(level): level for level in classes}
    keys = [column_key(level_name(level)) for level in wanted]
    if unknown := [level for level, key in zip(wanted, keys, strict=True) if key not in levels]:
        there = f"There are {listed(dict.fromkeys(available), 30)}." if available else "Give one with --taxonomy."
        raise InputError(f"The taxonomy has no column {listed(unknown)}, which --levels asks for. {there}")
    return {levels[key]: classes[levels[key]] for key in keys}
