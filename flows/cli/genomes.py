"""Commands for a user's own genomes, and the options with which every command reads them."""

import sys

import typer

from flows.cli.reading import GeneSeparator, Inputs, Levels, Map, SkipEmpty, Taxonomies
from hypertaxa.readers.options import ReadOptions

app = typer.Typer()


@app.command()
def inspect(
    inputs: Inputs,
    taxonomy: Taxonomies = None,
    kegg_map: Map = None,
    levels: Levels = None,
    skip_empty: SkipEmpty = False,
    gene_separator: GeneSeparator = None,
) -> None:
    """Show what the inputs hold: TSV, with a row for each organism."""
    import csv

    from hypertaxa.readers.files import as_paths
    from hypertaxa.readers.inventory import Counts, take_inventory
    from hypertaxa.readers.taxonomy import read_taxonomy
    from hypertaxa.spreadsheet import safe_cell
    from storage.sources import gather

    found = gather(inputs, ReadOptions(taxonomy=taxonomy, kegg_map=kegg_map, gene_separator=gene_separator))
    rows, notes = take_inventory(found.readings, found.stored, found.kegg_map, skip_empty=skip_empty)
    lineages = read_taxonomy(
        as_paths(taxonomy), [row.organism for row in rows], ReadOptions(levels=levels).level_names, found.stored
    )
    table: list[list[object]] = [[*Counts._fields, *lineages.classes]]
    table += [[*row, *(classes.get(row.organism) for classes in lineages.classes.values())] for row in rows]
    utf8_stdout()
    csv.writer(sys.stdout, "excel-tab", lineterminator="\n").writerows(map(safe_cell, row) for row in table)
    tell(found.notes + notes + lineages.notes)


def utf8_stdout() -> None:
    sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")  # type: ignore[union-attr]


def tell(notes: list[str]) -> None:
    sys.stdout.flush()
    for note in notes:
        print(note, file=sys.stderr)
