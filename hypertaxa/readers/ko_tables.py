"""Tables with a row per gene or per KO: those of known tools, people's own, and plain lists."""

import re
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from hypertaxa.errors import InputError
from hypertaxa.readers import headers
from hypertaxa.readers.annotations import genome_of
from hypertaxa.readers.columns import Body, Column, genome_names, read_body
from hypertaxa.readers.files import genome_name
from hypertaxa.readers.headers import option_for
from hypertaxa.readers.ko_layouts import other_layout, tool_layout
from hypertaxa.readers.layout import Hints, Layout, check_accounted, filled_in
from hypertaxa.readers.pooling import MARKERS, MarkerGene, has_repeated_markers, notes_on_pooling
from hypertaxa.readers.reading import UNNAMED, Reading
from hypertaxa.readers.table import Table
from hypertaxa.readers.values import (
    is_blank,
    is_broken_ko,
    is_number,
    is_other_id,
    kos_in,
    named_kos,
    not_a_ko,
)
from hypertaxa.spreadsheet import column_key

_MOST_KOS_OF_A_GENE = 5  # On average.
_EGGNOG_KOS = re.compile(r"(?:(?:ko:)?K\d{5}(?!\w)|[-,\n])*+")


def read_tool_table(table: Table, hints: Hints) -> Reading | None:
    layout = tool_layout(table)
    return _read(table, filled_in(layout, hints), hints) if layout else None


def read_ko_table(table: Table, hints: Hints) -> Reading | None:
    layout = other_layout(table, hints)
    return _read(table, filled_in(layout, hints), hints) if layout else None


def _read(table: Table, layout: Layout, hints: Hints) -> Reading:
    if not layout.features:
        raise InputError(f"{table.path}: --column leaves it no column of KOs. Name one with --column ko=NAME.")
    reading = _read_plain_eggnog(table, layout, hints) or _read_columns(table, layout, hints)
    reading.roles = layout.roles
    if len(reading.organisms) == 1 and not layout.genome and any(layout.header) and not reading.notes:
        reading.notes += table.notes_on_joining(layout.line)
    reading.followed = headers.followed(hints.choices, layout.header)
    return reading


def _least_width(layout: Layout) -> int:
    """These tools fill their rows, so a shorter one shows that the file was cut."""
    if layout.format == "eggnog":
        return max((at + 1 for at, name in enumerate(layout.header) if name), default=len(layout.header))
    return layout.features[0] + 1 if layout.format == "dram" else 0


def _read_plain_eggnog(table: Table, layout: Layout, hints: Hints) -> Reading | None:
    """The usual file of one genome needs only its column of KOs, which is found without splitting the rows."""
    if layout.format != "eggnog" or hints.gene_separator or len(layout.wanted) > 1:
        return None
    plain = table.plain_column(layout.line, layout.features[0])
    if not plain:
        return None
    width, cells = plain
    if width < _least_width(layout) or not _EGGNOG_KOS.fullmatch(cells):
        return None
    kos = kos_in(cells)
    return None if has_repeated_markers(kos) else Reading.of_kos(table.path, layout.format, {UNNAMED: set(kos)})


def _read_columns(table: Table, layout: Layout, hints: Hints) -> Reading:
    if hints.gene_separator and layout.gene is None and 0 not in layout.features:
        layout.gene = 0
    gene = layout.gene if hints.gene_separator and not layout.genome else None
    body = read_body(table, layout.line, layout.header, layout.wanted if gene is None else layout.wanted | {gene})
    _check_widths(table, layout, body)
    kos = [_kos_of(table, layout, body, position) for position in layout.features]
    has_ko = np.logical_or.reduce([column.per_row(bool) for column in kos])
    genomes, notes = genome_names(layout.genomes(body) if gene is None else _split_genes(table, body, gene, hints))
    is_orphan = has_ko & ~genomes.per_row(bool)
    if (layout.genome or gene is not None) and is_orphan.any():
        raise table.fault(body.lines[is_orphan.argmax()], "this row names no genome. Mend or remove it.")
    is_total = genomes.per_row(lambda name: column_key(name) in (*headers.TOTALS, "sum")) & ~has_ko
    is_present = has_ko & layout.presence(table, body, has_ko)
    notes += check_accounted(table, layout, body, genomes, kos[0], is_present)

    names = list(filter(None, genomes.where(~is_total).cells)) or [genome_name(table.path.name)]
    row_of = {name: row for row, name in enumerate(names)}
    owners = genomes.per_row(lambda name: row_of.get(name, 0), np.int32)
    rows, numbers = zip(*(_pairs(owners, column, is_present) for column in kos), strict=True)
    reading = Reading(table.path, layout.format, names, np.concatenate(rows), np.concatenate(numbers), notes=notes)
    has_labels = not layout.genome and layout.gene is None and 0 in layout.unaccounted
    if has_labels and is_present.sum() > 1 and len(reading.rows) > _MOST_KOS_OF_A_GENE * is_present.sum():
        raise table.unclear(
            f"Its rows have too many KOs for genes: if they are genomes give {option_for('genome', layout.header, 0)}, "
            f"and if not {option_for('gene', layout.header, 0)}."
        )
    if len(names) == 1 and not layout.genome and has_repeated_markers(reading.columns.tolist()):
        reading.notes += notes_on_pooling(_marker_genes(table, layout, kos, is_present))
    if layout.format != "bakta":  # Each of Bakta's rows lists several databases.
        others = body.columns[layout.features[0]].where(~has_ko)
        reading.other_rows = int((~others.per_row(is_blank)).sum())
        reading.other_ids = [cell.strip() for cell in others.cells if not is_blank(cell)][:3]
    return reading


