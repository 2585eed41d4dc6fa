"""Reading genomes, models and tables into a cohort. Formats are recognised by their content."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from hypertaxa.errors import InputError
from hypertaxa.readers.files import PathLike, as_paths

if TYPE_CHECKING:
    import pandas as pd

    from hypertaxa.cohort import Cohort
    from hypertaxa.kegg.reference_map import ReferenceMap


def read(
    inputs: PathLike | Iterable[PathLike],
    *,
    taxonomy: PathLike | Iterable[PathLike] | pd.DataFrame | None = None,
    kegg_map: PathLike | ReferenceMap | None = None,
    levels: str | Iterable[str] | None = None,
    skip_empty: bool = False,
    gene_separator: str | None = None,
) -> Cohort:
    """Read files and folders, plain or gzipped. `cohort.origin.notes` tells what was left out or not matched.

    `taxonomy` is one table or several, and `levels` chooses among their columns. KO annotations need `kegg_map`,
    KEGG's ko01100 as KGML. A genome with no hyperedge is an error, unless `skip_empty`. With `gene_separator`, a
    file holds several genomes, each named by what its gene ids have before that text.
    """
    import pandas as pd

    from hypertaxa.kegg.reference_map import ReferenceMap
    from hypertaxa.readers.assembly import assemble, with_taxonomy
    from hypertaxa.readers.formats import read_files, read_map

    if not (paths := as_paths(inputs)):
        raise InputError("There is nothing to read. Give a file or a folder.")
    besides = [] if isinstance(taxonomy, pd.DataFrame) else as_paths(taxonomy)
    tables = [taxonomy] if isinstance(taxonomy, pd.DataFrame) else list(besides)
    if kegg_map is not None and not isinstance(kegg_map, ReferenceMap):
        besides += as_paths(kegg_map)
        kegg_map = read_map(besides[-1])
    readings, notes = read_files(paths, besides=besides, gene_separator=gene_separator)
    cohort = assemble(readings, kegg_map=kegg_map, skip_empty=skip_empty, notes=notes)
    return with_taxonomy(cohort, tables, level_list(levels))


def level_list(levels: str | Iterable[str] | None) -> list[str] | None:
    """Level names, given as a list or separated by commas. None if there are none."""
    names = levels.split(",") if isinstance(levels, str) else levels or ()
    return [name.strip() for name in names if name.strip()] or None
