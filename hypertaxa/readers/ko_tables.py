"""Tables with a row per gene or per KO: those of known tools, people's own, and plain lists."""

import re
from itertools import chain, islice, takewhile
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hypertaxa.errors import InputError
from hypertaxa.readers import headers
from hypertaxa.readers.annotations import genome_of
from hypertaxa.readers.columns import Body, Column, genome_names, read_body
from hypertaxa.readers.files import genome_name
from hypertaxa.readers.headers import chosen, option_for, title_of
from hypertaxa.readers.layout import Hints, Layout, check_accounted, filled_in
from hypertaxa.readers.reading import UNNAMED, Reading
from hypertaxa.readers.table import HEAD_LINES, SPACES, Row, Table, cell_at
from hypertaxa.readers.values import (
    is_blank,
    is_broken_ko,
    is_ko,
    is_number,
    is_other_id,
    kos_in,
    not_a_ko,
    presence,
    rows_with_kos,
    starts_with_ko,
)
from hypertaxa.spreadsheet import column_key


class Tool(NamedTuple):
    """How a tool's table is known, by the keys of its columns."""

    format: str
    marks: set[str]  # Its header has all of these.
    own: str  # A pattern for the columns that the tool writes. Others were added, and must be accounted for.
    kos: tuple[str, ...] = headers.KO_COLUMNS


_EGGNOG_COLUMNS = (
    "query.*|seed.*|evalue|score|.*eggnog.*|maxannotlvl|cog.*|description|preferredname|gos|goterms|ec|kegg.*|brite"
    "|cazy|bigg.*|pfams|.*tax.*level|.*scope|taxceiling|farthestdonorlineage|annotationconfidence|.*og(s|name|cat|desc)"
    "|predictedgenename|bestog.*|md5"
)
_ANVIO_COLUMNS = "gene.*|source|function|evalue|orthology"
_DRAM_KOS = (*headers.KO_COLUMNS, "camperid")
TOOLS = (
    Tool("eggnog", {"seedortholog"}, _EGGNOG_COLUMNS),
    Tool("eggnog", {"seedeggnogortholog"}, _EGGNOG_COLUMNS),
    Tool("anvio", {"source", "function"}, _ANVIO_COLUMNS, ("accession",)),
    Tool("anvio", {"source", "geneid"}, _ANVIO_COLUMNS, ("enzymeaccession",)),
    Tool("dram", {"fasta"}, ".*", _DRAM_KOS),
    Tool("dram", {"inputfasta"}, ".*", _DRAM_KOS),
    Tool("dram", {"queryid", "sample", "rank"}, ".*", _DRAM_KOS),
    Tool("bakta", {"sequenceid", "product"}, "sequenceid|type|st(art|op|rand)|locustag|gene|product", ("dbxrefs",)),
    Tool("img", {"geneoid"}, "gene.*|percent.*|query.*|subj.*|evalue|bitscore|koname|ec|imgkoflag"),
    Tool(
        "microbeannotator", {"queryid", "koproduct"}, ".*id|.*product|.*go.*|taxonomy|interpro|pfam|ecnumber|database"
    ),
)
_EGGNOG_KOS = re.compile(r"(?:(?:ko:)?K\d{5}(?!\w)|[-,\n])*+")
_EGGNOG_SEED = re.compile(r"\d+\.(\S*[^\d\s]\S*|\d{7,})")  # A taxon's id, a point and a protein's id.
_NARROWEST_EGGNOG = 17
_NARROWEST_IMG = 11
_METABOLIC_FILE = re.compile(r".+\.(hits|result)\.txt(\.gz)?")


def read_tool_table(table: Table, hints: Hints) -> Reading | None:
    layout = _tool_with_header(table) or _tool_without_header(table)
    return layout and _read(table, filled_in(layout, hints), hints)


def read_ko_table(table: Table, hints: Hints) -> Reading | None:
    rows = rows_with_kos(table)
    examples = list(islice(rows, HEAD_LINES))
    if examples and table.may_be_wider(width := max(len(cells) for _, cells in examples)):
        examples += {len(row[1]): row for row in rows if len(row[1]) > width}.values()
    layout = _with_header(table, examples, hints) or _without_header(table, examples, hints)
    return layout and _read(table, filled_in(layout, hints), hints)


def _above_the_kos(table: Table) -> list[Row]:
    return list(takewhile(lambda row: not any(map(starts_with_ko, row[1])), table.head))


def _tool_with_header(table: Table) -> Layout | None:
    for line, header in _above_the_kos(table):
        keys = [column_key(cell) for cell in header]
        for tool in TOOLS:
            if tool.marks.issubset(keys) and (kos := [at for at, key in enumerate(keys) if key in tool.kos]):
                own = {at for at, key in enumerate(keys) if re.fullmatch(tool.own, key) and key not in _ROLE_COLUMNS}
                return Layout(tool.format, line, header, kos, ignored=own)
    return None


_ROLE_COLUMNS = frozenset({*headers.ORGANISM_COLUMNS, *headers.COUNT_COLUMNS})


