"""Sorting the columns of `--taxonomy` and `--metadata` tables into levels, names and metadata."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from hypertaxa.errors import InputError, listed
from hypertaxa.lineages import level_name
from hypertaxa.readers.files import merged_spellings, tidy
from hypertaxa.readers.headers import chosen, followed, title_of
from hypertaxa.readers.metadata import QUALITY, quality_in, stray_text, typed
from hypertaxa.readers.options import Choice, ReadOptions, as_sources
from hypertaxa.readers.reading import NAMES_IN_A_NOTE
from hypertaxa.readers.sheets import Sheet, check_matched, load_sheets, notes_on_matches
from hypertaxa.readers.table import find_column
from hypertaxa.readers.taxonomy import Classes, Ranks, add_level, chosen_levels, holds_classes, ranks_in
from hypertaxa.spreadsheet import MISSING, column_key

if TYPE_CHECKING:
    from hypertaxa.cohort import Cohort

_NAME_COLUMNS = ("name", "organismname", "ncbiorganismname")
_ROLES_BY_NUMBER = ("lineage", *QUALITY)  # For another role, a column's number means one of the genomes' tables.


@dataclass
class Details:
    classes: Classes = field(default_factory=dict)
    metadata: dict[str, list[Any]] = field(default_factory=dict)  # A float, or text or None, for each organism.
    names: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    roles: list[str] = field(default_factory=list)  # For each table, which column served for what.
    followed: frozenset[Choice] = frozenset()

    def unplaced(self, organisms: Iterable[str]) -> list[str]:
        return [name for name in organisms if not any(name in classes for classes in self.classes.values())]


def read_details(organisms: Sequence[str], options: ReadOptions, stored: Iterable[Cohort] = ()) -> Details:
    """What all tables say of the organisms. Their classes are added to those of `stored` cohorts."""
    reader = _Reader(organisms, options)
    for cohort in stored:
        for level, classes in cohort.taxonomy.items():
            reader.details.classes.setdefault(level, {}).update(classes.dropna().to_dict())
            reader.available.append(level)
        for name in set(cohort.metadata).intersection(options.level_names or ()):
            reader.details.classes.setdefault(name, {}).update(cohort.metadata[name].dropna().astype(str).to_dict())
    taxonomies = reader.load(options.taxonomy)
    metadata = reader.load(options.metadata)
    if taxonomies:
        check_matched(taxonomies, organisms)
    for sheet in metadata:
        check_matched([sheet], organisms)
        reader.add(sheet, is_taxonomy=False, gives_ranks=not taxonomies)
    for sheet in taxonomies:
        reader.add(sheet, is_taxonomy=True, gives_ranks=True)

    details = reader.finished()
    if taxonomies and not details.classes and not details.metadata.keys() & QUALITY:
        raise InputError(
            f"{listed(str(sheet.table.path) for sheet in taxonomies)}: it gives no organism a class. It needs a column "
            "of lineages, or one column for each level, beside the organisms. --levels names other columns, and "
            "--metadata takes a table of other facts."
        )
    details.notes += notes_on_matches(taxonomies, "taxonomy") + notes_on_matches(metadata, "metadata")
    if details.classes and (unplaced := details.unplaced(organisms)):
        details.notes.append(f"Without a lineage, so clustered but not scored: {listed(unplaced, NAMES_IN_A_NOTE)}.")
    described = {organism for sheet in metadata for organism in sheet.matches.values()}
    described.update(*(cohort.organisms for cohort in stored))
    if metadata and (lacking := [organism for organism in organisms if organism not in described]):
        details.notes.append(f"Not in the metadata: {listed(lacking, NAMES_IN_A_NOTE)}.")
    return details


class _Reader:
    """Gathers the tables one by one. Metadata stay text until all are in, so that each column gets one type."""

    def __init__(self, organisms: Sequence[str], options: ReadOptions) -> None:
        self.organisms = organisms
        self.wanted = options.level_names
        self.choices = [
            each for each in options.choices if each.role in _ROLES_BY_NUMBER or not each.column.isdecimal()
        ]
        self.details = Details()
        self.available: list[str] = []  # All that could be a level.
        self.texts: dict[str, list[str]] = {}

    def load(self, given: Any) -> list[Sheet]:
        return [sheet for source in as_sources(given) for sheet in load_sheets(source, self.organisms, self.choices)]

    def add(self, sheet: Sheet, *, is_taxonomy: bool, gives_ranks: bool) -> None:
        for position in chosen("ignore", self.choices, sheet.header):
            sheet.columns[position] = [""] * len(sheet.lines)
        ranks = ranks_in(sheet, self.choices) if gives_ranks else Ranks({}, [])
        quality, notes = quality_in(sheet, self.choices)
        name_column = find_column(sheet.keys, _NAME_COLUMNS)
        taken = {sheet.id_column, name_column, *ranks.columns, *quality}
        others = {
            level_name(name): sheet.columns[at] for at, name in enumerate(sheet.header) if name and at not in taken
        }

        if self.wanted is not None:
            keys = {column_key(level_name(level)) for level in self.wanted}
            levels = {name: cells for name, cells in (others | ranks.cells).items() if column_key(name) in keys}
        elif is_taxonomy and not ranks.cells:
            levels = {name: cells for name, cells in others.items() if holds_classes(name, cells)}
        else:
            levels = ranks.cells
        for level, cells in levels.items():
            add_level(self.details.classes, sheet, level, cells)
        facts = [*quality.values(), *((name, cells) for name, cells in others.items() if levels.get(name) is not cells)]
        self._add_facts(sheet, facts, is_strict=not is_taxonomy)
        if name_column not in (None, sheet.id_column):
            names = zip(sheet.organisms, map(tidy, sheet.columns[name_column]), strict=True)
            self.details.names |= {organism: name for organism, name in names if organism and name and name != organism}

        self.available += [*ranks.cells, *others]
        self.details.notes += [*ranks.notes, *notes]
        self.details.followed |= followed(self.choices, sheet.header)
        roles = {
            "genomes": [title_of(sheet.header, sheet.id_column)],
            "levels": [title_of(sheet.header, at) for at in ranks.columns]
            + [name for name in levels if name not in ranks.cells],
            **{name: [sheet.header[position]] for position, (name, _) in quality.items()},
            "other metadata": [name for name, _ in facts[len(quality) :]],
        }
        served = "; ".join(f"{role} from {listed(names)}" for role, names in roles.items() if names)
        self.details.roles.append(f"{sheet.table.path.name}: {served}.")

    def _add_facts(self, sheet: Sheet, facts: list[tuple[str, Sequence[str]]], *, is_strict: bool) -> None:
        """Columns of one name are joined. One that contradicts an earlier table is kept under its file's name."""
        first_rows: dict[str | None, int] = {}
        repeats = [
            (row, first_rows[organism])
            for row, organism in enumerate(sheet.organisms)
            if organism and first_rows.setdefault(organism, row) != row
        ]
        rows = [first_rows.get(organism, -1) for organism in self.organisms]
        for name, cells in facts:
            if (is_strict or name in QUALITY) and (
                row := next((row for row, first in repeats if cells[row] != cells[first]), None)
            ):
                cause = f"{sheet.organisms[row]} has a row already, with another {name}"
                raise sheet.table.fault(sheet.lines[row], f"{cause}. Keep one of the two.")
            padded = [*cells, ""]
            column = [padded[row] for row in rows]
            name = next((other for other in self.texts if other.casefold() == name.casefold()), name)
            if name in self.texts:
                pairs = [
                    (old if old.lower() not in MISSING else "", new)
                    for old, new in zip(self.texts[name], column, strict=True)
                ]
                if any(old and old != new and new.lower() not in MISSING for old, new in pairs):
                    other_name = f"{name} ({sheet.table.path.name})"
                    self.details.notes.append(
                        f"The tables disagree on {name}. The first counts, and the other is kept as {other_name}."
                    )
                    self.texts[other_name] = column
                column = [old or new for old, new in pairs]
            self.texts[name] = column

    def finished(self) -> Details:
        details = self.details
        details.classes = chosen_levels(details.classes, self.wanted, self.available)
        merged: dict[str, str] = {}
        for level, classes in details.classes.items():
            spellings = merged_spellings(classes.values())
            details.classes[level] = {organism: spellings.get(name, name) for organism, name in classes.items()}
            merged |= spellings
        for name in list(self.texts):
            values = typed(name, self.texts.pop(name))
            if not isinstance(values[0], float):
                spellings = merged_spellings(filter(None, values))
                values = [spellings.get(value, value) for value in values]
                merged |= spellings
                if not any(values):
                    continue
                if stray := stray_text(values):
                    details.notes.append(f"{name} is read as categories, since {stray[:40]!r} is no plain number.")
            if name not in details.classes:
                details.metadata[name] = values
            elif values != list(map(details.classes[name].get, self.organisms)):
                details.metadata[f"{name} (metadata)"] = values
        if merged:
            examples = listed(f"{name} as {spelling}" for name, spelling in merged.items())
            details.notes.append(f"Classes spelled in several ways were merged: {examples}.")
        return details
