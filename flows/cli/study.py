"""Commands that run a study, and that read its results."""

import sys
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from flows.cli import reading
from hypertaxa.errors import InputError

if TYPE_CHECKING:
    from flows.options import StudyOptions

app = typer.Typer()


class DeviceName(StrEnum):
    auto = "auto"
    cpu = "cpu"
    cuda = "cuda"


Methods = Annotated[list[str] | None, typer.Option(metavar="A,B", help="See `hypertaxa methods`. [default: all]")]
Out = Annotated[str, typer.Option(metavar="DIR", help="A folder or an s3:// URL. Using it again resumes.")]
Seed = Annotated[int, typer.Option(min=0, max=2**31 - 1, metavar="N", help="Of training, UMAP and permutation tests.")]
Config = Annotated[str | None, typer.Option(metavar="TOML", help="Parameters, in a table for each method.")]
Resamples = Annotated[
    int | None,
    typer.Option(
        min=0,
        max=1000,
        metavar="N",
        help="Subsamples of every method, for error bars. [default: 10; past 2,000 organisms, only of the best of each "
        "family; past 20,000, none]",
    ),
]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Of a Dask cluster. [default: a private one]")]
Workers = Annotated[
    int | None,
    typer.Option(min=1, max=512, metavar="N", help="Of the private cluster. [default: one a core, up to 16]"),
]
Device = Annotated[DeviceName, typer.Option(case_sensitive=False, help="Where the auto-encoders train.")]
DistancesOnly = Annotated[bool, typer.Option("--distances-only", help="Stop before clustering.")]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Replace a study of other organisms in --out, and remove its results.")
]
By = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="Contrast the groups in this column of the metadata or taxonomy.")
]
Groups = Annotated[
    int | None, typer.Option(min=2, metavar="K", help="How many groups to form. [default: the most stable number]")
]
TileSize = Annotated[int, typer.Option(min=1, max=4096, metavar="N", help="Most organisms on a tile's side.")]


@app.command()
def run(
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
    methods: Methods = None,
    distances: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=FILE", help="Also rank your own square table of distances. Repeat it for several."),
    ] = None,
    by: By = None,
    groups: Groups = None,
    out: Out = "results",
    overwrite: Overwrite = False,
    seed: Seed = 0,
    config: Config = None,
    min_class_size: Annotated[
        list[str] | None, typer.Option(metavar="LEVEL=N", help="Score only classes this large. [default: 5]")
    ] = None,
    resamples: Resamples = None,
    tune: Annotated[int, typer.Option(min=0, max=10_000, metavar="TRIALS", help="Search graph2vec's parameters.")] = 0,
    distances_only: DistancesOnly = False,
    scheduler: Scheduler = None,
    workers: Workers = None,
    device: Device = DeviceName.auto,
    tile_size: TileSize = 1024,
) -> None:
    """Embed, cluster and score a cohort with every method, and write the report."""
    parsed = {"min_class_size": _class_sizes(min_class_size or []), "distances": _named_files(distances or [])}
    _study(context, **parsed)


@app.command()
def demo(
    context: typer.Context,
    simulated: Annotated[
        int, typer.Option("--organisms", min=2, max=200_000, metavar="N", help="How many to simulate.")
    ] = 600,
    methods: Methods = None,
    by: By = "habitat",
    out: Out = "demo",
    overwrite: Overwrite = False,
    seed: Seed = 0,
    config: Config = None,
    resamples: Resamples = None,
    distances_only: DistancesOnly = False,
    scheduler: Scheduler = None,
    workers: Workers = None,
    device: Device = DeviceName.auto,
) -> None:
    """Run the whole study on a simulated cohort, offline."""
    _study(context)


@app.command("methods")
def list_methods() -> None:
    """List the methods: TSV, with the parameters that --config can set."""
    from hypertaxa.methods import METHODS

    print("method", "family", "embedding", "summary", "parameters", sep="\t")
    for name, method in METHODS.items():
        defaults = " ".join(f"{key}={value}" for key, value in method.representation.parameters())
        print(name, method.family, "yes" if method.has_embedding else "no", method.summary, defaults, sep="\t")


@app.command()
def export(
    results: Annotated[str, typer.Argument(help="The --out of a study.")],
    method: Annotated[str, typer.Option(metavar="NAME", help="Whose distances to write.")],
) -> None:
    """Write a method's distances as a labelled square TSV, for scikit-bio, QIIME 2 or R."""
    from hypertaxa.report import write_square_tsv
    from storage.store import Store
    from storage.study.matrices import finished_matrix

    matrix = finished_matrix(Store(results), method)
    write_square_tsv(matrix, matrix.organisms(), sys.stdout.buffer)


def _class_sizes(values: list[str]) -> dict[str, int]:
    pairs = [item.rpartition("=") for value in values for item in value.split(",")]
    for level, sign, size in pairs:
        if not (level.strip() and size.strip().isdecimal()):
            raise InputError(f"--min-class-size takes LEVEL=N, such as genus=3, and not {level}{sign}{size}.")
    return {level.strip(): int(size) for level, _, size in pairs}


def _named_files(values: list[str]) -> dict[str, str]:
    files: dict[str, str] = {}
    for value in values:
        name, _, path = value.partition("=")
        if not (name and path):
            raise InputError(f"--distances takes NAME=FILE, such as mine=distances.tsv, and not {value}.")
        if files.setdefault(name, path) != path:
            raise InputError(f"--distances gives the name {name} to two files.")
    return files


def study_options(context: typer.Context, **parsed: Any) -> "StudyOptions":
    """From a command's parameters, which have the names of the fields. `parsed` replaces some of them."""
    from flows.options import StudyOptions

    return StudyOptions(**{name: value for name, value in (context.params | parsed).items() if value is not None})


def _study(context: typer.Context, **parsed: Any) -> None:
    from flows.server.api import prefect_api

    with prefect_api() as wait:
        from flows.preparation import prepared

        options = study_options(context, **parsed)
        with prepared(options, lambda message: print(message, file=sys.stderr)) as run:
            from flows.logs import show_only_our_messages
            from flows.study import study_prepared

            show_only_our_messages()
            wait()
            leaderboard = study_prepared(run, options)
    store = run.plan.store
    if leaderboard is None:
        print(f"Distances: {store.locate('distances')}")
        return
    if len(leaderboard.columns) > 1:
        table = leaderboard.set_index("method").rename_axis(None).astype(float)
        print(f"{leaderboard.attrs['title']}:\n")
        print(table.to_string(float_format="{:.3f}".format), end="\n\n")
    print(f"Report: {store.locate('report.html')}")
