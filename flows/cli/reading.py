"""The options with which every command reads genomes. Each is a field of `ReadOptions`."""

from typing import Annotated

import typer

Inputs = Annotated[
    list[str],
    typer.Argument(
        metavar="INPUT...",
        help="Annotations, models or tables, as files or folders; or a stored cohort: kegg, kegg@SNAPSHOT.",
    ),
]
Taxonomies = Annotated[
    list[str] | None,
    typer.Option(
        "--taxonomy", metavar="FILE", help="Level columns, a GTDB-Tk summary or lineage strings. Repeat it for several."
    ),
]
Metadata = Annotated[
    list[str] | None,
    typer.Option(
        "--metadata", metavar="FILE", help="A table with a row per genome, such as CheckM's. Repeat it for several."
    ),
]
Tree = Annotated[str | None, typer.Option("--tree", metavar="NEWICK", help="A phylogeny whose tips are the genomes.")]
Map = Annotated[
    str | None,
    typer.Option("--map", metavar="KGML", help="KEGG's map ko01100, for KO input. [default: the snapshot's]"),
]
Levels = Annotated[
    str | None,
    typer.Option("--levels", metavar="A,B", help="The ranks or other columns to use as levels. [default: all ranks]"),
]
SkipEmpty = Annotated[bool, typer.Option("--skip-empty", help="Leave out genomes that have no KO or no hyperedge.")]
GeneSeparator = Annotated[
    str | None,
    typer.Option(
        "--gene-separator",
        metavar="TEXT",
        help="A file holds several genomes, named by what gene ids have before this text.",
    ),
]
Columns = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        metavar="ROLE=NAME",
        help="What a column holds: genome, gene, ko, count, lineage, completeness, contamination or ignore. "
        "NAME may be its number. Repeat it for several.",
    ),
]
Format = Annotated[
    str | None,
    typer.Option("--format", metavar="NAME", help="Such as ko-matrix or ko-table. [default: told from the content]"),
]
MinCompleteness = Annotated[
    float | None,
    typer.Option("--min-completeness", metavar="PERCENT", min=0, max=100, help="Leave out less complete genomes."),
]
MaxContamination = Annotated[
    float | None,
    typer.Option("--max-contamination", metavar="PERCENT", min=0, help="Leave out more contaminated genomes."),
]
