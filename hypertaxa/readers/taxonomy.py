"""Taxonomy tables: level columns, GTDB-Tk summaries, lineage strings, and metadata."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from hypertaxa.errors import InputError, listed
from hypertaxa.lineages import class_of, in_order, is_lineage, is_rank, level_name, parse_lineage
from hypertaxa.readers.files import genome_name, load, tidy
from hypertaxa.readers.reading import UnknownFormatError
from hypertaxa.readers.table import HEAD_LINES, ORGANISM_COLUMNS, Row, Table, column_key, find_column

if TYPE_CHECKING:
    import pandas as pd

    from hypertaxa.cohort import Cohort

NAMES_IN_A_NOTE = 50
_ID_COLUMNS = (*ORGANISM_COLUMNS, "accession", "featureid", "otuid", "id", "name")
_LINEAGE_COLUMNS = ("classification", "gtdbtaxonomy", "gtdbclassification", "taxonomy", "taxon", "lineage")
_NAME_COLUMNS = ("name", "organismname", "ncbiorganismname")
_REMARK_COLUMNS = ("note", "notes", "comment", "comments", "remark", "remarks", "description")
_FEW_ROWS = 20
_TOOL_SUFFIXES = re.compile(
    r"([._-](genomic|proteins?|genes|contigs|user|kos?|kofam(scan)?|(blast|ghost)?koala|eggnog|emapper|annotations?"
    r"|functions|detail|mapper|results?|out(put)?|model))+$"
)


class TaxonomyError(UnknownFormatError):
    """A taxonomy was found where genomes were expected."""


@dataclass
class Taxonomy:
    classes: dict[str, dict[str, str]] = field(default_factory=dict)  # level → organism → class
    names: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def unplaced(self, organisms: Iterable[str]) -> list[str]:
        return [name for name in organisms if not any(name in classes for classes in self.classes.values())]


@dataclass
class _Sheet:
    """A table with a header, and rows of the header's width."""

    source: str
    header: list[str]
    rows: list[Row]

    @property
    def keys(self) -> list[str]:
        return [column_key(cell) for cell in self.header]

    def column(self, position: int) -> list[str]:
        return [cells[position] for _, cells in self.rows]


def looks_like_taxonomy(table: Table) -> bool:
    return any(
        is_lineage(cell) or (len(cells) > 1 and (column_key(cell) in _LINEAGE_COLUMNS or is_rank(level_name(cell))))
        for _, cells in table.head
        for cell in cells
    )


def read_taxonomy(
    tables: Sequence[Path | pd.DataFrame],
    organisms: Sequence[str],
    levels: Sequence[str] | None = None,
    stored: Iterable[Cohort] = (),
) -> Taxonomy:
    """The organisms' classes in all tables, added to those of `stored` cohorts. `levels` chooses among them."""
    taxonomy = Taxonomy()
    for cohort in stored:
        for level, classes in cohort.taxonomy.items():
            taxonomy.classes.setdefault(level, {}).update(classes.dropna().to_dict())
    sheets = [_load_sheet(table, organisms) for table in tables]
    ids = [sheet.column(_id_column(sheet, organisms)) for sheet in sheets]
    all_ids = list(dict.fromkeys(id for column in ids for id in column if id and not id.startswith("#")))
    matches = match_names(all_ids, organisms)
    if sheets and not matches:
        raise InputError(
            f"{listed(sheet.source for sheet in sheets)}: no row names any of the organisms. The table has "
            f"{listed(all_ids, 3)}, and the inputs have {listed(organisms, 3)}. Make the names agree; "
            "`hypertaxa inspect` shows the inputs' names."
        )
    available = list(taxonomy.classes)
    for sheet, column in zip(sheets, ids, strict=True):
        available += _add_sheet(taxonomy, sheet, [matches.get(id) for id in column], column, levels)
    taxonomy.classes = _chosen(taxonomy.classes, levels, available)
    if sheets:
        if not taxonomy.classes:
            raise InputError(
                f"{listed(sheet.source for sheet in sheets)}: it gives no organism a class. It needs a column of "
                "lineages, or one column for each level, beside the organisms. --levels names other columns."
            )
        taxonomy.notes += _merge_spellings(taxonomy.classes)
        if loose := [f"{organism} as {id}" for id, organism in matches.items() if genome_name(id) != organism != id]:
            taxonomy.notes.append(f"Found in the taxonomy under a similar name: {listed(loose)}.")
        if unused := [id for id in all_ids if id not in matches]:
            taxonomy.notes.append(f"In the taxonomy, but not among the inputs: {listed(unused)}.")
    if taxonomy.classes and (unplaced := taxonomy.unplaced(organisms)):
        taxonomy.notes.append(f"Without a lineage, so clustered but not scored: {listed(unplaced, NAMES_IN_A_NOTE)}.")
    return taxonomy


