"""The role of each column of a table, and the rule that a table is read only when all of them are accounted for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hypertaxa.errors import listed
from hypertaxa.readers import headers
from hypertaxa.readers.columns import Body, Column
from hypertaxa.readers.headers import chosen, option_for, title_of
from hypertaxa.readers.options import Choice
from hypertaxa.readers.reading import UNNAMED
from hypertaxa.readers.table import Table, find_column
from hypertaxa.readers.values import ABSENT, is_blank, is_ko, is_number, kos_in, named_kos, presence, starts_with_ko
from hypertaxa.spreadsheet import column_key

# A column repeats when it has at most this many distinct cells per row. A gene with several KOs repeats a little.
_REPEATING = 0.8
_REPEATING_AS_NO_GENES_DO = 0.5
# Real genomes share KOs. So among this many rows, a column that the KO decides describes the KO.
_ROWS_THAT_SHOW_A_DESCRIPTION = 100
_BV_BRC_ID = re.compile(r"[1-9]\d{2,}\.\d+")
_GENE_IDS = re.compile(r"(?:(?=[\w.:|-]*\d)[\w.:|-]++[\s,;]*+)++")


class Hints(NamedTuple):
    """What the user has said about the files of genomes."""

    format: str | None = None
    choices: tuple[Choice, ...] = ()
    gene_separator: str | None = None


@dataclass
class Layout:
    """Columns are given by position. A column without a name has "" in `header`."""

    format: str
    line: int  # The rows are below this one.
    header: list[str]
    features: list[int]  # Of KOs, or of hyperedges.
    genome: list[int] = field(default_factory=list)  # Several name a genome together.
    gene: int | None = None
    count: int | None = None
    score: tuple[int, ...] = ()  # A hit's score and its threshold.
    ignored: set[int] = field(default_factory=set)  # Known to change nothing.
    settled: frozenset[str] = frozenset()  # The roles that the user gave, and that no other column can have.

    @property
    def unaccounted(self) -> list[int]:
        accounted = {*self.features, *self.genome, self.gene, self.count, *self.score, *self.ignored}
        return [position for position in range(len(self.header)) if position not in accounted]

    @property
    def wanted(self) -> set[int]:
        """The columns that have to be read."""
        counts = [] if self.count is None else [self.count]
        return {*self.features, *self.genome, *counts, *self.score, *self.unaccounted}

    @property
    def roles(self) -> str:
        features = "hyperedges" if self.format == "long-table" else "KOs"
        roles: dict[str, Sequence[int | None]] = {
            "genomes": self.genome,
            "genes": [self.gene],
            features: self.features,
            "counts": [self.count],
            "scores and thresholds": self.score,
        }
        titles = {role: [title_of(self.header, at) for at in given if at is not None] for role, given in roles.items()}
        return "; ".join(f"{role} from {listed(names, 5)}" for role, names in titles.items() if names)

    def genomes(self, body: Body) -> Column:
        """Each row's genome, as typed."""
        if not self.genome:
            return Column([UNNAMED], np.zeros(len(body.lines), np.int32))
        names, *others = (body.columns[position] for position in self.genome)
        for other in others:
            pairs, codes = np.unique(np.stack([names.codes, other.codes], axis=1), axis=0, return_inverse=True)
            joined = [f"{names.cells[left].strip()}_{other.cells[right].strip()}" for left, right in pairs.tolist()]
            names = Column(joined, codes.astype(np.int32))
        return names

    def presence(self, table: Table, body: Body, rows: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Whether each row has a count above zero and a score that reaches its threshold. Only `rows` are checked."""
        is_present = np.ones(len(body.lines), bool)
        if self.count is not None:
            counts = body.columns[self.count]
            is_chosen_text = "count" in self.settled and not any(map(is_number, counts.cells))
            takes_text = is_chosen_text or self.format == "metabolic"  # A list of genes stands for their count.
            if not takes_text and (is_wrong := counts.per_row(lambda cell: presence(cell) is None) & rows).any():
                row = is_wrong.argmax()
                cell = counts.cells[counts.codes[row]]
                raise table.fault(body.lines[row], f"{cell[:40]!r} is not a count. Mend or remove the row.")
            is_present = counts.per_row(lambda cell: presence(cell) is not False)
        if self.score:
            scores, thresholds = (body.columns[position].per_row(_number, float) for position in self.score)
            is_present &= scores >= thresholds
        return is_present


def _number(cell: str) -> float:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return np.nan


def filled_in(layout: Layout, hints: Hints) -> Layout:
    """Give roles to the other columns: as the user says, and otherwise by their names."""
    given = {role: chosen(role, hints.choices, layout.header) for role in ("genome", "gene", "ko", "count", "ignore")}
    settled = frozenset(role for role, positions in given.items() if positions)
    taken = {position for positions in given.values() for position in positions}
    features = given["ko"] or [position for position in layout.features if position not in taken]
    keys = ["" if at in taken or at in features else column_key(name) for at, name in enumerate(layout.header)]

    def column_for(role: str, names: tuple[str, ...]) -> int | None:
        return given[role][0] if given.get(role) else find_column(keys, names)

    genome = column_for("genome", headers.ORGANISM_COLUMNS)
    gene = column_for("gene", headers.GENE_COLUMNS)
    count = column_for("count", headers.COUNT_COLUMNS)
    if count is None and layout.count not in taken:
        count = layout.count
    score = column_for("score", ("score",))
    threshold = column_for("threshold", headers.THRESHOLD_COLUMNS)
    if "gene" not in settled and not hints.gene_separator and gene is not None and features[:1] < [gene]:
        gene = None  # A table that starts from the KO may leave it blank for those that are absent.
    runners_up = {position for position, name in enumerate(layout.header) if headers.is_runner_up(name)}
    return replace(
        layout,
        features=features,
        genome=given["genome"] or ([] if genome is None else [genome]),
        gene=gene,
        count=count,
        score=() if score is None or threshold is None else (score, threshold),
        ignored={*layout.ignored, *given["ignore"], *runners_up},
        settled=settled,
    )


def check_accounted(
    table: Table, layout: Layout, body: Body, genomes: Column, features: Column, rows: NDArray[np.bool_]
) -> list[str]:
    """Stop if a column without a role could change the result, and otherwise return notes.

    `rows` are those that count: each gives some genome a KO or a hyperedge.
    """
    if not layout.unaccounted:
        return []
    takes_kos = "ko" not in layout.settled and layout.format != "long-table"
    has_row_per_ko = layout.gene is None and 0 in (*layout.features, *layout.genome)
    all_features = features.cells
    genomes = genomes.where(rows)
    features = features.where(rows)
    doubts = []
    notes = []
    for position in layout.unaccounted:
        name = layout.header[position]
        column = body.columns[position].where(rows).parsed(str.strip)
        is_first_and_unnamed = position == 0 and not name
        limit = _REPEATING_AS_NO_GENES_DO if is_first_and_unnamed else _REPEATING
        if takes_kos and _could_add_kos(body.columns[position], all_features):
            role = "ko"
        elif "count" not in layout.settled and (
            _could_be_counts(name, column, is_first_and_unnamed) or (has_row_per_ko and _lists_genes(name, column))
        ):
            role = "count"
        elif "genome" not in layout.settled and _could_name_genomes(name, column, genomes, features, limit):
            role = "genome"
        else:
            if is_first_and_unnamed and _could_name_genomes(name, column, genomes, features, _REPEATING):
                notes.append("column 1 repeats, and was taken for genes. If it names genomes, give --column genome=1.")
            continue
        doubts.append(_question(layout, position, role, column))
    if doubts:
        raise table.unclear(" ".join(doubts[:5]))
    return notes


def _question(layout: Layout, position: int, role: str, column: Column) -> str:
    """What was seen in a column, and the options that settle its role."""
    examples = listed((repr(cell[:30]) for cell in column.cells), 3)
    seen = {
        "ko": "holds KOs too",
        "count": f"has zeros or blanks, and could hold counts ({examples})",
        "genome": f"could name genomes ({examples})",
    }[role]
    # Choosing one column of KOs leaves out the others, so the option names them all.
    positions = [*layout.features, position] if role == "ko" else [position]
    if_so = " ".join(option_for(role, layout.header, each) for each in positions)
    is_usually_genes = role == "genome" and position == 0 and not layout.header[0]
    if_not = option_for("gene" if is_usually_genes else "ignore", layout.header, position)
    title = layout.header[position] or f"Column {position + 1}"
    could_be_matrix = role == "count" and layout.features == [0] and all(layout.header[1:]) and not layout.genome
    remedy = "give --format ko-matrix" if None not in map(presence, column.cells) else "put counts in them"
    otherwise = f" If the columns are genomes, {remedy}." if could_be_matrix else ""
    return f"{title} {seen}: if so give {if_so}, and if not {if_not}.{otherwise}"


def _could_add_kos(column: Column, features: list[tuple[int, ...]]) -> bool:
    """False of definitions that start with the KO that they define."""
    if not kos_in("\n".join(column.cells)):
        return False
    cells = list(filter(starts_with_ko, map(str.strip, column.cells)))
    return any(map(is_ko, cells)) or not set().union(*features).issuperset(named_kos(cell)[0] for cell in cells)


def _lists_genes(name: str, column: Column) -> bool:
    """Whether a column has ids beside some KOs, and nothing beside others."""
    if headers.is_description(name) and {"gene", "protein"}.isdisjoint(headers.words_of(name)):
        return False
    filled = [cell for cell in column.cells if not is_blank(cell)]
    return 0 < len(filled) < len(column.cells) and all(map(_GENE_IDS.fullmatch, filled))


def _could_be_counts(name: str, column: Column, could_be_row_numbers: bool) -> bool:
    if headers.is_measure(name) or (could_be_row_numbers and len(column.cells) == len(column.codes)):
        return False
    if not headers.is_description(name) and any(cell.lower() in ABSENT for cell in column.cells):
        return True
    if any(presence(cell) is None for cell in column.cells) or all(map(is_blank, column.cells)):
        return False
    return not all(map(presence, column.cells))


def _could_name_genomes(name: str, column: Column, genomes: Column, features: Column, limit: float) -> bool:
    if headers.is_like_a_genome(name):
        return not column.follows(genomes)
    rows = len(column.codes)
    features_repeat = len(features.cells) < rows
    if all(is_number(cell) or is_blank(cell) for cell in column.cells):
        # BV-BRC's genomes have ids such as 511145.12.
        if not features_repeat or not all(cell.isdecimal() or _BV_BRC_ID.fullmatch(cell) for cell in column.cells):
            return False
        limit = _REPEATING_AS_NO_GENES_DO
    if headers.is_description(name) or len(column.cells) > limit * rows or column.follows(genomes):
        return False
    return not (column.follows(features) and ((features_repeat and not name) or rows >= _ROWS_THAT_SHOW_A_DESCRIPTION))
