"""Recognising a file by its content, and reading many at once."""

import json
import re
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from hypertaxa.errors import InputError, listed
from hypertaxa.kegg.reference_map import ReferenceMap, map_of, parse_kgml
from hypertaxa.markup import parse_xml
from hypertaxa.readers.annotations import read_annotations, read_kofamscan
from hypertaxa.readers.files import candidates, genome_name, load, tidy
from hypertaxa.readers.hypergraphs import read_hif, read_kgml, read_pickle
from hypertaxa.readers.long_tables import read_long_table, read_parquet
from hypertaxa.readers.matrices import read_matrix
from hypertaxa.readers.models import read_cobra_json, read_sbml
from hypertaxa.readers.reading import Reading, UnknownFormatError
from hypertaxa.readers.table import Table
from hypertaxa.readers.taxonomy import TaxonomyError, looks_like_taxonomy

EMPTY = "empty"
_SECONDS_ALONE = 1.5
_TOOL_NAMES = frozenset({"user_ko", "user_ko_definition", "out", "query", "annotations", "result", "results", "model"})
_KNOWN = (
    "Expected are KO annotations (KofamScan, KOALA, eggNOG-mapper, DRAM, anvi'o), a KO list or matrix, KGML, SBML, "
    "COBRA JSON, HIF, or a table with the columns organism and hyperedge."
)


def read_file(path: Path, gene_separator: str | None = None) -> Reading:
    data = load(path)
    start = data[:4096].removeprefix(b"\xef\xbb\xbf").lstrip()
    if data.startswith(b"PAR1"):
        return read_parquet(data, path)
    if re.match(rb"\x80[\x02-\x05]|\(dp\d|}q\x00", data):
        return read_pickle(data, path)
    if re.match(rb"(\xff\xfe|\xfe\xff\x00)?<", start):
        return _read_xml(data, path)
    if start.startswith(b"{"):
        return _read_json(data, path)
    return _read_table(Table(data, path), gene_separator)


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
        raise UnknownFormatError(f"{path}: this JSON has neither HIF's incidences nor COBRA's reactions.")
    name, reader = ("HIF", read_hif) if "incidences" in document else ("COBRA JSON", read_cobra_json)
    try:
        return reader(document, path)
    except InputError:
        raise
    except (KeyError, TypeError, AttributeError, ValueError) as error:
        cause = f"an entry lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path}: this is not valid {name} ({cause}). Export it again.") from None


def _read_table(table: Table, gene_separator: str | None) -> Reading:
    reading = read_long_table(table) or read_kofamscan(table, gene_separator) or read_matrix(table)
    if reading := reading or read_annotations(table, gene_separator):
        return reading
    if looks_like_taxonomy(table):
        raise TaxonomyError(f"{table.path}: this is a taxonomy. Give it with --taxonomy, once for each file.")
    # KOALA lists the genes alone when none has a KO.
    rows = [(number, cells) for number, cells in table.head if not cells[0].startswith("#")]
    if all(re.fullmatch(r"[\w.:|-]*\d[\w.:|-]*", cells[0]) and not any(cells[1:]) for _, cells in rows):
        return Reading.of_reactions(table.path, EMPTY, [])
    number, cells = rows[0]
    raise UnknownFormatError(
        f"{table.path}, line {number}: {table.separator.join(cells)[:60]!r} starts no known format. {_KNOWN}"
    )


def input_files(inputs: Iterable[Path], besides: Iterable[Path] = ()) -> list[tuple[Path, bool]]:
    """Each file, and whether it was found in a folder. `besides` are files with another role, such as the map."""
    others = {path.resolve() for path in besides}
    files: list[tuple[Path, bool]] = []
    for path in inputs:
        if not path.is_dir():
            files.append((path, False))
        elif found := [(file, True) for file in candidates(path) if file.resolve() not in others]:
            files += found
        else:
            raise InputError(f"{path}: this folder has no annotations or models; sequences need annotating. {_KNOWN}")
    return files


