"""The command line. Commands import what they need when they run, so that `--help` answers at once."""

import sys

import typer

from flows.cli import genomes, kegg, study
from hypertaxa.errors import HypertaxaError

app = typer.Typer(
    help="Compare organisms by their metabolism.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for commands in (study, genomes, kegg):
    app.add_typer(commands.app)


def main() -> None:
    try:
        app(prog_name="hypertaxa")
    except HypertaxaError as error:
        sys.exit(f"Error: {error}")