def _tool_without_header(table: Table) -> Layout | None:
    """eggNOG-mapper with `--no_file_comments`, and the `ko.tsv` of IMG's pipeline."""
    for line, cells in table.head:
        if len(cells) >= _NARROWEST_EGGNOG and _EGGNOG_SEED.fullmatch(cells[1]) and all(map(is_number, cells[2:4])):
            # From version 2.1 on, the fifth column has the orthologous groups.
            format, width, ko = "eggnog", _NARROWEST_EGGNOG, 11 if "@" in cells[4] else 8
        elif len(cells) >= _NARROWEST_IMG and cells[2].startswith("KO:K") and all(map(is_number, cells[3:8])):
            format, width, ko = "img", _NARROWEST_IMG, 2
        else:
            continue
        return Layout(format, line - 1, [""] * width, [ko], ignored=set(range(width)))
    return None


def _with_header(table: Table, examples: list[Row], hints: Hints) -> Layout | None:
    """Of the rows above the first KO, the header is the one that names the most known columns."""
    known = {*headers.KO_COLUMNS, *headers.GENE_COLUMNS, *_ROLE_COLUMNS, *(column_key(c.column) for c in hints.choices)}
    known -= {key for key in known if key.isdecimal()}
    candidates = [row for row in _above_the_kos(table) if _could_be_header(table, row[1], examples)]
    if not candidates:
        return None
    line, header = max(candidates, key=lambda row: len(known.intersection(map(column_key, row[1]))))
    width = max((len(cells) for _, cells in examples), default=0)
    if _lacks_corner(header, examples):
        header = ["", *header]
    if table.separator != SPACES:
        header = header + [""] * (width - len(header))
    keys = [column_key(cell) for cell in header]
    kos = chosen("ko", hints.choices, header) or [at for at, key in enumerate(keys) if key in headers.KO_COLUMNS]
    if not examples:
        has_rows = line < table.head[-1][0]
        is_annotation = kos and (not has_rows or not set(keys).isdisjoint(headers.GENE_COLUMNS))
        return Layout("ko-table", line, header, kos) if is_annotation else None
    if not kos:
        kos = [_first_ko_column(examples)]
        if kos[0] > 1 or re.search("missing|absent|lack|definition", keys[kos[0]]):
            raise _unnamed_kos(table, header, kos[0])
    has_thresholds = not set(keys).isdisjoint(headers.THRESHOLD_COLUMNS)
    return Layout("kofamscan" if has_thresholds else "ko-table", line, header, kos)


def _could_be_header(table: Table, cells: list[str], examples: list[Row]) -> bool:
    """False of a title such as `KO list of bin 1`, and of a row whose gene has no KO."""
    if not examples or _lacks_corner(cells, examples):
        return any(column_key(cell) in headers.KO_COLUMNS for cell in cells)
    widths = [len(example) for _, example in examples]
    if table.separator == SPACES and len(cells) > max(widths):
        return False
    name = cell_at(cells, _first_ko_column(examples))
    if column_key(name) in headers.KO_COLUMNS:
        return True
    is_name = not (is_blank(name) or is_other_id(name) or is_broken_ko(name))
    return is_name and sum(map(bool, cells)) > 1 and len(cells) >= min(*widths, 3) and not any(map(is_number, cells))


def _lacks_corner(header: list[str], examples: list[Row]) -> bool:
    """R writes no header cell above the row names."""
    if not examples or any(len(cells) != len(header) + 1 for _, cells in examples):
        return False
    ko = _first_ko_column(examples)
    return ko > 0 and column_key(header[ko - 1]) in headers.KO_COLUMNS


def _first_ko_column(examples: list[Row]) -> int:
    return min(next(at for at, cell in enumerate(cells) if starts_with_ko(cell)) for _, cells in examples)


def _unnamed_kos(table: Table, header: list[str], ko: int) -> InputError:
    return InputError(
        f"{table.path}: it is not clear how to read this table. {title_of(header, ko)} holds KOs: if they are those "
        f"that the genomes have, give {option_for('ko', header, ko)}."
    )


def _without_header(table: Table, examples: list[Row], hints: Hints) -> Layout | None:
    """A list of KOs, or genes with their KOs. Either may have several KOs to a row."""
    if not examples:
        return None
    ko = _first_ko_column(examples)
    widths = [len(cells) for _, cells in examples]
    # Between spaces, the words of a definition are one column.
    width = min(max(widths), max(min(widths), ko + 2)) if table.separator == SPACES else max(widths)
    header = [""] * width
    if ko > 1 and not chosen("ko", hints.choices, header):
        raise _unnamed_kos(table, header, ko)
    filled = [[cell for _, cells in examples if not is_blank(cell := cell_at(cells, at))] for at in range(width)]
    kos = [ko, *takewhile(lambda at: filled[at] and all(map(is_ko, filled[at])), range(ko + 1, width))]
    layout = Layout("koala" if ko else "ko-list", _last_title_line(table, ko), header, kos)
    numbers = [at for at in range(ko + 1, width) if filled[at] and all(map(is_number, filled[at]))]
    if ko == 0 and len(numbers) > 1 and not hints.choices:
        raise table.fault(examples[0][0], "these counts have no header that names their genomes. Add one.")
    if ko == 0 and 1 in numbers:
        layout.count = 1
    if (
        ko == 0
        and width > 1
        and (_METABOLIC_FILE.fullmatch(table.path.name) or _has_genes_or_blanks(filled, len(examples)))
    ):
        layout.format = "metabolic"
    # KOALA's detail has a definition and a score, then the runner-up and its score.
    if ko == 1 and width > 3 and filled[3] and 2 not in numbers and all(map(is_number, filled[3])):
        layout.ignored = {3, 4, 5} if all(map(is_ko, chain(*filled[4:5]))) else set()
    if hints.format == layout.format:
        layout.ignored = set(range(width)) - {layout.count}
    return layout