def _marker_genes(table: Table, layout: Layout, kos: list[Column], is_present: NDArray[np.bool_]) -> set[MarkerGene]:
    """A table without gene ids has none: it may repeat a KO for each of its pathways."""
    if layout.gene is None and (0 in layout.features or (layout.header[0] and layout.format == "ko-table")):
        return set()
    position = layout.gene or 0
    genes = read_body(table, layout.line, layout.header, layout.wanted | {position}).columns[position]
    found: set[MarkerGene] = set()
    for column in kos:
        codes, numbers = _pairs(genes.codes, column, is_present)
        is_marker = np.isin(numbers, list(MARKERS))
        ids = [genes.cells[code].strip() for code in codes[is_marker]]
        found.update(zip(ids, numbers[is_marker].tolist(), strict=True))
    return found


def _check_widths(table: Table, layout: Layout, body: Body) -> None:
    least = _least_width(layout)
    if (width := min(body.widths, default=least)) < least:
        cause = f"this row has {width} of {max(least, len(layout.header))} columns"
        raise table.fault(body.lines[body.widths.index(width)], f"{cause}. Is the file cut short?")


def _kos_of(table: Table, layout: Layout, body: Body, position: int) -> Column:
    """The column with a tuple of KO numbers in each cell. Under a header, any other text is another database's."""
    column = body.columns[position].parsed(str.strip)
    has_header = any(layout.header)

    def parse(cell: str) -> tuple[int, ...]:
        if kos := kos_in(cell):
            return tuple(kos if has_header or len(kos) == 1 else named_kos(cell))
        may_be_other = layout.format != "eggnog" and (has_header or (is_other_id(cell) and not is_number(cell)))
        if is_broken_ko(cell) or not (may_be_other or is_blank(cell)):
            row = (column.codes == column.cells.index(cell)).argmax()
            raise not_a_ko(table, body.lines[row], cell)
        return ()

    return column.parsed(parse)


def _split_genes(table: Table, body: Body, gene: int, hints: Hints) -> Column:
    genes = body.columns[gene]
    first_rows = np.unique(genes.codes, return_index=True)[1]
    lines = {cell: body.lines[row] for cell, row in zip(genes.cells, first_rows.tolist(), strict=True)}
    return genes.parsed(lambda cell: genome_of(cell.strip(), hints, table, lines[cell]))


def _pairs(owners: NDArray[np.int32], kos: Column, is_present: NDArray[np.bool_]) -> tuple[NDArray, NDArray]:
    """Each KO of each row that is present, and beside it the row's owner."""
    sizes = np.array([len(cell) for cell in kos.cells], np.int32)
    numbers = np.fromiter(chain(*kos.cells), np.int32)
    first_of_cell = np.cumsum(sizes, dtype=np.int32) - sizes
    row_sizes = sizes[kos.codes] * is_present
    first_of_row = np.cumsum(row_sizes, dtype=np.int32) - row_sizes
    positions = np.repeat(first_of_cell[kos.codes] - first_of_row, row_sizes)
    positions += np.arange(len(positions), dtype=np.int32)
    return np.repeat(owners, row_sizes), numbers[positions]
