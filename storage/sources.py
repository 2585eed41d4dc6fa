"""A command's inputs: files, folders, and stored cohorts such as `kegg`.

`inspect` starts here, so DuckDB and pandas are imported only where they are needed.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from hypertaxa.errors import InputError, listed
from hypertaxa.kegg.reference_map import ReferenceMap
from hypertaxa.readers.files import PathLike, as_paths
from hypertaxa.readers.formats import input_files, read_files, read_map
from hypertaxa.readers.options import ReadOptions, Sources, as_sources
from hypertaxa.readers.reading import Reading
from storage.snapshots import catalogue

if TYPE_CHECKING:
    from hypertaxa.cohort import Cohort


@dataclass
class Gathered:
    """Inputs that have been read, and not yet joined."""

    readings: list[Reading]
    stored: list[Cohort]
    kegg_map: ReferenceMap | None
    map_snapshot: str | None  # Where the map came from, unless from a file.
    notes: list[str]


def read(
    inputs: Sources,
    *,
    taxonomy: Sources | None = None,
    metadata: Sources | None = None,
    tree: PathLike | None = None,
    kegg_map: PathLike | ReferenceMap | None = None,
    levels: str | Iterable[str] | None = None,
    skip_empty: bool = False,
    gene_separator: str | None = None,
    columns: Mapping[str, str] | Iterable[str] | None = None,
    format: str | None = None,
    min_completeness: float | None = None,
    max_contamination: float | None = None,
) -> Cohort:
    """Read genomes into a cohort."""
    options = ReadOptions(
        taxonomy=taxonomy,
        metadata=metadata,
        tree=tree,
        kegg_map=kegg_map,
        levels=levels,
        skip_empty=skip_empty,
        gene_separator=gene_separator,
        columns=columns,
        format=format,
        min_completeness=min_completeness,
        max_contamination=max_contamination,
    )
    return read_inputs(inputs, options)


def read_inputs(inputs: Sources, options: ReadOptions, *, beside: Sequence[str] = ()) -> Cohort:
    """One cohort of all the inputs. `beside` are the inputs that it will be compared with, and whose map it follows."""
    from hypertaxa.readers.assembly import assemble, with_details
    from storage.snapshots.naming import with_names

    found = gather(inputs, options, beside=beside)
    if len(found.stored) == 1 and not found.readings:
        cohort = found.stored[0]
    else:
        cohort = assemble(
            found.readings, found.stored, kegg_map=found.kegg_map, skip_empty=options.skip_empty, notes=found.notes
        )
        cohort = with_names(cohort, found.kegg_map)
        references, paths = _split(inputs)
        source = listed([*references, *(path.resolve().name for path in paths)], 3)
        cohort = replace(cohort, origin=replace(cohort.origin, source=source))
    return with_details(cohort, options)


def read_pair(inputs: Sequence[str], against: Sequence[str], options: ReadOptions) -> tuple[Cohort, Cohort]:
    """Queries and their reference, through one map. The taxonomy is the reference's, the separator the queries'."""
    of_reference = ReadOptions(
        taxonomy=options.taxonomy, levels=options.levels, kegg_map=options.kegg_map, skip_empty=options.skip_empty
    )
    reference = read_inputs(against, of_reference, beside=inputs)
    return read_inputs(inputs, replace(options, taxonomy=None, levels=None), beside=against), reference


def gather(inputs: Sources, options: ReadOptions, *, beside: Sequence[str] = ()) -> Gathered:
    """Read the inputs, and find the map for their KOs: a stored cohort's own, else the option's, else the workspace's."""
    references, paths = _split(inputs)
    if not references and not paths:
        raise InputError("There is nothing to read. Give a file, a folder or kegg.")
    stored = []
    if references:
        from storage.snapshots import archive

        stored = [archive.load_cohort(reference) for reference in references]
    given = options.kegg_map
    if given is not None and not isinstance(given, ReferenceMap):
        given = read_map(as_paths(given)[0])
    readings, notes = (
        read_files(paths, besides=options.files, gene_separator=options.gene_separator) if paths else ([], [])
    )
    if not any(reading.has_kos for reading in readings):
        return Gathered(readings, stored, given, None, notes)
    fallback = [] if given else [catalogue.map_reference()]
    for reference in filter(None, [*references, *_split(beside)[0], *fallback]):
        from storage.snapshots.file import load_map

        if own := load_map(snapshot := catalogue.resolve(reference)):
            if given and given.digest != own.digest:
                notes.append(f"--map was not used: to be comparable with {reference}, KOs go through its own map.")
            return Gathered(readings, stored, own, snapshot, notes)
    return Gathered(readings, stored, given, None, notes)


def input_hashes(inputs: Sequence[str], options: ReadOptions) -> dict[str, str]:
    """The SHA-256 of each input file, by its name. A stored cohort has none: its snapshot's id names its content."""
    hashes = {}
    for path in [path for path, _ in input_files(_split(inputs)[1], options.files)] + options.files:
        with path.open("rb") as file:
            hashes[path.name] = hashlib.file_digest(file, "sha256").hexdigest()
    return hashes


def _split(inputs: Sources) -> tuple[list[str], list[Path]]:
    """The stored cohorts, and the paths. A folder called kegg is given as ./kegg."""
    items = [inputs] if isinstance(inputs, str | Path) else list(inputs)
    references = [item for item in items if isinstance(item, str) and catalogue.is_reference(item)]
    return references, as_sources([item for item in items if item not in references])
