"""The `inspect` command."""

import sys

import typer

from flows.cli import reading
from hypertaxa.readers.options import ReadOptions

app = typer.Typer()


@app.command()
def inspect(
    context: typer.Context,
    inputs: reading.Inputs,
    taxonomy: reading.Taxonomies = None,
    metadata: reading.Metadata = None,
    tree: reading.Tree = None,
    kegg_map: reading.Map = None,
    levels: reading.Levels = None,
    skip_empty: reading.SkipEmpty = False,
    gene_separator: reading.GeneSeparator = None,
    columns: reading.Columns = None,
    format: reading.Format = None,
    min_completeness: reading.MinCompleteness = None,
    max_contamination: reading.MaxContamination = None,
) -> None:
    """Show what the inputs hold: TSV, with a row for each organism. Notes tell which column served for what."""
    _inspect(inputs, ReadOptions.among(context.params))


def _inspect(inputs: list[str], options: ReadOptions) -> None:
    import csv

    from hypertaxa.readers.inventory import Counts, describe_roles, qualities_of, take_inventory
    from hypertaxa.readers.metadata import poor_genomes
    from hypertaxa.readers.options import as_sources
    from hypertaxa.spreadsheet import safe_cell
    from storage.sources import gather

    found = gather(inputs, options)
    counts, notes = take_inventory(found.readings, found.stored, found.kegg_map, skip_empty=options.skip_empty)
    organisms = [row.organism for row in counts]
    details = found.details(organisms, options)
    qualities = qualities_of(organisms, details, found.stored)
    poor, quality_notes = poor_genomes(organisms, qualities, options)
    notes = [*describe_roles(found.readings), *details.roles, *found.notes, *notes, *details.notes, *quality_notes]
    for path in as_sources(options.tree or None):
        from hypertaxa.readers.newick import read_tree  # It loads pandas, which is slow.

        notes += read_tree(path, [organism for organism in organisms if organism not in poor])[1]

    table: list[list[object]] = [[*Counts._fields, *details.classes, *qualities]]
    for position, row in enumerate(counts):
        if row.organism not in poor:
            lineage = [classes.get(row.organism) for classes in details.classes.values()]
            percents = [f"{values[position]:g}".replace("nan", "") for values in qualities.values()]
            table.append([*row, *lineage, *percents])
    utf8_stdout()
    csv.writer(sys.stdout, "excel-tab", lineterminator="\n").writerows(map(safe_cell, row) for row in table)
    tell(notes)


def utf8_stdout() -> None:
    sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")  # type: ignore[union-attr]


def tell(notes: list[str]) -> None:
    sys.stdout.flush()
    for note in notes:
        print(note, file=sys.stderr)
