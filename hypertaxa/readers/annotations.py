"""KO annotations with a row per gene or per KO: KofamScan, KOALA, eggNOG-mapper, DRAM, anvi'o, plain lists."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, takewhile

from hypertaxa.errors import InputError
from hypertaxa.readers.files import tidy
from hypertaxa.readers.reading import UNNAMED, Reading
from hypertaxa.readers.table import MISSING, ORGANISM_COLUMNS, SPACES, Row, Table, cell_at, column_key, find_column
from hypertaxa.readers.values import KO_COLUMNS, is_ko, is_number, kos_in, presence, starts_with_ko

Hit = tuple[int, str, str, list[int]]  # A line, the genome (if the format names it), the gene, and its KOs.
Found = tuple[str, Iterable[Hit]]

GENE_COLUMNS = (
    *("query", "queryname", "gene", "genename", "geneid", "genecallersid", "genecallerid", "idprotein"),
    *("protein", "proteinid", "locustag", "orf", "orfid", "seqid"),
)
COUNT_COLUMNS = (
    "count",
    "counts",
    "copies",
    "copynumber",
    "abundance",
    "n",
    "freq",
    "frequency",
    "value",
    "present",
    "genes",
    "ngenes",
    "numgenes",
    "genecount",
    "hits",
    "tpm",
)
THRESHOLD_COLUMNS = ("thrshld", "threshold")
_KNOWN_COLUMNS = frozenset({*GENE_COLUMNS, *ORGANISM_COLUMNS, *COUNT_COLUMNS, *THRESHOLD_COLUMNS, "score", "source"})

_KOFAM_ROW = re.compile(
    r'[\s,;"]*+(?P<star>\*?+)[\s,;"]*+(?P<gene>[^\s"]{1,500}?)[\s,;"]++K(?P<ko>\d{5})[\s,;"]++'
    r'(?:(?:-|[\d.]++(?:,\d+)?)[\s,;"]++)?-?[\d.]++(?:,\d+)?[\s,;"]++\d[\d.,]*(?:e[-+]?\d+)?(?![^\s,;"])',
    re.IGNORECASE,
)
_EGGNOG_KOS = re.compile(r"(?:(?:ko:)?K\d{5}(?!\w)|[-,\n])*+")
_MISTYPED_KO = re.compile(r"(ko:)?k\d{1,7}", re.IGNORECASE)


def read_kofamscan(table: Table, gene_separator: str | None) -> Reading | None:
    return _reading(_kofamscan(table, bool(gene_separator)), table, gene_separator)


def read_annotations(table: Table, gene_separator: str | None) -> Reading | None:
    every_gene = bool(gene_separator)
    found = _with_header(table, every_gene) or _bare_eggnog(table, every_gene) or _without_header(table)
    return _reading(found, table, gene_separator)


def _reading(found: Found | None, table: Table, gene_separator: str | None) -> Reading | None:
    if found is None:
        return None
    format, hits = found
    genomes: dict[str, set[int]] = {}
    for line, genome, gene, kos in hits:
        if gene_separator and gene and not genome:
            genome = _genome_of(gene, gene_separator, table, line)
        if genome not in genomes:
            genomes[genome] = set()
        genomes[genome].update(kos)
    return Reading.of_kos(table.path, format, genomes or {UNNAMED: ()})


def not_a_ko(table: Table, line: int, text: str) -> InputError:
    return table.fault(line, f"{text[:40]!r} is not a KO such as K00001. Mend or remove the row.")


def _genome_of(gene: str, separator: str, table: Table, line: int) -> str:
    prefix, found, _ = gene.partition(separator)
    if not (found and (genome := tidy(prefix.rstrip("-_.|:")))):
        raise table.fault(line, f"the gene {gene!r} has no genome before {separator!r}. Check --gene-separator.")
    return genome


def _kofamscan(table: Table, every_gene: bool) -> Found | None:
    """KofamScan's `detail` and `detail-tsv`. Its columns need not line up, and a hit may have no threshold."""
    for number, line in table.head_lines:
        if line.lstrip('"').startswith("#") and column_key(line).startswith("genenamekothrshld"):
            return "kofamscan", _starred_hits(table, number, every_gene)
        if match := _KOFAM_ROW.match(line):
            starless = not (match["star"] or line[0] in " \t,;" or line.startswith('""'))
            return None if starless else ("kofamscan", _starred_hits(table, number - 1, every_gene))
    return None


