"""Recognising a file by its content, and reading it."""

import json
import re
from collections.abc import Callable
from pathlib import Path

import numpy as np

from hypertaxa.errors import InputError, listed
from hypertaxa.kegg.reference_map import ReferenceMap, map_of, parse_kgml
from hypertaxa.lineages import is_lineage, is_rank, level_name
from hypertaxa.markup import parse_xml
from hypertaxa.readers.annotations import read_gff, read_kofamscan
from hypertaxa.readers.containers import frame_table, tables_in
from hypertaxa.readers.files import load
from hypertaxa.readers.foreign import refuse_foreign
from hypertaxa.readers.hypergraphs import read_hif, read_kgml, read_pickle
from hypertaxa.readers.ko_layouts import TOOLS
from hypertaxa.readers.ko_tables import read_ko_table, read_tool_table
from hypertaxa.readers.layout import Hints
from hypertaxa.readers.long_tables import read_long_table
from hypertaxa.readers.matrices import read_matrix
from hypertaxa.readers.models import read_cobra_json, read_sbml
from hypertaxa.readers.options import Source
from hypertaxa.readers.reading import Reading, SideFileError, UnknownFormatError
from hypertaxa.readers.table import SPACES, Table
from hypertaxa.readers.values import is_blank, rows_with_kos

EMPTY = "empty"
EXPECTED = (
    "Expected are KO annotations (KofamScan, KOALA, eggNOG-mapper, DRAM, Bakta, anvi'o, METABOLIC, GFF3), a KO list, "
    "table or matrix, KGML, SBML, COBRA JSON, HIF, or a table with the columns organism and hyperedge."
)
# The readers of tables, in the order in which they are tried, with the formats that each gives. One returns None for
# a table that is not of its kind.
TABLE_READERS: dict[Callable[[Table, Hints], Reading | None], set[str]] = {
    read_long_table: {"long-table"},
    read_kofamscan: {"kofamscan"},
    read_gff: {"gff3", "bakta"},
    read_tool_table: {tool.format for tool in TOOLS},
    read_matrix: {"ko-matrix"},
    read_ko_table: {"ko-table", "ko-list", "koala", "kofamscan", "metabolic"},
}
FORMATS = sorted({"kgml", "sbml", "cobra-json", "hif", "pickle"}.union(*TABLE_READERS.values()))
_GENE_ID = re.compile(r"[\w.:|-]*\d[\w.:|-]*")


def read_file(source: Source, hints: Hints | None = None) -> Reading:
    """Read one file or DataFrame. Raises `UnknownFormatError` if it holds no genomes."""
    hints = hints or Hints()
    if not isinstance(source, Path):
        return _read_table(frame_table(source), hints)
    data = load(source)
    if tables := tables_in(data, source):
        return _read_sheets(tables, hints)
    start = data[:4096].removeprefix(b"\xef\xbb\xbf").lstrip()
    if re.match(rb"\x80[\x02-\x05]|\(dp\d|}q\x00", data):
        return read_pickle(data, source)
    if re.match(rb"(\xff\xfe|\xfe\xff\x00)?<", start):
        return _read_xml(data, source)
    refuse_foreign(data, source, trust_text=any(choice.role == "ko" for choice in hints.choices))
    if start.startswith(b"{"):
        return _read_json(data, source)
    return _read_table(Table(data, source), hints)


def read_map(path: Path) -> ReferenceMap:
    kegg_map = parse_kgml(load(path), str(path))
    if not kegg_map.kos:
        raise InputError(f"{path}: no reaction of this map has a KO. --map needs a reference map, such as ko01100.")
    return kegg_map


def _read_xml(data: bytes, path: Path) -> Reading:
    root = parse_xml(data, str(path))
    if root.tag == "pathway":
        return read_kgml(map_of(root, str(path)), path)
    if root.tag.rpartition("}")[2] == "sbml":
        return read_sbml(root, path)
    raise UnknownFormatError(f"{path}, line {root.sourceline}: this XML is neither SBML nor KGML, but <{root.tag}>.")


def _read_json(data: bytes, path: Path) -> Reading:
    try:
        document = json.loads(data)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: broken JSON ({error.msg}). Is the file complete?") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: broken JSON ({error}).") from None
    if "incidences" not in document and not {"reactions", "metabolites"} <= document.keys():
        raise SideFileError(f"{path}: this JSON has neither HIF's incidences nor COBRA's reactions.")
    is_hif = "incidences" in document
    try:
        return read_hif(document, path) if is_hif else read_cobra_json(document, path)
    except InputError:
        raise
    except (KeyError, TypeError, AttributeError, ValueError) as error:
        name = "HIF" if is_hif else "COBRA JSON"
        cause = f"an entry lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path}: this is not valid {name} ({cause}). Export it again.") from None


def _read_sheets(sheets: list[Table], hints: Hints) -> Reading:
    """A workbook's one sheet of genomes. Several are read only if each is a matrix of the same genomes."""
    readings = {}
    for sheet in sheets:
        try:
            readings[sheet.sheet] = _read_table(sheet, hints)
        except UnknownFormatError as error:
            failure = error
    if not readings:
        raise failure
    first, *others = [reading for reading in readings.values() if len(reading.rows)] or [*readings.values()][:1]
    if others:
        if any(each.format != "ko-matrix" or each.organisms != first.organisms for each in [first, *others]):
            raise InputError(f"{first.path}: several sheets hold genomes ({listed(readings)}). Save each as a file.")
        first.rows = np.concatenate([reading.rows for reading in [first, *others]])
        first.columns = np.concatenate([reading.columns for reading in [first, *others]])
        first.other_rows += sum(reading.other_rows for reading in others)
        first.notes.append(f"the KOs of these sheets were put together: {listed(readings)}.")
    return first


def _read_table(table: Table, hints: Hints) -> Reading:
    for reader, formats in TABLE_READERS.items():
        if hints.format in {None, *formats} and (reading := reader(table, hints)):
            return reading
    # KOALA lists the genes alone when none has a KO.
    rows = [(line, cells) for line, cells in table.head if not cells[0].startswith("#")]
    if all(_GENE_ID.fullmatch(row[0]) and all(map(is_blank, row[1:])) for _, row in rows):
        return Reading.of_kos(table.path, EMPTY, {"": ()})
    raise _why_unread(table, hints, *rows[0])


def _why_unread(table: Table, hints: Hints, line: int, first: list[str]) -> UnknownFormatError:
    seen = f"{table.path}, line {line}: {table.separator.join(first)[:60]!r}"
    if next(rows_with_kos(table), None):
        return UnknownFormatError(f"{seen} does not start a table of the format {hints.format}. Check --format.")
    if table.separator == SPACES or all(len(cells) < 2 for _, cells in table.head):
        return UnknownFormatError(f"{seen} starts no known format. {EXPECTED}")
    cells = [cell for _, row in table.head for cell in row]
    if any(map(is_lineage, cells)) or sum(is_rank(level_name(cell)) for cell in first) > 1:
        return SideFileError(f"{table.path}: this is a taxonomy. Give it with --taxonomy, once for each file.")
    if any(re.fullmatch(r"(EC:)?\d(\.[\d-]+){3}", cell) for cell in cells):
        return SideFileError(
            f"{table.path}: this table has EC numbers and no KOs, as Prokka's has. Annotate the proteins with "
            "KofamScan or eggNOG-mapper, and give the result."
        )
    return SideFileError(
        f"{table.path}, line {line}: this starts no known format. Its columns are {listed(first)}, and it has no KOs. "
        f"A table about the genomes goes with --metadata or --taxonomy. {EXPECTED}"
    )
