"""KO annotations that are no plain tables: KofamScan's detail, and GFF3."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from hypertaxa.readers.layout import Hints
from hypertaxa.readers.pooling import MARKERS, MarkerGene, notes_on_pooling, prefix_of
from hypertaxa.readers.reading import UNNAMED, Reading, SideFileError
from hypertaxa.readers.table import Table
from hypertaxa.readers.values import kos_in
from hypertaxa.spreadsheet import column_key

# KofamScan's columns need not line up, and a hit may have no threshold.
_KOFAM_ROW = re.compile(
    r"""[\s,;"]*+ (?P<star>\*?+) [\s,;"]*+
    (?P<gene>[^\s"]{1,500}?) [\s,;"]++
    K(?P<ko>\d{5}) [\s,;"]++
    (?: (?:-|[\d.]++(?:,\d+)?) [\s,;"]++ )?  # The threshold.
    -?[\d.]++(?:,\d+)? [\s,;"]++             # The score.
    \d[\d.,]*(?:e[-+]?\d+)? (?![^\s,;"])     # The E-value.
    """,
    re.IGNORECASE | re.VERBOSE,
)
_KOFAM_WIDTH = 7
_UNANNOTATED_GENE = re.compile(r'[^\s*]+([\s,;"]+-)+')  # As `--report-unannotated` lists it.
_GFF_ROW = re.compile(r"(?:[^\t]*\t){3}\d+\t\d+\t[^\t]*\t[-+.?]\t[012.]\t(?P<attributes>.*)")
_GFF_KOS = re.compile(r"(?<![a-z])(?:kegg|ko|kofam)\w*[:=]\"?((?:K\d{5}\b[,|]?)+)", re.IGNORECASE)
_GFF_ID = re.compile(r"(?:^|;)ID=([^;]*)")


class Hit(NamedTuple):
    line: int
    gene: str
    kos: list[int]


def genome_of(gene: str, hints: Hints, table: Table, line: int) -> str:
    """What a gene's id has before the separator."""
    if not hints.gene_separator or not gene:
        return UNNAMED
    genome = prefix_of(gene, hints.gene_separator)
    if not genome:
        cause = f"the gene {gene!r} has no genome before {hints.gene_separator!r}"
        raise table.fault(line, f"{cause}. Check --gene-separator.")
    return genome


def _reading(table: Table, hints: Hints, format: str, hits: Iterable[Hit], roles: str) -> Reading:
    genomes: dict[str, set[int]] = {}
    marker_genes: set[MarkerGene] = set()
    for hit in hits:
        genomes.setdefault(genome_of(hit.gene, hints, table, hit.line), set()).update(hit.kos)
        if not MARKERS.isdisjoint(hit.kos):
            marker_genes.update((hit.gene, ko) for ko in MARKERS.intersection(hit.kos))
    notes = notes_on_pooling(marker_genes) if len(genomes) == 1 else []
    return Reading.of_kos(table.path, format, genomes or {UNNAMED: ()}, roles=roles, notes=notes)


def read_kofamscan(table: Table, hints: Hints) -> Reading | None:
    """KofamScan's `detail` and `detail-tsv`. A table that has lost the stars, or gained a column, is not read here."""
    if any(line.rstrip().count("\t") >= _KOFAM_WIDTH for _, line in table.head_lines):
        return None
    for number, line in table.head_lines:
        if line.lstrip('"').startswith("#") and (key := column_key(line)).startswith("genenamekothrshld"):
            if key.partition("kodefinition")[2]:
                return None
            header_line = number
        elif match := _KOFAM_ROW.match(line):
            has_star_column = match["star"] or line[0] in " \t,;" or line.startswith('""')
            if not has_star_column:
                return None
            header_line = number - 1
        else:
            continue
        hits = _kofamscan_hits(table, header_line, hints)
        reading = _reading(table, hints, "kofamscan", hits, "KOs from starred hits")
        if len(reading.organisms) == 1 and not reading.notes:
            reading.notes += table.notes_on_joining(header_line)
        return reading
    return None


def _kofamscan_hits(table: Table, after: int, hints: Hints) -> Iterator[Hit]:
    for number, line in table.filled_lines(after):
        # Ninety-nine hits in a hundred are below their threshold. They matter only if they can name a genome.
        if not hints.gene_separator and line[0] in " \t" and "*" not in line and line[-1] == "\n":
            continue
        if match := _KOFAM_ROW.match(line):
            yield Hit(number, match["gene"], [int(match["ko"])] if match["star"] else [])
        elif not _UNANNOTATED_GENE.fullmatch(line.strip('," ;\t\n')):
            raise table.fault(number, "this is no KofamScan hit (gene, KO, threshold, score). Is the file cut short?")


def read_gff(table: Table, hints: Hints) -> Reading | None:
    """The KOs among the attributes, as in `Dbxref=KEGG:K00845` and `ko=KO:K00845`."""
    first = next((line for _, line in table.head_lines if not line.startswith("#")), "")
    if not (table.data.startswith(b"##gff-version") or _GFF_ROW.match(first)):
        return None
    is_bakta = any(line.startswith("# Annotated with Bakta") for _, line in table.head_lines)
    reading = _reading(table, hints, "bakta" if is_bakta else "gff3", _gff_hits(table), "KOs from the attributes")
    if not len(reading.rows) and not is_bakta:
        raise SideFileError(
            f"{table.path}: this GFF has no KOs. Annotate the proteins with KofamScan or eggNOG-mapper."
        )
    return reading


def _gff_hits(table: Table) -> Iterator[Hit]:
    for number, line in table.filled_lines(0):
        if line.startswith(">"):  # The sequences follow.
            return
        if not (row := _GFF_ROW.match(line)):
            raise table.fault(number, "this is no row of GFF3, which has nine columns. Is the file cut short?")
        attributes = row["attributes"].replace("%2C", ",").replace("%3A", ":")
        if kos := kos_in(" ".join(_GFF_KOS.findall(attributes))):
            gene = _GFF_ID.search(attributes)
            yield Hit(number, gene[1] if gene else line.partition("\t")[0], kos)