def _starred_hits(table: Table, after: int, every_gene: bool) -> Iterator[Hit]:
    for number, line in table.filled_lines(after):
        if not every_gene and line[0] in " \t" and "*" not in line and line[-1] == "\n":
            continue  # Ninety-nine hits in a hundred are below their threshold.
        if match := _KOFAM_ROW.match(line):
            yield number, UNNAMED, match["gene"], [int(match["ko"])] if match["star"] else []
        elif not _is_unannotated(line.strip('," ;\t\n')):
            raise table.fault(number, "this is no KofamScan hit (gene, KO, threshold, score). Is the file cut short?")


def _is_unannotated(text: str) -> bool:
    """A gene that `--report-unannotated` lists, with dashes for the rest."""
    return re.fullmatch(r'[^\s*]+([\s,;"]+-)+', text) is not None


def _with_header(table: Table, every_gene: bool) -> Found | None:
    """Any table that names its KO column. Of several, such as a best and a second best, the first counts."""
    headers = []
    for number, cells in table.head:
        if any(map(starts_with_ko, cells)):
            break
        keys = [column_key(cell) for cell in cells]
        if (ko := find_column(keys, KO_COLUMNS)) is None and "source" in keys:
            ko = find_column(keys, ["accession"])
        if ko is not None:
            headers.append((len(_KNOWN_COLUMNS.intersection(keys)), -number, keys, ko))
    if not headers:
        return None
    _, place, keys, ko = max(headers)
    if "source" in keys and "accession" in keys:
        format, ko = "anvio", keys.index("accession")
    elif any(key.startswith("seed") for key in keys):
        format = "eggnog"
    elif "fasta" in keys:
        format = "dram"
    else:
        format = "kofamscan" if find_column(keys, THRESHOLD_COLUMNS) is not None else "ko-table"
        if _is_title(table, -place, keys, ko):
            return None
    return format, _column_hits(table, -place, keys, ko, format, every_gene)


def _is_title(table: Table, line: int, keys: list[str], ko: int) -> bool:
    """Whether a line such as `KO list of bin 1` only looks like a header."""
    below = [cells for number, cells in table.head if number > line and any(map(is_ko, cells))]
    is_too_wide = table.separator == SPACES and all(len(cells) < len(keys) for cells in below)
    return bool(below) and (is_too_wide or not any(starts_with_ko(cell_at(cells, ko)) for cells in below))


def _bare_eggnog(table: Table, every_gene: bool) -> Found | None:
    """eggNOG-mapper with `--no_file_comments`. From 2.1 on, the fifth column has the orthologous groups."""
    for number, cells in table.head:
        if len(cells) >= 17 and is_number(cells[2]) and is_number(cells[3]) and _is_seed(cells[1]):
            ko = 11 if "@" in cells[4] else 8
            return "eggnog", _column_hits(table, number - 1, ["query", *[""] * 16], ko, "eggnog", every_gene)
    return None


def _is_seed(cell: str) -> bool:
    """A taxon's id, a point and a protein's id. A protein's id can be a long number."""
    return re.fullmatch(r"\d+\.(\S*[^\d\s]\S*|\d{7,})", cell) is not None