def read_files(
    inputs: Sequence[Path], *, besides: Iterable[Path] = (), gene_separator: str | None = None
) -> tuple[list[Reading], list[str]]:
    """Read files and folders. Returns the readings, and notes on the files that were passed over."""
    files = input_files(inputs, besides)
    outcomes = _read_all([path for path, _ in files], gene_separator)
    kinds = {_kind(each.path) for each in outcomes if isinstance(each, Reading) and each.format != EMPTY}
    readings, strangers = [], []
    for (path, in_folder), outcome in zip(files, outcomes, strict=True):
        is_odd = outcome.format == EMPTY if isinstance(outcome, Reading) else isinstance(outcome, UnknownFormatError)
        # A file that ends as the genomes around it do is taken for a damaged one, and not for a bystander.
        if in_folder and kinds and (isinstance(outcome, TaxonomyError) or (is_odd and _kind(path) not in kinds)):
            strangers.append(str(path))
        elif isinstance(outcome, Reading):
            readings.append(outcome)
        elif in_folder and isinstance(outcome, UnknownFormatError):
            raise InputError(f"{outcome} If it is no genome, move it out of the folder.")
        else:
            raise outcome
    if not kinds:
        raise InputError(
            f"{listed(str(path) for path, _ in files)}: empty, or without a single KO. Was it written completely?"
        )
    _name_after_folders(readings)
    notes = [note for reading in readings for note in reading.notes]
    if strangers:
        notes.append(f"Passed over, as they hold no genomes in a known format: {listed(strangers)}.")
    return readings, notes


def _kind(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _read_all(paths: list[Path], gene_separator: str | None) -> list[Reading | InputError]:
    """Read here until the pace shows that the rest is worth starting workers for."""
    attempt = partial(_attempt, gene_separator=gene_separator)
    outcomes: list[Reading | InputError] = []
    start = time.perf_counter()
    for path in paths:
        outcomes.append(attempt(path))
        spent, left = time.perf_counter() - start, len(paths) - len(outcomes)
        if left > 1 and spent > _SECONDS_ALONE / 10 and spent / len(outcomes) * left > _SECONDS_ALONE:
            # Unlike the standard library's, these workers neither fork threads nor run the caller's script again.
            from loky import ProcessPoolExecutor, cpu_count

            if (workers := min(cpu_count(), left, 16)) > 1:
                with ProcessPoolExecutor(workers, timeout=10, env={"OPENBLAS_NUM_THREADS": "1"}) as pool:
                    return [*outcomes, *pool.map(attempt, paths[-left:], chunksize=1 + left // (16 * workers))]
    return outcomes


def _attempt(path: Path, gene_separator: str | None) -> Reading | InputError:
    try:
        return read_file(path, gene_separator)
    except InputError as error:
        return error.with_traceback(None)  # Its frames hold the file's bytes.


def _name_after_folders(readings: list[Reading]) -> None:
    """Where a tool gives every result one name, as in `bin.1/user_ko.txt`, the folder tells the genome."""
    unnamed = [each for each in readings if each.organisms == [genome_name(each.path.name)]]
    counts = Counter(each.organisms[0] for each in unnamed)
    for reading in unnamed:
        if counts[reading.organisms[0]] > 1 and reading.organisms[0].lower() in _TOOL_NAMES:
            reading.organisms = [tidy(reading.path.absolute().parent.name)]


def check_distinct(sources: Iterable[tuple[str, Iterable[str]]]) -> None:
    """Refuse an organism that is in two of the (source, organisms)."""
    homes: dict[str, list[str]] = {}
    for source, organisms in sources:
        for organism in organisms:
            homes.setdefault(organism, []).append(source)
    if clashes := [f"{name} ({listed(found, 3)})" for name, found in homes.items() if len(found) > 1]:
        raise InputError(f"Several inputs have the same name: {listed(clashes, 3)}. Rename or leave out one of each.")
