"""Tables with a row per genome: finding their header, and matching their ids to the organisms."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from hypertaxa.errors import InputError, listed
from hypertaxa.lineages import is_lineage, is_rank, level_name
from hypertaxa.readers.containers import frame_table, tables_in
from hypertaxa.readers.files import bare_name, genome_name, load, tidy
from hypertaxa.readers.foreign import refuse_foreign
from hypertaxa.readers.headers import LINEAGE_COLUMNS, ORGANISM_COLUMNS, chosen, is_summary
from hypertaxa.readers.options import Choice, Source
from hypertaxa.readers.table import HEAD_LINES, Row, Table, find_column
from hypertaxa.spreadsheet import column_key

_ID_COLUMNS = (*ORGANISM_COLUMNS, "accession", "ident", "featureid", "otuid", "id", "name")


@dataclass
class Sheet:
    """A table's cells by column, stripped. `organisms` has the organism of each row, or None."""

    table: Table
    header: list[str]
    lines: Sequence[int]
    columns: list[Sequence[str]]
    id_column: int
    matches: dict[str, str]  # The organism of each id that has one.

    @cached_property
    def keys(self) -> list[str]:
        return [column_key(name) for name in self.header]

    @cached_property
    def ids(self) -> list[str]:
        return list(map(tidy, self.columns[self.id_column]))

    @cached_property
    def organisms(self) -> list[str | None]:
        return list(map(self.matches.get, self.ids))


def load_sheets(source: Source, organisms: Sequence[str], choices: Sequence[Choice]) -> list[Sheet]:
    """The table of a file or a DataFrame. Of a workbook's several sheets, those that name some organism."""
    tables = _tables(source) if isinstance(source, Path) else [frame_table(source)]
    if len(tables) > 1:
        tables = [table for table in tables if _mentions(table, organisms)] or tables[:1]
    return [_sheet(table, organisms, choices) for table in tables]


def _tables(path: Path) -> list[Table]:
    data = load(path)
    if tables := tables_in(data, path):
        return tables
    refuse_foreign(data, path)
    # CheckM prints its table between rules of dashes, with runs of spaces between the columns.
    if printed := re.search(rb"^-{20,}\s+(Bin Id .*?)\s+-{20,}\s+(.*?)\s+-{20,}", data, re.MULTILINE | re.DOTALL):
        rows = (re.sub(rb" {2,}", b"\t", line.strip()) for line in [printed[1], *printed[2].splitlines()])
        return [Table(b"\n".join(rows), path, "\t")]
    return [Table(data, path)]


def _mentions(table: Table, organisms: Sequence[str]) -> bool:
    return bool(match_names({tidy(cell) for _, cells in table.records() for cell in cells}, organisms))


def _sheet(table: Table, organisms: Sequence[str], choices: Sequence[Choice]) -> Sheet:
    rows = [(number, [cell.strip() for cell in cells]) for number, cells in table.records()]
    rows = [(number, cells) for number, cells in rows if any(cells) and not cells[0].startswith("```")]
    if not rows:
        raise InputError(f"{table.path}: it is empty. It needs a header, and a row for each organism.")
    line, header, rows = _split_off_header(table, rows, set(organisms))
    width = len(header)
    for number, cells in rows:
        if any(cells[width:]):
            raise table.fault(number, f"this row has more cells than the {width} of the header on line {line}.")
        cells[width:] = []
        cells += [""] * (width - len(cells))
    header = list(map(tidy, header))
    names = Counter(level_name(name).casefold() for name in header if name)
    if repeated := [name for name, count in names.items() if count > 1]:
        raise InputError(f"{table.path}: several columns are named {listed(repeated)}. Give each its own name.")
    columns: list[Sequence[str]] = list(zip(*(cells for _, cells in rows), strict=True))
    id_column, matches = _id_column(header, columns, organisms, choices)
    return Sheet(table, header, [number for number, _ in rows], columns, id_column, matches)


def _split_off_header(table: Table, rows: list[Row], organisms: set[str]) -> tuple[int, list[str], list[Row]]:
    """The header's line, its names, and the rows below it. Lineages need no header."""
    head = [cells for _, cells in rows[:HEAD_LINES]]
    position = 0 if table.starts_with_header else _header_position(head, organisms)
    if position is not None:
        line, header = rows[position]
        rows = rows[position + 1 :]
    elif any(is_lineage(cell) or cell.count(";") > 1 for cells in head for cell in cells):
        line = 0
        header = [""] * max(len(cells) for _, cells in rows)
    else:
        raise table.fault(rows[0][0], "the table has no header. Add a line that names each column.")
    rows = [(number, cells) for number, cells in rows if cells != header and not cells[0].startswith("#q2:")]
    if rows and is_summary(rows[-1][1][0]) and not match_names(rows[-1][1], organisms):
        rows.pop()
    if not rows:
        raise table.fault(line, "there is no row below this header. The table needs one for each organism.")
    if all(len(cells) == len(header) + 1 for _, cells in rows) and any(cells[-1] for _, cells in rows):
        header = ["", *header]  # R writes no header cell above the row names.
    return line, header, rows