def _column_hits(table: Table, header: int, keys: list[str], ko: int, format: str, every_gene: bool) -> Iterator[Hit]:
    gene, genome, count = (find_column(keys, names) for names in (GENE_COLUMNS, ORGANISM_COLUMNS, COUNT_COLUMNS))
    threshold, score = find_column(keys, THRESHOLD_COLUMNS), find_column(keys, ["score"])
    width = max(len(keys) - sum(1 for _ in takewhile(lambda key: not key, reversed(keys))), ko + 1)
    least = width if format == "eggnog" else ko + 1 if format == "dram" else 0
    if format == "eggnog" and not every_gene and genome is None:
        plain = table.plain_column(header, ko)
        if plain and plain[0] >= least and _EGGNOG_KOS.fullmatch(plain[1]):
            yield header, UNNAMED, "", kos_in(plain[1])
            return
    for number, cells in table.rows(header):
        if len(cells) < least:
            raise table.fault(number, f"this row has {len(cells)} of {width} columns. Is the file cut short?")
        text = cell_at(cells, ko)
        kos = kos_in(text)
        if (
            not kos and text.lower().lstrip("-") not in MISSING and format != "anvio"
        ):  # Anvi'o lists other databases too.
            if column_key(text) == keys[ko]:  # Files joined end to end repeat their header.
                continue
            if text != "None":
                raise not_a_ko(table, number, text)
        if count is not None and not _is_present(table, number, cell_at(cells, count)):
            kos = []
        if threshold is not None and score is not None and not _passes(cells, score, threshold):
            kos = []
        name = UNNAMED if genome is None else tidy(cell_at(cells, genome))
        if genome is not None and not name:
            raise table.fault(number, "this row names no genome. Mend or remove it.")
        yield number, name, "" if gene is None else cell_at(cells, gene), kos


def _is_present(table: Table, line: int, count: str) -> bool:
    if (present := presence(count)) is None:
        raise table.fault(line, f"{count[:40]!r} is not a count. Mend or remove the row.")
    return present


def _passes(cells: list[str], score: int, threshold: int) -> bool:
    """What KofamScan's star says, for tables that have lost it."""
    try:
        return float(cell_at(cells, score).replace(",", ".")) >= float(cell_at(cells, threshold).replace(",", "."))
    except ValueError:
        return False


def _without_header(table: Table) -> Found | None:
    if not re.search(rb"[Kk]\d{5}", table.data):
        return None
    for _, cells in table.rows():
        if starts_with_ko(cell_at(cells, 0)):
            return "ko-list", _listed_hits(table)
        if is_ko(cell_at(cells, 1)):
            return "koala", _gene_hits(table)
    return None


def _gene_hits(table: Table) -> Iterator[Hit]:
    """A gene, then its KOs. In KOALA's detail, a definition and a score stand before the runner-up."""
    for number, cells in _below_title(table, 1):
        kos = [ko for cell in takewhile(is_ko, cells[1:]) for ko in kos_in(cell)]
        if not kos and cell_at(cells, 1).lower() not in MISSING:
            raise not_a_ko(table, number, cells[1].strip())
        yield number, UNNAMED, cells[0].strip(), kos


def _listed_hits(table: Table) -> Iterator[Hit]:
    """KOs, any number to a line. A definition or a count may follow one."""
    for number, cells in _below_title(table, 0):
        text = cells[0].strip() or next(filter(is_ko, cells), "").strip()
        if not starts_with_ko(text):
            if text.lower() in MISSING:
                continue
            raise not_a_ko(table, number, text)
        counts = [cell for cell in cells[1:] if is_number(cell)]
        if len(counts) > 1 and len(counts) == len(cells) - 1:
            raise table.fault(number, "these counts have no header that names their genomes. Add one.")
        if not is_number(cell_at(cells, 1)) or presence(cells[1]):
            kos = [ko for cell in cells if is_ko(cell) for ko in kos_in(cell)]
            yield number, UNNAMED, "", kos or kos_in(text)[:1]


def _below_title(table: Table, column: int) -> Iterator[Row]:
    """The rows from the first KO on, and above it the genes without one."""
    rows = table.rows()
    for number, cells in rows:
        text = cell_at(cells, column)
        if starts_with_ko(text) or _MISTYPED_KO.fullmatch(text):
            yield from chain([(number, cells)], rows)
        elif column and not text and " " not in cells[0].strip():
            yield number, cells
