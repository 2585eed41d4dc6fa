"""Genome × KO matrices, either way round: PICRUSt2, EnrichM, and people's own pivot tables."""

from collections import Counter
from collections.abc import Iterator, Sequence
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from hypertaxa.errors import listed
from hypertaxa.readers.annotations import COUNT_COLUMNS, GENE_COLUMNS, THRESHOLD_COLUMNS, not_a_ko
from hypertaxa.readers.files import tidy
from hypertaxa.readers.reading import Reading
from hypertaxa.readers.table import MISSING, ORGANISM_COLUMNS, SPACES, Row, Table, cell_at, column_key, find_column
from hypertaxa.readers.values import KO_COLUMNS, kos_in, presence, starts_with_ko

_TOTALS = frozenset({"total", "totals", "sum", "grandtotal"})
_NOT_KOS = _TOTALS | {"unmapped", "ungrouped", "unintegrated", "unassigned"}
# A table with any of these has a row for each gene, or for each genome and KO.
_NOT_GENOMES = frozenset(
    {*ORGANISM_COLUMNS, *COUNT_COLUMNS, *THRESHOLD_COLUMNS, "score", "bitscore", "evalue", "start"}
)
_KO_LABELS = frozenset({*KO_COLUMNS, "", "id", "function", "genefamily", "otuid", "feature", "featureid"})


def read_matrix(table: Table) -> Reading | None:
    for index, (_, cells) in enumerate(table.head):
        kos = [column for column, cell in enumerate(cells) if starts_with_ko(cell)]
        if kos:
            return _genomes_in_rows(table, index, kos) or _genomes_in_columns(table, index, kos[0])
    return None


def _genomes_in_rows(table: Table, index: int, ko_columns: list[int]) -> Reading | None:
    (line, header), below = table.head[index], [cells for _, cells in table.head[index + 1 :]]
    if not below and column_key(header[0]) in (*ORGANISM_COLUMNS, ""):
        raise table.fault(line, "there is no row below this header. A matrix has one for each genome.")
    if not below or any(starts_with_ko(cell) for cell in below[0][: ko_columns[0] + 2]):
        return None
    if ko_columns[0] == 0 and _lacks_corner(header, below[0]):
        header, ko_columns = ["", *header], [column + 1 for column in ko_columns]
    others = sorted(set(range(len(header))) - set(ko_columns))
    # A gene with KOs above genes without one looks like this, but has no counts below it.
    counts = [cell_at(cells, column) for cells in below for column in ko_columns]
    is_count = [cell.lower() not in MISSING and presence(cell) is not None for cell in set(counts)]
    if not others or not (all if len(ko_columns) == 1 else any)(is_count):
        return None
    label = find_column([column_key(cell) for cell in header], ORGANISM_COLUMNS)
    label = _name_column(others, header, below) if label is None else label
    kos = np.array([kos_in(header[column])[0] for column in ko_columns], np.int32)
    genomes: dict[str, NDArray[np.int32]] = {}
    for (number, cells), present in _presences(table, line, header, ko_columns):
        name = tidy(cell_at(cells, label))
        if column_key(name) in _TOTALS:
            continue
        if not name or name in genomes:
            cause = f"{name} has a row already" if name else "this row names no genome"
            raise table.fault(number, f"{cause}. Give each genome one row, with its own name.")
        genomes[name] = kos[present]
    return _reading(table, list(genomes), list(genomes.values()))


def _name_column(others: list[int], header: list[str], below: list[list[str]]) -> int:
    """The first column beside the KOs, unless it only numbers the rows, as R and pandas do."""
    numbered = not header[others[0]] and all(cell_at(cells, others[0]).isdecimal() for cells in below)
    return others[1] if numbered and others[1:2] == [1] else others[0]