def _header_position(head: list[list[str]], organisms: set[str]) -> int | None:
    """Of the rows above the data, the first that has the most known column names and spans the table."""
    data_rows = (index for index, cells in enumerate(head) if _is_data(cells, organisms))
    above = head[: next(data_rows, len(head))]
    least_width = max(sum(map(bool, cells)) for cells in head) - 1

    def likeness(index: int) -> tuple[int, bool]:
        cells = above[index]
        filled = sum(map(bool, cells))
        is_title = filled < 2 <= least_width
        spans_table = filled >= least_width and (filled > 1 or not cells[0])
        return 0 if is_title else _known_columns(cells), spans_table

    return max(range(len(above)), key=likeness, default=None)


def _known_columns(cells: list[str]) -> int:
    return sum(column_key(cell) in _ID_COLUMNS + LINEAGE_COLUMNS or is_rank(level_name(cell)) for cell in cells)


def _is_data(cells: list[str], organisms: set[str]) -> bool:
    names_organism = any(genome_name(cell) in organisms for cell in cells) and sum(map(bool, cells)) > 1
    return any(map(is_lineage, cells)) or (names_organism and _known_columns(cells) < 2)


def _id_column(
    header: list[str], columns: list[Sequence[str]], organisms: Sequence[str], choices: Sequence[Choice]
) -> tuple[int, dict[str, str]]:
    """The column that names the most organisms, and its matches: `organism` may hold species, and `run` the ids."""
    usual = find_column([column_key(name) for name in header], _ID_COLUMNS) or 0
    best = usual
    most: dict[str, str] = {}
    for position in dict.fromkeys([*chosen("genome", choices, header), usual, *range(len(header))]):
        ids = set(columns[position]) - {""}
        # Numbers match only as they are, and trying looser names on each column of measurements would be slow.
        if re.fullmatch(r"[\d.,e+-]*", "".join(ids)) and position != usual:
            matches = {id: id for id in ids.intersection(organisms)}
        else:
            matches = match_names(map(tidy, ids), organisms) if len(ids) > len(most) else {}
        if len(matches) > len(most):
            best = position
            most = matches
        # GTDB-Tk's other columns of ids name the reference genomes that lie closest.
        if 2 * len(most) > min(len(organisms), len(columns[position])) or column_key(header[position]) == "usergenome":
            break
    return best, most


def match_names(ids: Iterable[str], organisms: Iterable[str]) -> dict[str, str]:
    """Pair a table's ids with organisms: equal names first, then ever looser ones, where only one pairing fits."""
    free_ids = set(ids)
    free_organisms = set(organisms)
    matches = {id: id for id in free_ids & free_organisms}
    keys: tuple[Callable[[str], str], ...] = (genome_name, _loose_name, _accession, _assembly)
    for key in keys:
        free_ids -= matches.keys()
        free_organisms -= set(matches.values())
        if not free_ids or not free_organisms:
            break
        organisms_by_key = _unique_by(key, free_organisms)
        matches |= {
            id: organisms_by_key[name] for name, id in _unique_by(key, free_ids).items() if name in organisms_by_key
        }
    return dict(sorted(matches.items()))


def _unique_by(key: Callable[[str], str], names: Iterable[str]) -> dict[str, str]:
    """The names by their keys, without those that share one."""
    keyed = [(key(name), name) for name in names]
    counts = Counter(name_key for name_key, _ in keyed)
    return {name_key: name for name_key, name in keyed if counts[name_key] == 1}


def _loose_name(name: str) -> str:
    """Tools add suffixes, and R, anvi'o and IQ-TREE replace punctuation."""
    return re.sub(r"[\W_]+", "_", bare_name(name).casefold())


def _accession(name: str) -> str:
    """GTDB's `RS_GCF_000005845.2` is NCBI's `GCF_000005845.2_ASM584v2_genomic`."""
    found = re.match(r"(?:RS_|GB_)?(GC[AF]_\d{9}\.\d+)", name)
    return found[1] if found else name


def _assembly(name: str) -> str:
    """GenBank's GCA and RefSeq's GCF are one assembly."""
    return _accession(name).replace("GCF_", "GCA_", 1)


def check_matched(sheets: Sequence[Sheet], organisms: Sequence[str]) -> None:
    if not any(sheet.matches for sheet in sheets):
        ids = (id for sheet in sheets for id in sheet.ids if id)
        raise InputError(
            f"{listed(str(sheet.table.path) for sheet in sheets)}: no row names any of the organisms. The table has "
            f"{listed(ids, 3) or 'no names'}, and the inputs have {listed(organisms, 3)}. Make the names agree; "
            "`hypertaxa inspect` shows the inputs' names."
        )


def notes_on_matches(sheets: Sequence[Sheet], kind: str) -> list[str]:
    """Which ids were matched loosely, and which not at all. `kind` is "taxonomy" or "metadata"."""
    pairs = {pair: None for sheet in sheets for pair in sheet.matches.items()}
    loose = [f"{organism} as {id}" for id, organism in pairs if id != organism and genome_name(id) != organism]
    unused = {id: None for sheet in sheets for id in sheet.ids if id and id not in sheet.matches and id[0] != "#"}
    notes = []
    if loose:
        notes.append(f"Found in the {kind} under a similar name: {listed(loose)}.")
    if unused:
        notes.append(f"In the {kind}, but not among the inputs: {listed(unused)}.")
    return notes