def match_names(ids: Iterable[str], organisms: Iterable[str]) -> dict[str, str]:
    """Pair a table's ids with organisms: equal names first, then ever looser ones, where only one pairing fits."""
    matches: dict[str, str] = {}
    ids, organisms = set(ids), set(organisms)
    keys: tuple[Callable[[str], str], ...] = (str, genome_name, _loose_name, _accession)
    for key in keys:
        id_groups, organism_groups = _grouped(ids, key), _grouped(organisms, key)
        for name in id_groups.keys() & organism_groups.keys():
            if len(id_groups[name]) == len(organism_groups[name]) == 1:
                (id,), (organism,) = id_groups[name], organism_groups[name]
                matches[id] = organism
                ids.remove(id)
                organisms.remove(organism)
        if not ids or not organisms:
            break
    return dict(sorted(matches.items()))


def _grouped(names: Iterable[str], key: Callable[[str], str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for name in names:
        groups.setdefault(key(name), []).append(name)
    return groups


def _loose_name(name: str) -> str:
    """Tools add suffixes, and R and anvi'o replace punctuation."""
    return re.sub(r"[\s._-]+", "_", _TOOL_SUFFIXES.sub("", genome_name(name).casefold()))


def _accession(name: str) -> str:
    """GTDB's `RS_GCF_000005845.2` is NCBI's `GCF_000005845.2_ASM584v2_genomic`."""
    found = re.match(r"(?:RS_|GB_)?(GC[AF]_\d{9}\.\d+)", name)
    return found[1] if found else name


def _load_sheet(table: Path | pd.DataFrame, organisms: Collection[str]) -> _Sheet:
    if not isinstance(table, Path):
        return _frame_sheet(table, "the taxonomy")
    data = load(table)
    if data.startswith(b"PAR1"):
        from io import BytesIO

        import pandas as pd

        try:
            return _frame_sheet(pd.read_parquet(BytesIO(data), dtype_backend="pyarrow"), str(table))
        except (ValueError, OSError) as error:
            raise InputError(f"{table}: this Parquet file cannot be read ({error}). Write it again.") from None
    return _text_sheet(Table(data, table), set(organisms))


def _frame_sheet(frame: pd.DataFrame, source: str) -> _Sheet:
    import pandas as pd

    frame = frame if isinstance(frame.index, pd.RangeIndex) else frame.reset_index()
    cells = frame.astype(object).where(frame.notna(), "").to_numpy()
    rows = [(number, [tidy(str(cell)) for cell in row]) for number, row in enumerate(cells, 2)]
    return _Sheet(source, [tidy(str(column)) for column in frame], rows)


def _text_sheet(table: Table, organisms: set[str]) -> _Sheet:
    rows = [(number, [tidy(cell) for cell in cells]) for number, cells in table.records()]
    rows = [row for row in rows if any(row[1]) and not row[1][0].startswith("```")]
    if not rows:
        raise InputError(f"{table.path}: it is empty. A taxonomy has a header, and a row for each organism.")
    first = _header_position([cells for _, cells in rows[:HEAD_LINES]], organisms)
    if first is not None:
        (line, header), rows = rows[first], rows[first + 1 :]
    elif any(is_lineage(cell) or cell.count(";") > 1 for _, cells in rows[:HEAD_LINES] for cell in cells):
        line, header = 0, [""] * max(len(cells) for _, cells in rows)
    else:
        raise table.fault(rows[0][0], "the table has no header. Add a line that names the organism and each level.")
    rows = [row for row in rows if row[1] != header and not row[1][0].startswith("#q2:")]
    if not rows:
        raise table.fault(line, "there is no row below this header. A taxonomy has one for each organism.")
    if all(len(cells) == len(header) + 1 for _, cells in rows) and any(cells[-1] for _, cells in rows):
        header = ["", *header]  # R writes no header cell above the row names.
    width = len(header)
    for number, cells in rows:
        if any(cells[width:]):
            raise table.fault(number, f"this row has more cells than the {width} of the header on line {line}.")
    return _Sheet(str(table.path), header, [(number, (cells + [""] * width)[:width]) for number, cells in rows])


def _header_position(head: list[list[str]], organisms: set[str]) -> int | None:
    """Of the rows above the data, the first that has the most known column names and spans the table."""
    data = (index for index, cells in enumerate(head) if _is_data(cells, organisms))
    above = head[: next(data, len(head))]
    span = max(sum(map(bool, cells)) for cells in head) - 1

    def merit(index: int) -> tuple[int, bool]:
        cells = above[index]
        filled = sum(map(bool, cells))
        return _known_columns(cells) * (filled > 1 or span < 2), filled >= span and (filled > 1 or not cells[0])

    return max(range(len(above)), key=merit, default=None)


def _known_columns(cells: list[str]) -> int:
    return sum(column_key(cell) in _ID_COLUMNS + _LINEAGE_COLUMNS or is_rank(level_name(cell)) for cell in cells)


def _is_data(cells: list[str], organisms: set[str]) -> bool:
    names_organism = any(genome_name(cell) in organisms for cell in cells) and sum(map(bool, cells)) > 1
    return any(map(is_lineage, cells)) or (names_organism and _known_columns(cells) < 2)


def _id_column(sheet: _Sheet, organisms: Sequence[str]) -> int:
    """The column that names the most organisms: `organism` may hold species, and `accession` the inputs' names."""
    usual = find_column(sheet.keys, _ID_COLUMNS) or 0
    best, most = usual, 0
    for column in dict.fromkeys([usual, *range(len(sheet.header))]):
        cells = sheet.column(column)
        if (found := len(match_names(cells, organisms))) > most:
            best, most = column, found
        if 2 * most > min(len(organisms), len(cells)):
            break
    return best


def _add_sheet(
    taxonomy: Taxonomy, sheet: _Sheet, organisms: list[str | None], ids: list[str], wanted: Sequence[str] | None
) -> list[str]:
    """Add a table's classes, and return the names of all that could be a level."""
    columns = {
        level_name(name): cells
        for position, name in enumerate(sheet.header)
        if (cells := sheet.column(position)) != ids and name
    }
    named = [level_name(name).casefold() for name in sheet.header if name]
    if repeated := [name for name, count in Counter(named).items() if count > 1]:
        raise InputError(f"{sheet.source}: several columns are named {listed(repeated)}. Give each its own name.")
    ranks = _lineage_ranks(sheet)
    if (name_column := find_column(sheet.keys, _NAME_COLUMNS)) is not None:
        names = zip(organisms, sheet.column(name_column), strict=True)
        taxonomy.names |= {organism: name for organism, name in names if organism and name and name != organism}
    if wanted is not None:
        keys = set(map(column_key, wanted))
        used = {level: cells for level, cells in (ranks | columns).items() if column_key(level) in keys}
    else:
        used = ranks or {level: cells for level, cells in columns.items() if _holds_classes(level, cells)}
    for level, cells in used.items():
        if level.casefold() == "all":
            raise InputError(f"{sheet.source}: a level may not be called all, which stands for every organism.")
        level = next((other for other in taxonomy.classes if other.casefold() == level.casefold()), level)
        classes = taxonomy.classes.setdefault(level, {})
        parsed = {cell: class_of(cell, level) for cell in set(cells)}
        for (line, _), organism, cell in zip(sheet.rows, organisms, cells, strict=True):
            if organism and (found := parsed[cell]) and classes.setdefault(organism, found) != found:
                raise InputError(
                    f"{sheet.source}, line {line}: {organism} is in {found} at level {level}, but was in "
                    f"{classes[organism]} before. Keep one of the two."
                )
    return [*ranks, *columns]


def _lineage_ranks(sheet: _Sheet) -> dict[str, list[str]]:
    """The first column of lineage strings, as a column for each rank."""
    keys = sheet.keys
    named = [keys.index(name) for name in _LINEAGE_COLUMNS if name in keys]
    has_ranks = any(is_rank(level_name(name)) for name in sheet.header)
    for position in named + ([] if has_ranks else list(range(len(keys)))):
        cells = sheet.column(position)
        needs_prefix = position not in named and bool(keys[position])
        if any(is_lineage(cell) or (";" in cell and not needs_prefix) for cell in islice(filter(None, cells), 1000)):
            lineages = {cell: parse_lineage(cell)[0] for cell in set(cells)}
            ranks = in_order(list({rank for lineage in lineages.values() for rank in lineage}))
            return {rank: [lineages[cell].get(rank) or "" for cell in cells] for rank in ranks}
    return {}


def _holds_classes(level: str, cells: list[str]) -> bool:
    """Names, measurements and remarks are no levels, unless they are asked for."""
    if is_rank(level):
        return True
    filled = [cell for cell in cells if class_of(cell, level)]
    is_text = column_key(level) in _NAME_COLUMNS + _REMARK_COLUMNS
    is_measure = any(re.fullmatch(r"-?\d*[.,]\d+%?", cell) for cell in filled) and all(
        re.fullmatch(r"-?[\d.,]+%?", cell) for cell in filled
    )
    return not (is_text or is_measure or (len(filled) > _FEW_ROWS and len(set(filled)) == len(filled)))


def _chosen(
    classes: dict[str, dict[str, str]], wanted: Sequence[str] | None, available: list[str]
) -> dict[str, dict[str, str]]:
    if wanted is None:
        return {level: classes[level] for level in in_order(list(classes)) if classes[level]}
    levels = {column_key(level): level for level in classes}
    if unknown := [level for level in wanted if column_key(level) not in levels]:
        there = f"There are {listed(dict.fromkeys(available), 30)}." if available else "Give one with --taxonomy."
        raise InputError(f"The taxonomy has no column {listed(unknown)}, which --levels asks for. {there}")
    return {levels[column_key(level)]: classes[levels[column_key(level)]] for level in wanted}


def _merge_spellings(levels: dict[str, dict[str, str]]) -> list[str]:
    """`Soil`, `soil` and `Soil.` are one class, under its commonest spelling."""
    merged = []
    for classes in levels.values():
        counts = Counter(classes.values())
        spellings: dict[str, str] = {}
        usual = {
            name: spellings.setdefault(unicodedata.normalize("NFKC", name).casefold().rstrip("."), name)
            for name in sorted(counts, key=lambda name: (-counts[name], name.islower(), name.isupper(), name))
        }
        if others := [f"{name} as {spelling}" for name, spelling in usual.items() if name != spelling]:
            classes.update({organism: usual[name] for organism, name in classes.items()})
            merged += others
    return [f"Classes spelled in several ways were merged: {listed(merged)}."] if merged else []
