"""Finding the header and the KO columns of a table with a row per gene or per KO."""

import re
from collections.abc import Callable
from functools import partial
from itertools import islice, takewhile
from typing import NamedTuple

from hypertaxa.errors import InputError
from hypertaxa.readers import headers
from hypertaxa.readers.headers import chosen, option_for, title_of
from hypertaxa.readers.layout import Hints, Layout
from hypertaxa.readers.table import HEAD_LINES, SPACES, Row, Table, cell_at
from hypertaxa.readers.values import (
    is_blank,
    is_broken_ko,
    is_ko,
    is_number,
    is_other_id,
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
    Tool("dram", {"fasta", "rank"}, ".*", _DRAM_KOS),
    Tool("dram", {"inputfasta", "rank"}, ".*", _DRAM_KOS),
    Tool("dram", {"queryid", "sample", "rank"}, ".*", _DRAM_KOS),
    Tool("bakta", {"sequenceid", "product"}, "sequenceid|type|st(art|op|rand)|locustag|gene|product", ("dbxrefs",)),
    Tool("img", {"geneoid"}, "gene.*|percent.*|query.*|subj.*|evalue|bitscore|koname|ec|imgkoflag"),
    Tool(
        "microbeannotator", {"queryid", "koproduct"}, ".*id|.*product|.*go.*|taxonomy|interpro|pfam|ecnumber|database"
    ),
)
_ROLE_COLUMNS = frozenset({*headers.ORGANISM_COLUMNS, *headers.COUNT_COLUMNS})
_EGGNOG_SEED = re.compile(r"\d+\.(\S*[^\d\s]\S*|\d{7,})")  # A taxon's id, a point and a protein's id.
_NARROWEST_EGGNOG = 17
_NARROWEST_IMG = 11
_METABOLIC_FILE = re.compile(r".+\.(hits|result)\.txt(\.gz)?")
# KEGG Mapper takes `# name` for the start of an organism, and `head` and `tail` put `==> name <==` above each file.
_SECTION = re.compile(rb"\n(#[ \t]*[^\s#]+|==> .* <==)\s*\n[^#\s]")


def tool_layout(table: Table) -> Layout | None:
    """The layout of a known tool's table."""
    for line, header in _above_the_kos(table):
        keys = [column_key(cell) for cell in header]
        for tool in TOOLS:
            if tool.marks.issubset(keys) and (kos := [at for at, key in enumerate(keys) if key in tool.kos]):
                own = {at for at, key in enumerate(keys) if re.fullmatch(tool.own, key) and key not in _ROLE_COLUMNS}
                return Layout(tool.format, line, header, kos, ignored=own)
    for line, cells in table.head:
        # eggNOG-mapper with `--no_file_comments`. From version 2.1 on, the fifth column has the orthologous groups.
        if len(cells) >= _NARROWEST_EGGNOG and _EGGNOG_SEED.fullmatch(cells[1]) and all(map(is_number, cells[2:4])):
            ko, widest = (11, 21) if "@" in cells[4] else (8, 22)
            return _bare_layout("eggnog", line, ko, len(cells) if len(cells) > widest else _NARROWEST_EGGNOG, widest)
        if len(cells) >= _NARROWEST_IMG and cells[2].startswith("KO:K") and all(map(is_number, cells[3:8])):
            return _bare_layout("img", line, 2, len(cells), _NARROWEST_IMG)
    return None


def _bare_layout(format: str, first_line: int, ko: int, width: int, own_width: int) -> Layout:
    """Columns beyond the tool's own were added, and must be accounted for."""
    return Layout(format, first_line - 1, [""] * width, [ko], ignored=set(range(own_width)))


def other_layout(table: Table, hints: Hints) -> Layout | None:
    """The layout of any other table, told from its first rows with KOs and from any that are wider."""
    rows = rows_with_kos(table)
    examples = list(islice(rows, HEAD_LINES))
    width = max((len(cells) for _, cells in examples), default=0)
    if examples and table.may_be_wider(width):
        examples += {len(cells): (line, cells) for line, cells in rows if len(cells) > width}.values()
    return _with_header(table, examples, hints) or _without_header(table, examples, hints)


def _above_the_kos(table: Table) -> list[Row]:
    return list(takewhile(lambda row: not any(map(starts_with_ko, row[1])), table.head))


def _with_header(table: Table, examples: list[Row], hints: Hints) -> Layout | None:
    """Of the rows above the first KO, the header is the one that names the most known columns."""
    known = {*headers.KO_COLUMNS, *headers.GENE_COLUMNS, *_ROLE_COLUMNS}
    known.update(column_key(choice.column) for choice in hints.choices if not choice.column.isdecimal())
    ko = _first_ko_column(examples) if examples else 0
    candidates = [row for row in _above_the_kos(table) if _could_be_header(table, row[1], examples, ko)]
    if not candidates:
        return None
    line, header = max(candidates, key=lambda row: len(known.intersection(map(column_key, row[1]))))
    width = max((len(cells) for _, cells in examples), default=0)
    if _lacks_corner(header, examples, ko):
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
        kos = [ko]
        if ko > 1 or re.search("missing|absent|lack|definition", keys[ko]):
            raise _unnamed_kos(table, header, ko)
    has_thresholds = not set(keys).isdisjoint(headers.THRESHOLD_COLUMNS)
    return Layout("kofamscan" if has_thresholds else "ko-table", line, header, kos)


