"""The command line. Commands import what they need when they run, so that `--help` answers at once."""

import atexit
import gc
import sys
from typing import Annotated

import typer

import hypertaxa
from flows.cli import genomes, kegg, place, profile, serve, study
from flows.server import DamagedHistory
from hypertaxa.errors import HypertaxaError

app = typer.Typer(
    help="Compare organisms by their metabolism.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for commands in (profile, study, genomes, place, kegg, serve):
    app.add_typer(commands.app)


def _show_version(asked: bool) -> None:
    if asked:
        print(hypertaxa.__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    pass


def _run_command() -> None:
    try:
        app(prog_name="hypertaxa")
    except DamagedHistory:
        app(prog_name="hypertaxa")  # The same command begins a new history, and resumes.


def main() -> None:
    gc.set_threshold(1_000_000)  # Importing makes a million objects and no garbage: collecting only slows it.
    atexit.register(gc.freeze)  # Or Python searches every module for garbage as it ends.
    try:
        _run_command()
    except HypertaxaError as error:
        sys.exit(f"Error: {error}")
