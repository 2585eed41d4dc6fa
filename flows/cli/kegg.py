"""The commands that keep KEGG: refresh and snapshots."""

import re
import sys
from typing import Annotated

import typer

from hypertaxa.errors import InputError
from hypertaxa.kegg.selection import WHOLE
from hypertaxa.kegg.service import DEFAULT_URL, HIGHEST_RATE, PERMITTED_RATE, TERMS, URL_VARIABLE

app = typer.Typer()
snapshots_app = typer.Typer(rich_markup_mode=None)
app.add_typer(snapshots_app, name="snapshots")

KeggUrl = Annotated[str, typer.Option(metavar="URL", envvar=URL_VARIABLE, help="KEGG's API, or a licensed mirror.")]
Rate = Annotated[
    int,
    typer.Option(
        metavar="N", min=0, max=HIGHEST_RATE, help="Requests a second. A mirror may allow more; 0 is no limit."
    ),
]
Organisms = Annotated[
    list[str] | None, typer.Option(metavar="CODES", help="Take only these organisms, such as eco,hsa.")
]
Sample = Annotated[
    int | None, typer.Option(metavar="N", min=1, help="Take only N organisms, spread across the taxonomy.")
]


def split_names(values: list[str] | None, option: str) -> list[str]:
    words = re.findall(r"[^,;\s]+", ",".join(values or []))
    if values and not words:
        raise InputError(f"{option} is empty. Give names separated by commas, or leave it out.")
    return words


@app.command(epilog=TERMS)
def refresh(
    kegg_url: KeggUrl = DEFAULT_URL,
    rate: Rate = PERMITTED_RATE,
    organisms: Organisms = None,
    sample: Sample = None,
    map_only: Annotated[
        bool, typer.Option("--map-only", help="Take only the map, modules and names, for your own genomes.")
    ] = False,
    allow_shrink: Annotated[
        bool, typer.Option("--allow-shrink", help="Accept a cohort much smaller than the last one.")
    ] = False,
) -> None:
    """Read KEGG into a new snapshot.

    The snapshot of all organisms is called `kegg`. With --organisms, --sample or --map-only it gets another name, and
    `kegg` stays as it was.
    """
    from flows.kegg_options import RefreshOptions
    from flows.server.api import prefect_api

    options = RefreshOptions.from_command(
        kegg_url,
        rate=rate,
        organisms=split_names(organisms, "--organisms"),
        sample=sample,
        map_only=map_only,
        allow_shrink=allow_shrink,
    )
    with prefect_api() as wait:
        from flows.logs import show_only_our_messages
        from flows.refresh import refresh as refresh_flow

        show_only_our_messages()
        wait()
        print("\n".join(refresh_flow(options).summary))


@snapshots_app.callback(invoke_without_command=True)
def snapshots(context: typer.Context) -> None:
    """List, diff and prune the stored snapshots."""
    if context.invoked_subcommand is None:
        list_snapshots()


@snapshots_app.command("list")
def list_snapshots() -> None:
    """Print a TSV row for each snapshot, oldest first. This is the default."""
    from hypertaxa.spreadsheet import tsv
    from storage.snapshots.archive import listing

    table = listing()
    sys.stdout.write(tsv(table))
    if table.empty:
        typer.echo("No snapshot is stored yet. `hypertaxa refresh` makes one.", err=True)


@snapshots_app.command()
def diff(
    old: Annotated[str, typer.Argument(help="A snapshot's id or name.")] = WHOLE,
    new: Annotated[str | None, typer.Argument(help="A snapshot's id or name.")] = None,
    hyperedges: Annotated[
        bool, typer.Option("--hyperedges", help="Print each hyperedge that an organism gained or lost.")
    ] = False,
) -> None:
    """Print as TSV the organisms that were added, withdrawn or reclassified, or that gained or lost hyperedges.

    A name alone, such as kegg-sample-200, is compared with the snapshot that had the name before. An id alone is
    compared with `kegg`.
    """
    from hypertaxa.kegg.changes import compare
    from hypertaxa.spreadsheet import tsv
    from storage.snapshots import catalogue
    from storage.snapshots.archive import load_cohort

    if new is None and old in catalogue.names():
        new = old
        old = catalogue.previous(new)
    before = load_cohort(old)
    after = load_cohort(new or WHOLE)
    changes = compare(before, after)
    typer.echo("\n".join([f"From {before.origin.snapshot} to {after.origin.snapshot}", *changes.summary()]), err=True)
    sys.stdout.write(tsv(changes.pairs if hyperedges else changes.organisms))


@snapshots_app.command()
def prune(
    chosen: Annotated[
        list[str] | None, typer.Argument(metavar="[SNAPSHOT]...", help="Delete only these, by id or name.")
    ] = None,
    keep: Annotated[int, typer.Option(metavar="N", min=0, help="Also spare the N newest old ones of each name.")] = 0,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print what would go, and delete nothing.")] = False,
) -> None:
    """Delete old snapshots, and print their ids. KEGG cannot give them again.

    A snapshot that has a name stays, though you can delete any but `kegg` by giving its name. The snapshots of the
    studies whose distances `serve` keeps also stay.
    """
    from storage.snapshots import pruning

    doomed = pruning.prune(chosen or [], keep, dry_run=dry_run)
    verb = "Would delete" if dry_run else "Deleted"
    for each in doomed:
        typer.echo(f"{verb} {each}.", err=True)
        print(each.snapshot)
    typer.echo(f"{verb}: {len(doomed):,}.", err=True)