def _genomes_in_columns(table: Table, index: int, ko: int) -> Reading | None:
    body = [cells for _, cells in table.head[index:] if starts_with_ko(cell_at(cells, ko))]
    if 2 * len(body) < len(table.head) - index:
        return None
    above = [row for row in table.head[:index] if column_key(cell_at(row[1], ko)) not in _NOT_KOS]
    above = [(line, cells) for line, cells in above if any(cells[1:])]
    if not above:
        return None
    labelled = [row for row in above if column_key(cell_at(row[1], ko)) in _KO_LABELS - {""}]
    line, header = (labelled or above)[-1]
    if not labelled and header[0] and _lacks_corner(header, body[0]):
        header = ["", *header]
    keys = [column_key(cell) for cell in header]
    beside = {*keys[:ko], *keys[ko + 1 :]}
    if beside & _NOT_GENOMES or (ko and not labelled and any(header[: ko + 1])):
        return None
    named = [column for column, name in enumerate(header) if name and column != ko and keys[column] not in _TOTALS]
    columns = [column for column in named if _holds_counts([cell_at(cells, column) for cells in body])]
    counts = {cell_at(cells, column) for cells in body for column in columns}
    # Beside gene names, numbers are counts only if some genome lacks some KO.
    if counts <= MISSING or (beside.intersection(GENE_COLUMNS) and (len(columns) < 2 or "0" not in counts)):
        return None
    names = [tidy(header[column]) for column in columns]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise table.fault(line, f"several columns are named {listed(repeated)}. Give each genome its own name.")
    kos, presences = [], []
    for (number, cells), present in _presences(table, line, header, columns):
        if starts_with_ko(text := cell_at(cells, ko)):
            kos.append(kos_in(text)[0])
            presences.append(present)
        elif text.lower() not in MISSING and column_key(text) not in _NOT_KOS:
            raise not_a_ko(table, number, text)
    numbers = np.array(kos, np.int32)
    reading = _reading(table, names, [numbers[present] for present in np.array(presences).T])
    if texts := [header[column] for column in sorted(set(named) - set(columns))]:
        reading.notes.append(f"{table.path}: these columns hold no counts, so they are no genomes: {listed(texts)}.")
    return reading


def _lacks_corner(header: list[str], cells: list[str]) -> bool:
    """R writes no header cell above the row names."""
    return len(cells) == len(header) + 1 and bool(cells[-1]) and presence(cells[-1]) is not None


def _holds_counts(cells: list[str]) -> bool:
    """Tell a genome, perhaps with a mistyped count, from a column of definitions or pathways."""
    filled = Counter(filter(None, cells))
    return 2 * sum(count for cell, count in filled.items() if presence(cell) is None) <= filled.total()


class _Presence(dict[str, bool]):
    """A matrix has few distinct cells, so each is parsed once."""

    def __missing__(self, cell: str) -> bool:
        if (present := presence(cell)) is None:
            raise KeyError(cell)
        if len(self) < 100_000:
            self[cell] = present
        return present


def _presences(
    table: Table, line: int, header: list[str], columns: Sequence[int]
) -> Iterator[tuple[Row, NDArray[np.bool_]]]:
    is_run = columns[-1] - columns[0] == len(columns) - 1
    counts_of = itemgetter(slice(columns[0], columns[-1] + 1)) if is_run else itemgetter(*columns)
    parse = _Presence().__getitem__
    for number, text in table.filled_lines(line):
        if is_run and columns[-1] == len(header) - 1 and (plain := _plain_row(text, table.separator, columns)):
            yield (number, plain[0]), plain[1]
            continue
        cells = table.split(text)
        if len(cells) <= columns[-1]:
            raise table.fault(number, f"this row has {len(cells)} of {len(header)} columns. Is the file cut short?")
        if any(presence(cell) is not None and cell.strip() for cell in cells[len(header) :]):
            raise table.fault(number, f"this row has more counts than the header on line {line} has names.")
        try:
            yield (number, cells), np.frombuffer(bytes(map(parse, counts_of(cells))), np.bool_)
        except KeyError as error:
            column = header[next(column for column in columns if cells[column] == error.args[0])]
            raise table.fault(number, f"{error.args[0][:40]!r}, under {column}, is not a count.") from None


def _plain_row(line: str, separator: str, columns: Sequence[int]) -> tuple[list[str], NDArray[np.bool_]] | None:
    """The cells before the counts, and which counts are above zero, if they are digits alone: ten times as fast."""
    *labels, rest = line.rstrip("\n").split(separator, columns[0])
    text = rest.encode()
    if '"' in line or separator == SPACES or text.translate(None, b"0123456789." + separator.encode()):
        return None
    characters = np.frombuffer(text, np.uint8)
    ends = np.flatnonzero(characters == ord(separator))
    if len(labels) != columns[0] or len(ends) != len(columns) - 1:
        return None
    present = np.zeros(len(columns), bool)
    present[ends.searchsorted(np.flatnonzero((characters >= ord("1")) & (characters <= ord("9"))))] = True
    return labels, present


def _reading(table: Table, names: list[str], kos: list[NDArray[np.int32]]) -> Reading:
    rows = np.repeat(np.arange(len(names), dtype=np.int32), [len(held) for held in kos])
    return Reading(table.path, "ko-matrix", names, rows, np.concatenate([np.empty(0, np.int32), *kos]))
