"""Long tables: a row per organism and hyperedge."""

import re

from hypertaxa.errors import InputError
from hypertaxa.readers.columns import genome_names, read_body
from hypertaxa.readers.files import tidy
from hypertaxa.readers.headers import ORGANISM_COLUMNS, chosen, followed
from hypertaxa.readers.layout import Hints, Layout, check_accounted, filled_in
from hypertaxa.readers.reading import Reading
from hypertaxa.readers.rules import rule_of
from hypertaxa.readers.table import Table, find_column
from hypertaxa.spreadsheet import column_key

_HYPEREDGE_COLUMNS = ("hyperedge", "hyperedges")
_KEGG_ID = re.compile(r"(cpd|gl|dr):([CGD]\d{5})\b", re.IGNORECASE)
_KEGG_LIST = re.compile(rf"\W*+(?:{_KEGG_ID.pattern}\W*+)++", re.IGNORECASE)


def read_long_table(table: Table, hints: Hints) -> Reading | None:
    for line, text in table.head_lines:
        if "hyperedge" in text.lower():
            header = [cell.strip() for cell in table.split(text)]
            keys = [column_key(cell) for cell in header]
            hyperedge = find_column(keys, _HYPEREDGE_COLUMNS)
            names_genomes = chosen("genome", hints.choices, header) or find_column(keys, ORGANISM_COLUMNS) is not None
            if hyperedge is not None and names_genomes:
                return _read(table, filled_in(Layout("long-table", line, header, [hyperedge]), hints), hints)
    return None


def _read(table: Table, layout: Layout, hints: Hints) -> Reading:
    body = read_body(table, layout.line, layout.header, layout.wanted)
    width = len(layout.header)
    if max(body.widths, default=0) > width:
        for line, cells in table.rows(layout.line):
            if any(cell.strip() for cell in cells[width:]):
                raise table.fault(line, "this row has more cells than the header. Separate compounds by spaces.")
    organisms, notes = genome_names(layout.genomes(body))
    hyperedges = body.columns[layout.features[0]].parsed(_compounds)
    is_kept = hyperedges.per_row(bool)
    if (is_half_filled := is_kept != organisms.per_row(bool)).any():
        line = body.lines[is_half_filled.argmax()]
        raise table.fault(line, "the organism or the hyperedge is missing. Mend or remove the row.")
    if not is_kept.any():
        raise InputError(f"{table.path}: the table has no rows. It needs one for each organism and hyperedge.")
    is_present = layout.presence(table, body, is_kept)
    check_accounted(table, layout, body, organisms, hyperedges, is_kept & is_present)
    organisms = organisms.where(is_kept)
    hyperedges = hyperedges.where(is_kept)
    joined = [edge[0] for edge in hyperedges.cells if len(edge) == 1 and re.search("[,;|]", edge[0])]
    if 2 * len(joined) > len(hyperedges.cells):
        raise InputError(f"{table.path}: {joined[0]!r} would be one compound. Separate compounds by spaces.")
    pairs = slice(None) if layout.count is None else is_present[is_kept]
    return Reading(
        table.path,
        layout.format,
        organisms.cells,
        organisms.codes[pairs],
        hyperedges.codes[pairs],
        hyperedges.cells,
        rule_of(hyperedges.cells),
        notes=notes,
        roles=layout.roles,
        followed=followed(hints.choices, layout.header),
    )


def _compounds(cell: str) -> tuple[str, ...]:
    """Spaces separate compounds. KEGG's ids hold no punctuation, so any will do between them."""
    if _KEGG_LIST.fullmatch(cell):
        return tuple(sorted({f"{kind.lower()}:{id.upper()}" for kind, id in _KEGG_ID.findall(cell)}))
    return tuple(sorted({token.rstrip(",;") for token in tidy(cell).split()} - {""}))
