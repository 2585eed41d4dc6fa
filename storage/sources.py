"""A command's inputs: files, folders, and stored cohorts such as `kegg`.

`inspect` starts here, so DuckDB and pandas are imported only where they are needed.
"""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hypertaxa.errors import InputError, listed
from hypertaxa.kegg.reference_map import ReferenceMap
from hypertaxa.readers import level_list
from hypertaxa.readers.files import as_paths
from hypertaxa.readers.formats import input_files, read_files, read_map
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


def load_cohort(
    inputs: Sequence[str],
    *,
    taxonomy: Sequence[str] = (),
    kegg_map: str | Path | None = None,
    levels: str | Sequence[str] | None = None,
    skip_empty: bool = False,
    gene_separator: str | None = None,
    beside: Sequence[str] = (),
) -> Cohort:
    """One cohort of all the inputs. `beside` are the inputs that it will be compared with, and whose map it follows."""
    from hypertaxa.readers.assembly import assemble, with_annotations, with_taxonomy

    found = gather(inputs, taxonomy=taxonomy, kegg_map=kegg_map, gene_separator=gene_separator, beside=beside)
    if len(found.stored) == 1 and not found.readings:
        cohort = found.stored[0]
        if not taxonomy and not levels:
            return cohort
    else:
        cohort = assemble(
            found.readings, found.stored, kegg_map=found.kegg_map, skip_empty=skip_empty, notes=found.notes
        )
        if found.map_snapshot:
            from storage.snapshots import archive

            cohort = with_annotations(cohort, archive.load_annotations(found.map_snapshot), cohort.annotations)
        cohort = replace(cohort, origin=replace(cohort.origin, source=listed(map(str, inputs), 3)))
    return with_taxonomy(cohort, as_paths(taxonomy), level_list(levels))


def load_pair(
    inputs: Sequence[str],
    against: Sequence[str],
    *,
    taxonomy: Sequence[str] = (),
    levels: str | Sequence[str] | None = None,
    gene_separator: str | None = None,
    **options: Any,
) -> tuple[Cohort, Cohort]:
    """Queries and their reference, through one map. The taxonomy is the reference's, the separator the queries'."""
    reference = load_cohort(against, taxonomy=taxonomy, levels=levels, beside=inputs, **options)
    return load_cohort(inputs, gene_separator=gene_separator, beside=against, **options), reference


def gather(
    inputs: Sequence[str],
    *,
    taxonomy: Sequence[str] = (),
    kegg_map: str | Path | None = None,
    gene_separator: str | None = None,
    beside: Sequence[str] = (),
) -> Gathered:
    """Read the inputs, and find the map for their KOs: a stored cohort's own, else `kegg_map`, else the workspace's."""
    if not inputs:
        raise InputError("There is nothing to read. Give a file, a folder or kegg.")
    references, paths = _split(inputs)
    stored = []
    if references:
        from storage.snapshots import archive

        stored = [archive.load_cohort(reference) for reference in references]
    given = read_map(as_paths(kegg_map)[0]) if kegg_map else None
    besides = as_paths(taxonomy) + as_paths(kegg_map or None)
    readings, notes = read_files(paths, besides=besides, gene_separator=gene_separator) if paths else ([], [])
    if not any(reading.has_kos for reading in readings):
        return Gathered(readings, stored, given, None, notes)
    fallback = [] if given else [catalogue.map_reference()]
    for reference in filter(None, [*references, *_split(beside)[0], *fallback]):
        from storage.snapshots.file import load_map

        if own := load_map(snapshot := catalogue.resolve(reference)):
            if given and given.digest != own.digest:
                notes.append(f"{kegg_map} was not used: to be comparable with {reference}, KOs go through its own map.")
            return Gathered(readings, stored, own, snapshot, notes)
    return Gathered(readings, stored, given, None, notes)


def input_hashes(
    inputs: Sequence[str], *, taxonomy: Sequence[str] = (), kegg_map: str | Path | None = None
) -> dict[str, str]:
    """The SHA-256 of each input file. A stored cohort has none: its snapshot's id names its content."""
    besides = as_paths(taxonomy) + as_paths(kegg_map or None)
    hashes = {}
    for path in [path for path, _ in input_files(_split(inputs)[1], besides)] + besides:
        with path.open("rb") as file:
            hashes[str(path)] = hashlib.file_digest(file, "sha256").hexdigest()
    return hashes


def _split(inputs: Sequence[str]) -> tuple[list[str], list[Path]]:
    """The stored cohorts, and the paths. A folder called kegg is given as ./kegg."""
    names = [str(item) for item in inputs]
    references = [name for name in names if catalogue.is_reference(name)]
    return references, as_paths(name for name in names if name not in references)
