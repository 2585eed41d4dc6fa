"""Commands that run a study, and that read its results."""

import sys
from enum import StrEnum
from typing import Annotated, Any

import typer

from flows.cli.reading import GeneSeparator, Inputs, Levels, Map, SkipEmpty, Taxonomies
from hypertaxa.errors import InputError

app = typer.Typer()


class DeviceName(StrEnum):
    auto = "auto"
    cpu = "cpu"
    cuda = "cuda"


Methods = Annotated[list[str] | None, typer.Option(metavar="A,B", help="See `hypertaxa methods`. [default: all]")]
Out = Annotated[str, typer.Option(metavar="DIR", help="A folder or an s3:// URL. Using it again resumes.")]
Seed = Annotated[int, typer.Option(min=0, max=2**31 - 1, metavar="N", help="Of training and of UMAP.")]
Config = Annotated[str | None, typer.Option(metavar="TOML", help="Parameters, in a table for each method.")]
Resamples = Annotated[
    int | None,
    typer.Option(min=0, max=1000, metavar="N", help="Subsamples for error bars. [default: 10 up to 2,000 organisms]"),
]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Of a Dask cluster. [default: a private one]")]
Workers = Annotated[
    int | None,
    typer.Option(min=1, max=512, metavar="N", help="Of the private cluster. [default: one a core, up to 16]"),
]
Device = Annotated[DeviceName, typer.Option(case_sensitive=False, help="Where the auto-encoders train.")]
DistancesOnly = Annotated[bool, typer.Option("--distances-only", help="Stop before clustering.")]


@app.command()
def run(
    inputs: Inputs,
    taxonomy: Taxonomies = None,
    kegg_map: Map = None,
    levels: Levels = None,
    skip_empty: SkipEmpty = False,
    gene_separator: GeneSeparator = None,
    methods: Methods = None,
    out: Out = "results",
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
    tile_size: Annotated[
        int, typer.Option(min=1, max=4096, metavar="N", help="Most organisms on a tile's side.")
    ] = 1024,
) -> None:
    """Embed, cluster and score a cohort, and write the report."""
    _study(**locals() | {"min_class_size": _class_sizes(min_class_size or [])})


@app.command()
def demo(
    organisms: Annotated[int, typer.Option(min=2, max=200_000, metavar="N", help="How many to simulate.")] = 600,
    methods: Methods = None,
    out: Out = "demo",
    seed: Seed = 0,
    config: Config = None,
    resamples: Resamples = None,
    distances_only: DistancesOnly = False,
    scheduler: Scheduler = None,
    workers: Workers = None,
    device: Device = DeviceName.auto,
) -> None:
    """Run the whole study on a simulated cohort, offline."""
    options = locals()
    _study(simulated=options.pop("organisms"), **options)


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
    from hypertaxa.methods import find_method
    from hypertaxa.report import write_square_tsv
    from storage.store import Store
    from storage.study.matrices import finished_matrix

    matrix = finished_matrix(Store(results), find_method(method).name)
    write_square_tsv(matrix, matrix.organisms(), sys.stdout.buffer)


def _class_sizes(values: list[str]) -> dict[str, int]:
    pairs = [item.rpartition("=") for value in values for item in value.split(",")]
    for level, sign, size in pairs:
        if not (level.strip() and size.strip().isdecimal()):
            raise InputError(f"--min-class-size takes LEVEL=N, such as genus=3, and not {level}{sign}{size}.")
    return {level.strip(): int(size) for level, _, size in pairs}


def _study(**given: Any) -> None:
    from flows.server.api import prefect_api

    with prefect_api() as wait:
        from flows.options import StudyOptions
        from flows.preparation import prepared

        options = StudyOptions(**{name: value for name, value in given.items() if value is not None})
        with prepared(options, lambda message: print(message, file=sys.stderr)) as run:
            from flows.logs import show_only_our_messages
            from flows.study import study

            show_only_our_messages()
            wait()
            leaderboard = study(options)
    store = run.plan.store
    if leaderboard is None:
        print(f"Distances: {store.locate('distances')}")
        return
    if len(leaderboard.columns) > 1:
        print(f"{leaderboard.attrs['title']}:\n")
        print(leaderboard.set_index("method").rename_axis(None).to_string(float_format="{:.3f}".format), end="\n\n")
    print(f"Report: {store.locate('report.html')}")
