"""The `place` command."""

import sys
from typing import Annotated

import typer

from flows.cli.genomes import tell, utf8_stdout
from flows.cli.reading import Columns, Format, GeneSeparator, Inputs, Levels, Map, Metadata, SkipEmpty, Taxonomies
from hypertaxa.readers.options import ReadOptions

app = typer.Typer()


@app.command()
def place(
    context: typer.Context,
    inputs: Inputs,
    against: Annotated[
        list[str] | None,
        typer.Option(metavar="INPUT", help="The reference, of any kind that INPUT can be. [default: kegg]"),
    ] = None,
    taxonomy: Taxonomies = None,
    kegg_map: Map = None,
    levels: Levels = None,
    skip_empty: SkipEmpty = False,
    gene_separator: GeneSeparator = None,
    metadata: Metadata = None,
    columns: Columns = None,
    format: Format = None,
    method: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="Any of `hypertaxa methods`. [default: hypertaxa-ko, or hypertaxa without KOs]"
        ),
    ] = None,
    neighbours: Annotated[int, typer.Option(min=1, help="How many to list for each genome.")] = 5,
    min_support: Annotated[
        float | None, typer.Option(min=0, max=1, help="Predict no class with less support. [default: 0.8]")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="For the sample that calibrates support.")] = 0,
) -> None:
    """Find each genome's nearest reference organisms, and predict its lineage: TSV. --taxonomy is the reference's."""
    from hypertaxa import placement
    from hypertaxa.methods import find_method
    from hypertaxa.spreadsheet import tsv
    from storage.sources import read_pair

    chosen = find_method(method) if method else None
    options = ReadOptions.among(context.params)
    queries, reference = read_pair(inputs, against or ["kegg"], options)
    least = placement.LEAST_SUPPORT if min_support is None else min_support
    table = placement.place(queries, reference, method=chosen, neighbours=neighbours, min_support=least, seed=seed)
    utf8_stdout()
    sys.stdout.write(tsv(table))
    notes = [*queries.origin.notes, *(f"The reference: {note}" for note in reference.origin.notes)]
    if reference.taxonomy.empty:
        notes.append("The reference has no taxonomy, so no lineage is predicted. Give one with --taxonomy.")
    tell(notes)
