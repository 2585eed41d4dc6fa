"""Genome × KO matrices, either way round: PICRUSt2, HUMAnN, DRAM's distillate, and people's own pivot tables."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from hypertaxa.errors import InputError, listed
from hypertaxa.lineages import is_rank, level_name
from hypertaxa.readers import headers
from hypertaxa.readers.files import tidy
from hypertaxa.readers.headers import ORGANISM_COLUMNS, TOTALS, chosen, option_for, title_of
from hypertaxa.readers.layout import Hints
from hypertaxa.readers.reading import Reading
from hypertaxa.readers.table import SPACES, Row, Table, cell_at, find_column
from hypertaxa.readers.values import (
    is_blank,
    is_broken_ko,
    is_number,
    is_other_id,
    named_kos,
    not_a_ko,
    presence,
    rows_with_kos,
    starts_with_ko,
)
from hypertaxa.spreadsheet import column_key

FORMAT = "ko-matrix"
_KO_LABELS = frozenset({*headers.KO_COLUMNS, "id", "function", "genefamily", "geneid", "otuid", "feature", "featureid"})
_MOST_REMEMBERED_CELLS = 100_000


def read_matrix(table: Table, hints: Hints) -> Reading | None:
    for index, (_, cells) in enumerate(table.head):
        if kos := [column for column, cell in enumerate(cells) if starts_with_ko(cell)]:
            if reading := _genomes_in_rows(table, hints, index, kos):
                return reading
            break
    return _genomes_in_columns(table, hints)


def _genomes_in_rows(table: Table, hints: Hints, index: int, ko_columns: list[int]) -> Reading | None:
    line, header = table.head[index]
    below = [cells for _, cells in table.head[index + 1 :]]
    if not below and column_key(header[0]) in (*ORGANISM_COLUMNS, ""):
        raise table.fault(line, "there is no row below this header. A matrix has one for each genome.")
    if not below or any(starts_with_ko(cell) for cell in below[0][: ko_columns[0] + 2]):
        return None
    if ko_columns[0] == 0 and _lacks_corner(header, below[0]):
        header = ["", *header]
        ko_columns = [column + 1 for column in ko_columns]
    others = sorted(set(range(len(header))) - set(ko_columns))
    # A gene with KOs above genes without one looks like this, but has no counts below it.
    cells_below = {cell_at(cells, column) for cells in below for column in ko_columns}
    is_count = [not is_blank(cell) and presence(cell) is not None for cell in cells_below]
    if not others or not (all if len(ko_columns) == 1 else any)(is_count):
        return None

    label = _name_column(hints, others, header, below)
    kos, positions = _kos_of([header[column] for column in ko_columns])
    genomes: dict[str, NDArray[np.int32]] = {}
    for (number, cells), present in _presences(table, line, header, ko_columns, last_label=label):
        name = tidy(cell_at(cells, label))
        if column_key(name) in TOTALS:
            continue
        if not name or name in genomes:
            cause = f"{name} has a row already" if name else "this row names no genome"
            remedy = "Give each genome one row, or name the column of genomes with --column genome=NAME"
            raise table.fault(number, f"{cause}. {remedy}.")
        genomes[name] = kos[present[positions]]
    roles = f"genomes from {title_of(header, label)}; KOs from the header"
    return _reading(table, hints, header, genomes, roles, [column for column in others if column != label])


def _name_column(hints: Hints, others: list[int], header: list[str], below: list[list[str]]) -> int:
    """The one named so, or the first beside the KOs, unless it is a rank, or only numbers the rows as R does."""
    named = [*chosen("genome", hints.choices, header), find_column(list(map(column_key, header)), ORGANISM_COLUMNS)]
    if named[0] is not None:
        return named[0]
    if is_rank(level_name(header[others[0]])):
        return next((column for column in reversed(others) if headers.is_like_a_genome(header[column])), others[0])
    is_numbered = not header[others[0]] and all(cell_at(cells, others[0]).isdecimal() for cells in below)
    return others[1] if is_numbered and others[1:2] == [1] else others[0]


def _genomes_in_columns(table: Table, hints: Hints) -> Reading | None:
    examples = list(islice(rows_with_kos(table), len(table.head)))
    if not examples:
        return None
    first_line, first = examples[0]
    ko = next(column for column, cell in enumerate(first) if starts_with_ko(cell))
    above = [row for row in table.head if row[0] < first_line and any(row[1][1:])]
    labelled = [row for row in above if column_key(cell_at(row[1], ko)) in _KO_LABELS]
    # Rows of counts may precede the first KO: those of other databases, or of `Unclassified`.
    unlabelled = [row for row in above if not _is_row_of_counts(row[1], ko)] or above[:1]
    if not above:
        return None
    line, header = (labelled or unlabelled)[-1]
    if not labelled and header[0] and _lacks_corner(header, first):
        header = ["", *header]
    if ko and not labelled and any(header[: ko + 1]) and hints.format != FORMAT:
        return None
    body = [cells for _, cells in examples if starts_with_ko(cell_at(cells, ko))]
    if not (columns := _genome_columns(table, hints, header, ko, body)):
        return None
    names = [tidy(header[column]) for column in columns]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise table.fault(line, f"several columns are named {listed(repeated)}. Give each genome its own name.")

    presences: dict[str, NDArray[np.bool_]] = {}
    other_ids = []
    for (number, cells), present in _presences(table, line, header, columns, last_label=ko):
        text = cell_at(cells, ko)
        if is_broken_ko(text):
            raise not_a_ko(table, number, text)
        if starts_with_ko(text):
            earlier = presences.setdefault(text, present)
            if earlier is not present and (earlier != present).any():
                if hints.format != FORMAT:
                    raise _repeated_ko(table, number, text)
                presences[text] = earlier | present
        elif not is_blank(text) and column_key(text) not in TOTALS:
            other_ids.append(text)
    kos, positions = _kos_of(presences)
    by_genome = np.array([*presences.values()])[positions].T
    genomes = {name: kos[present] for name, present in zip(names, by_genome, strict=True)}
    roles = f"genomes from the header; KOs from {title_of(header, ko)}"
    unused = sorted(set(range(len(header))) - {ko, *columns})
    reading = _reading(table, hints, header, genomes, roles, unused)
    reading.other_rows = len(other_ids)
    reading.other_ids = other_ids[:3]
    return reading


def _is_row_of_counts(cells: list[str], ko: int) -> bool:
    label = cell_at(cells, ko)
    return is_other_id(label) or (bool(label) and any(map(is_number, cells[ko + 1 :])))


def _kos_of(labels: Iterable[str]) -> tuple[NDArray[np.int32], NDArray[np.intp]]:
    """The KOs, and the position of each one's label. A pivot of eggNOG-mapper's table has several to a label."""
    kos = list(map(named_kos, labels))
    return np.fromiter(chain(*kos), np.int32), np.repeat(np.arange(len(kos)), list(map(len, kos)))


def _genome_columns(table: Table, hints: Hints, header: list[str], ko: int, body: list[list[str]]) -> list[int]:
    """The columns that are genomes. None if this is a table with a row per gene, or per genome and KO."""
    if any(chosen(role, hints.choices, header) for role in ("genome", "gene", "count")):
        return []
    keys = [column_key(cell) for cell in header]
    ignored = {ko, *chosen("ignore", hints.choices, header)}
    named = [at for at, name in enumerate(header) if name and at not in ignored and keys[at] not in TOTALS]
    cells_of = {column: [cell_at(cells, column) for cells in body] for column in named}
    numbers = [column for column in named if _holds_counts(header[column], cells_of[column])]
    if hints.format == FORMAT:
        return numbers
    texts = [column for column in named if column not in numbers]
    has_thresholds = not set(keys).isdisjoint(headers.THRESHOLD_COLUMNS)
    if has_thresholds or all(is_blank(cell) for column in numbers for cell in cells_of[column]):
        return []
    if any(keys[at] in ORGANISM_COLUMNS or (at < ko and keys[at] in headers.GENE_COLUMNS) for at in texts):
        return []
    if len(numbers) == 1:
        kos_repeat = len({cells[ko] for cells in body}) < len(body)
        could_be_ids = kos_repeat and all(map(presence, cells_of[numbers[0]]))
        if (could_be_ids and not texts) or not all(headers.is_description(header[column]) for column in texts):
            return []

    # A column called `sample` is a genome if it holds counts, and it names genomes if it holds their numbers.
    could_be_names = [at for at in numbers if headers.is_like_a_genome(header[at]) and all(map(presence, cells_of[at]))]
    doubtful = [column for column in numbers if column in could_be_names or headers.is_unlike_a_genome(header[column])]
    # The counts of one genome, such as `count` and `tpm`, agree on what it has.
    patterns = {tuple(map(presence, cells_of[at])) for at in numbers if keys[at] in headers.COUNT_COLUMNS}
    if doubtful == numbers and could_be_names != numbers and len(patterns) < 2:
        return []
    if doubtful:
        role = "genome" if doubtful[0] in could_be_names else "count"
        raise table.unclear(
            f"If {listed(header[at] for at in numbers)} are all genomes, give --format {FORMAT}. "
            f"If {header[doubtful[0]]} is not one, give "
            f"{option_for('ignore', header, doubtful[0])}, or if it holds the {role}s of a table with a row for each "
            f"KO, {option_for(role, header, doubtful[0])}."
        )
    return numbers


def _repeated_ko(table: Table, line: int, ko: str) -> InputError:
    return table.fault(
        line,
        f"{ko} has a row already, with other counts. If a column names the genomes, give --column genome=NAME. If the "
        f"header does, give --format {FORMAT}, and a genome has a KO if any of its rows says so.",
    )


def _lacks_corner(header: list[str], cells: list[str]) -> bool:
    """R writes no header cell above the row names."""
    return len(cells) == len(header) + 1 and bool(cells[-1]) and presence(cells[-1]) is not None


def _holds_counts(name: str, cells: list[str]) -> bool:
    """Tell a genome, perhaps with a mistyped count, from a column of definitions or of ids such as 00010."""
    filled = Counter(filter(None, cells))
    if any(cell.isdecimal() and cell[0] == "0" and int(cell) for cell in filled):
        return False
    if all(map(is_blank, filled)):
        return not headers.is_description(name)
    return 2 * sum(count for cell, count in filled.items() if presence(cell) is None) <= filled.total()


class _Presence(dict[str, bool]):
    """A matrix has few distinct cells, so each is parsed once."""

    def __missing__(self, cell: str) -> bool:
        if (present := presence(cell)) is None:
            raise KeyError(cell)
        if len(self) < _MOST_REMEMBERED_CELLS:
            self[cell] = present
        return present


def _presences(
    table: Table, line: int, header: list[str], columns: Sequence[int], last_label: int
) -> Iterator[tuple[Row, NDArray[np.bool_]]]:
    """Each row below a line, and whether its counts are above zero. Its cells are given at least to `last_label`."""
    is_run = columns[-1] - columns[0] == len(columns) - 1
    counts_of = itemgetter(slice(columns[0], columns[-1] + 1)) if is_run else itemgetter(*columns)
    can_be_plain = is_run and columns[-1] == len(header) - 1 and last_label < columns[0]
    parse = _Presence().__getitem__
    for number, text in table.filled_lines(line):
        if can_be_plain and (plain := _plain_row(text, table.separator, columns)):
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


def _reading(
    table: Table, hints: Hints, header: list[str], genomes: dict[str, NDArray[np.int32]], roles: str, unused: list[int]
) -> Reading:
    summaries = _summaries(genomes)
    genomes = {name: held for name, held in genomes.items() if name not in summaries}
    rows = np.repeat(np.arange(len(genomes), dtype=np.int32), [len(held) for held in genomes.values()])
    kos = np.concatenate([np.empty(0, np.int32), *genomes.values()])
    reading = Reading(table.path, FORMAT, list(genomes), rows, kos, roles=roles)
    reading.followed = headers.followed(hints.choices, header)
    if names := [header[column] for column in unused if header[column]]:
        reading.notes.append(f"these columns are neither genomes nor KOs, and were passed over: {listed(names)}.")
    if summaries:
        reading.notes.append(f"these sum up the genomes, and were passed over: {listed(summaries)}.")
    return reading


def _summaries(genomes: dict[str, NDArray[np.int32]]) -> list[str]:
    """Those with a name such as `All` or `Average` that have each KO of two or more others, and no further one."""
    suspects = list(filter(headers.is_summary, genomes))
    if not suspects or len(genomes) - len(suspects) < 2:
        return []
    union = np.unique(np.concatenate([held for name, held in genomes.items() if name not in suspects]))
    return [name for name in suspects if np.array_equal(np.unique(genomes[name]), union)]
