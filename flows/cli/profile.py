"""The command that answers a microbiologist's questions about their own genomes."""

import sys

import typer

from flows.cli import reading
from flows.cli.study import By, Groups, Out, Overwrite, Seed, study_options

app = typer.Typer()


@app.command()
def profile(
    context: typer.Context,
    inputs: reading.Inputs,
    taxonomy: reading.Taxonomies = None,
    metadata: reading.Metadata = None,
    tree: reading.Tree = None,
    by: By = None,
    groups: Groups = None,
    min_completeness: reading.MinCompleteness = None,
    max_contamination: reading.MaxContamination = None,
    out: Out = "results",
    overwrite: Overwrite = False,
    kegg_map: reading.Map = None,
    levels: reading.Levels = None,
    skip_empty: reading.SkipEmpty = False,
    gene_separator: reading.GeneSeparator = None,
    columns: reading.Columns = None,
    format: reading.Format = None,
    seed: Seed = 0,
) -> None:
    """What your genomes can do, how they group, and why.

    It runs in this process, offline, and writes a report. Only the input is required.
    """
    from flows.profile import profile as make_profile
    from storage.store import Store

    options = study_options(context)
    make_profile(options, lambda message: print(message, file=sys.stderr))
    print(f"Report: {Store(options.out).locate('report.html')}")