def _has_genes_or_blanks(filled: list[list[str]], rows: int) -> bool:
    """METABOLIC lists every KO, and beside those that a genome has, their count or their genes."""
    beside = filled[1] if len(filled) > 1 and not any(filled[2:]) else []
    return 0 < len(beside) < rows and all(is_other_id(cell) and not is_ko(cell) for cell in beside)


def _last_title_line(table: Table, ko: int) -> int:
    """Above the first KO there may be titles, and then genes that have none."""
    last = 0
    for line, cells in _above_the_kos(table):
        text = cell_at(cells, ko)
        if not (is_broken_ko(text) or is_other_id(text)) and (not ko or not is_blank(text) or " " in cells[0]):
            last = line
    return last


def _read(table: Table, layout: Layout, hints: Hints) -> Reading:
    reading = _read_plain_eggnog(table, layout, hints) or _read_columns(table, layout, hints)
    reading.roles = layout.roles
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
    if plain and plain[0] >= _least_width(layout) and _EGGNOG_KOS.fullmatch(plain[1]):
        return Reading.of_kos(table.path, layout.format, {UNNAMED: set(kos_in(plain[1]))})
    return None


def _read_columns(table: Table, layout: Layout, hints: Hints) -> Reading:
    if not layout.features:
        raise InputError(f"{table.path}: --column leaves it no column of KOs. Name one with --column ko=NAME.")
    splits_genes = hints.gene_separator and not layout.genome and (layout.gene is not None or 0 not in layout.features)
    gene = layout.gene or 0
    if splits_genes:
        layout.gene = gene
    wanted = layout.wanted | {gene} if splits_genes else layout.wanted - ({layout.gene} - {*layout.features})
    lists_genes = layout.format == "metabolic" and layout.count is None and len(layout.header) > 1
    body = read_body(table, layout.line, layout.header, wanted | {1} if lists_genes else wanted)
    if body.widths and min(body.widths) < (least := _least_width(layout)):
        row = next(row for row, width in enumerate(body.widths) if width < least)
        cause = f"this row has {body.widths[row]} of {max(least, len(layout.header))} columns"
        raise table.fault(body.lines[row], f"{cause}. Is the file cut short?")

    kos = [_kos_of(table, layout, body, position) for position in layout.features]
    has_ko = np.logical_or.reduce([column.per_row(bool) for column in kos])
    genomes, notes = genome_names(_split_genes(table, body, gene, hints) if splits_genes else layout.genomes(body))
    if layout.genome or splits_genes:
        is_named = genomes.per_row(bool)
        if (is_orphan := has_ko & ~is_named).any():
            raise table.fault(body.lines[is_orphan.argmax()], "this row names no genome. Mend or remove it.")
    is_present = layout.presence(table, body, has_ko)
    if lists_genes:
        is_present = body.columns[1].per_row(lambda cell: presence(cell) is not False)
    else:
        notes += check_accounted(table, layout, body, genomes, kos[0], has_ko & is_present)

    is_total = genomes.per_row(lambda name: column_key(name) in headers.TOTALS)
    is_present &= ~is_total
    names = list(filter(None, genomes.where(~is_total).cells)) or [genome_name(table.path.name)]
    row_of = {name: row for row, name in enumerate(names)}
    owners = genomes.per_row(lambda name: row_of.get(name, 0), np.int32)
    rows, numbers = zip(*(_pairs(owners, column, is_present) for column in kos), strict=True)
    reading = Reading(table.path, layout.format, names, np.concatenate(rows), np.concatenate(numbers), notes=notes)
    if layout.format != "bakta" and not has_ko.all():  # Each of Bakta's rows lists several databases.
        others = body.columns[layout.features[0]].where(~has_ko)
        reading.other_rows = int((~others.per_row(is_blank)).sum())
        reading.other_ids = [cell.strip() for cell in others.cells if not is_blank(cell)][:3]
    return reading


def _kos_of(table: Table, layout: Layout, body: Body, position: int) -> Column:
    """The column with a tuple of KO numbers in each cell. Under a header, any other text is another database's."""
    column = body.columns[position].parsed(str.strip)
    has_header = any(layout.header)

    def parse(cell: str) -> tuple[int, ...]:
        kos = kos_in(cell)
        if kos:
            return tuple(kos if has_header or is_ko(cell) else kos[:1])  # A definition may mention another KO.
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
