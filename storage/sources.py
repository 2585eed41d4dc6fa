"""A command's inputs: files, folders, and stored cohorts such as `kegg`.

`inspect` starts here, so DuckDB and pandas are imported only where they are needed.
"""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from hypertaxa.errors import InputError, listed
from hypertaxa.kegg.reference_map import ReferenceMap
from hypertaxa.readers.details import Details, read_details
from hypertaxa.readers.folders import input_files, read_files, short_name
from hypertaxa.readers.formats import read_map
from hypertaxa.readers.options import PathLike, ReadOptions, Source, Sources, as_list, as_sources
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
    notes: list[str]
    needs_hyperedges: bool = False  # The command itself names the map. The workspace's merely happens to be there.

    def details(self, organisms: Sequence[str], options: ReadOptions) -> Details:
        """What the taxonomy and the metadata say of the organisms. By now each `--column` must have fitted."""
        details = read_details(organisms, options, self.stored)
        followed = details.followed.union(*(reading.followed for reading in self.readings))
        for choice in set(options.choices) - followed:
            raise InputError(
                f"--column {choice.role}={choice.column}: no table that could have this role has such a column. "
                "Without the option, `hypertaxa inspect` tells how the tables are read."
            )
        return details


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
    columns: Mapping[str, str | Iterable[str]] | Iterable[str] | None = None,
    format: str | None = None,
    min_completeness: float | None = None,
    max_contamination: float | None = None,
) -> Cohort:
    """Read genomes, models or hypergraphs into a cohort. Formats are recognised by their content.

    Parameters
    ----------
    inputs
        A file, a folder, a DataFrame, a stored cohort ("kegg", "kegg@SNAPSHOT"), or a list of those.
    taxonomy, metadata
        Tables with a row per genome, as files or DataFrames: one, or a list. Without a taxonomy, the ranks in the
        metadata serve as one.
    tree
        A Newick file. It is pruned to the cohort.
    kegg_map
        KEGG's map ko01100 as KGML, through which KOs become hyperedges. The default is the workspace's. Without any,
        the cohort has KOs alone.
    levels
        The ranks or other columns to use as levels. The default is all ranks.
    skip_empty
        Leave out genomes that have no KO or no hyperedge. Otherwise they are an error.
    gene_separator
        A file holds several genomes, each named by what its gene ids have before this text.
    columns
        The roles of columns, where a table leaves doubt: `{"genome": "Strain"}`. The roles are genome, gene, ko,
        count, ignore, lineage, completeness and contamination.
    format
        The format of the tables of genomes, such as "ko-matrix", where their content leaves doubt.
    min_completeness, max_contamination
        Leave out genomes that are worse than this, in percent.

    Returns
    -------
    Cohort
        Its `origin.notes` tell what was left out, passed over or not matched.

    Raises
    ------
    InputError
        With the file, the cause and the remedy.

    Examples
    --------
    >>> import pandas as pd
    >>> pairs = pd.DataFrame({"genome": ["a", "a", "b"], "ko": ["K00844", "K01810", "K00844"]})
    >>> cohort = read(pairs, metadata=pd.DataFrame({"genome": ["a", "b"], "Completeness": [0.98, 0.5]}))
    >>> cohort.kos_of("a"), cohort.completeness.tolist()
    (['K00844', 'K01810'], [98.0, 50.0])
    """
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
    from hypertaxa.readers import assembly
    from storage.snapshots.naming import with_names

    found = gather(inputs, options, beside=beside)
    is_stored = len(found.stored) == 1 and not found.readings
    if is_stored:
        cohort = found.stored[0]
    else:
        references, sources = _split(inputs)
        source = listed([*references, *map(short_name, sources)], 3)
        cohort = assembly.assemble(found.readings, found.stored, found.kegg_map, found.notes)
        cohort = with_names(replace(cohort, origin=replace(cohort.origin, source=source)), found.kegg_map)
    if (
        not is_stored
        or as_list(options.taxonomy)
        or as_list(options.metadata)
        or options.level_names
        or options.choices
    ):
        cohort = assembly.with_details(cohort, found.details(cohort.organisms, options))
    cohort = assembly.without_poor(cohort, options)
    if not is_stored:
        cohort = assembly.without_empty(cohort, found.readings, options, needs_hyperedges=found.needs_hyperedges)
    return assembly.with_tree(cohort, options)


def read_pair(inputs: Sequence[str], against: Sequence[str], options: ReadOptions) -> tuple[Cohort, Cohort]:
    """Queries and their reference, through one map. The taxonomy is the reference's, and the rest the queries'."""
    for_taxonomy = [f"{role}={column}" for role, column in options.choices if role == "lineage"]
    for_queries = [f"{role}={column}" for role, column in options.choices if role != "lineage"]
    of_reference = ReadOptions(
        taxonomy=options.taxonomy,
        levels=options.levels,
        columns=for_taxonomy,
        kegg_map=options.kegg_map,
        skip_empty=options.skip_empty,
    )
    of_queries = replace(options, taxonomy=None, levels=None, columns=for_queries)
    reference = read_inputs(against, of_reference, beside=inputs)
    return read_inputs(inputs, of_queries, beside=against), reference


def gather(inputs: Sources, options: ReadOptions, *, beside: Sequence[str] = ()) -> Gathered:
    """Read the inputs, and find the map for their KOs."""
    references, sources = _split(inputs)
    if not references and not sources:
        raise InputError("There is nothing to read. Give a file, a folder or kegg.")
    given = options.kegg_map or None
    if given is not None and not isinstance(given, ReferenceMap):
        given = read_map(as_sources(given)[0])
    found = Gathered([], [], given, [], needs_hyperedges=given is not None or bool(references))
    if references:
        from storage.snapshots import archive

        found.stored = [archive.load_cohort(reference) for reference in references]
    if sources:
        found.readings, found.notes = read_files(sources, options)
    if not any(reading.has_kos for reading in found.readings):
        return found

    # A stored cohort's own map comes first, so that both sides follow one. The workspace's comes last.
    fallback = [] if given else [catalogue.map_reference()]
    for reference in filter(None, [*references, *_split(beside)[0], *fallback]):
        from storage.snapshots.file import load_map

        if stored_map := load_map(reference):
            if given and given.digest != stored_map.digest:
                found.notes.append(
                    f"--map was not used: to be comparable with {reference}, KOs go through its own map."
                )
            found.kegg_map = stored_map
            break
    return found


def input_hashes(inputs: Sequence[str], options: ReadOptions) -> dict[str, str]:
    """The SHA-256 of each input file, by its name. A stored cohort has none: its snapshot's id names its content."""
    hashes = {}
    namesakes: Counter[str] = Counter()
    for file in input_files(_split(inputs)[1], options.files) + input_files(dict.fromkeys(options.files)):
        if isinstance(file.source, Path):
            namesakes[file.name] += 1
            name = f"{file.name} ({namesakes[file.name]})" if namesakes[file.name] > 1 else file.name
            with file.source.open("rb") as stream:
                hashes[name] = hashlib.file_digest(stream, "sha256").hexdigest()
    return hashes


def _split(inputs: Sources) -> tuple[list[str], list[Source]]:
    """The stored cohorts, and the other inputs. A folder called kegg is given as ./kegg."""
    if isinstance(inputs, Mapping):
        raise InputError("A dict cannot be read. `Cohort.from_kos` and `Cohort.from_sets` take one.")
    items = as_list(inputs)
    references = [item for item in items if isinstance(item, str) and catalogue.is_reference(item)]
    return references, as_sources([item for item in items if not (isinstance(item, str) and item in references)])