def _could_be_header(table: Table, cells: list[str], examples: list[Row], ko: int) -> bool:
    """False of a title such as `KO list of bin 1`, and of a row whose gene has no KO."""
    if not examples or _lacks_corner(cells, examples, ko):
        return any(column_key(cell) in headers.KO_COLUMNS for cell in cells)
    widths = [len(example) for _, example in examples]
    if table.separator == SPACES and len(cells) > max(widths):
        return False
    name = cell_at(cells, ko)
    if column_key(name) in headers.KO_COLUMNS:
        return True
    if is_blank(name) or is_other_id(name) or is_broken_ko(name) or any(map(is_number, cells)):
        return False
    return sum(map(bool, cells)) > 1 and len(cells) >= min(*widths, 3)


def _lacks_corner(header: list[str], examples: list[Row], ko: int) -> bool:
    """R writes no header cell above the row names."""
    is_short = ko > 0 and all(len(cells) == len(header) + 1 for _, cells in examples)
    return is_short and column_key(header[ko - 1]) in headers.KO_COLUMNS


def _first_ko_column(examples: list[Row]) -> int:
    return min(next(at for at, cell in enumerate(cells) if starts_with_ko(cell)) for _, cells in examples)


def _unnamed_kos(table: Table, header: list[str], ko: int) -> InputError:
    return table.unclear(
        f"{title_of(header, ko)} holds KOs: if they are those that the genomes have, "
        f"give {option_for('ko', header, ko)}."
    )


def _without_header(table: Table, examples: list[Row], hints: Hints) -> Layout | None:
    """A list of KOs, or genes with their KOs. Either may have several KOs to a row."""
    if not examples:
        return None
    ko = _first_ko_column(examples)
    widths = [len(cells) for _, cells in examples]
    width = max(widths)
    if table.separator == SPACES and min(widths) < width:  # The words of a definition are one column.
        width = min(width, max(min(widths), ko + 2))
    header = [""] * width
    if ko > 1 and not chosen("ko", hints.choices, header):
        raise _unnamed_kos(table, header, ko)
    filled = {at: [cell for _, cells in examples if not is_blank(cell := cell_at(cells, at))] for at in range(width)}

    def holds_only(test: Callable[[str], bool], position: int) -> bool:
        return bool(filled.get(position)) and all(map(test, filled[position]))

    kos = [ko, *takewhile(partial(holds_only, is_ko), range(ko + 1, width))]
    numbers = [position for position in range(ko + 1, width) if holds_only(is_number, position)]
    layout = Layout("koala" if ko else "ko-list", _last_title_line(table, ko), header, kos)
    if ko == 0:
        if len(numbers) > 1 and not hints.choices:
            raise table.fault(examples[0][0], "these counts have no header that names their genomes. Add one.")
        layout.count = 1 if 1 in numbers else None
        # METABOLIC lists every KO, and beside those that a genome has, their count or their genes.
        has_gaps = kos == [0] and holds_only(is_other_id, 1) and len(filled[1]) < len(examples) and not filled.get(2)
        is_named_so = hints.format == "metabolic" or _METABOLIC_FILE.fullmatch(table.path.name)
        if width > 1 and (is_named_so or (has_gaps and layout.count)):
            layout.format = "metabolic"
            layout.count = 1
        elif has_gaps and not hints.format and not hints.choices:
            raise table.unclear(
                "Column 2 has gaps: if the genome lacks the KOs beside them give --format metabolic, and if not "
                "--format ko-list."
            )
    elif numbers[:1] == [3] and all(map(is_ko, filled.get(4, ()))):
        layout.ignored = {3, 4, 5}  # KOALA's detail has a definition and a score, then the runner-up and its score.
    if hints.format == layout.format:
        layout.ignored = set(range(width))
    else:
        _refuse_sections(table, examples[0][0], layout.format)
    return layout


def _refuse_sections(table: Table, first_line: int, format: str) -> None:
    below = table.data.split(b"\n", first_line - 1)[-1]
    if (b"#" in below or b"==>" in below) and (section := _SECTION.search(below)):
        raise table.unclear(
            f"Lines such as {section[1].decode(errors='replace')[:40]!r} divide it: if they name genomes give a file "
            f"for each, and if not --format {format}."
        )


def _last_title_line(table: Table, ko: int) -> int:
    """Above the first KO there may be titles, and then genes that have none."""
    last = 0
    for line, cells in _above_the_kos(table):
        text = cell_at(cells, ko)
        is_bare_gene = ko > 0 and is_blank(text) and " " not in cells[0]
        if not (is_bare_gene or is_broken_ko(text) or is_other_id(text)):
            last = line
    return last
