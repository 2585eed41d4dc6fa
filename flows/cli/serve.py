"""The command that refreshes and studies KEGG on a schedule."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from flows.cli.kegg import KeggUrl, Organisms, Rate, Sample, split_names
from flows.cli.study import Config, Device, DeviceName, Methods, Scheduler, Seed, Workers
from hypertaxa.kegg.service import DEFAULT_URL, PERMITTED_RATE, TERMS

app = typer.Typer()


def _check_health(asked: bool) -> None:
    if asked:
        from flows.server.api import SERVE_LOCK
        from storage import workspace

        sys.exit(0 if workspace.is_locked(SERVE_LOCK) else f"No `hypertaxa serve` is running on {workspace.home()}.")


@app.command(epilog=TERMS)
def serve(
    cron: Annotated[
        str, typer.Option(metavar="EXPR", envvar="HYPERTAXA_CRON", help="When to run: '0 3 * * 1' is Monday at 03:00.")
    ],
    timezone: Annotated[
        str | None,
        typer.Option(metavar="ZONE", envvar="HYPERTAXA_TIMEZONE", help="The time zone of --cron. [default: local]"),
    ] = None,
    run_now: Annotated[bool, typer.Option("--run-now", help="Also run once at the start.")] = False,
    out: Annotated[
        str | None,
        typer.Option(
            metavar="DIR", envvar="HYPERTAXA_OUT", help="A folder or an s3:// URL. [default: HYPERTAXA_HOME/published]"
        ),
    ] = None,
    keep: Annotated[
        int, typer.Option(metavar="N", min=1, help="Keep the distance matrices of the last N studies.")
    ] = 2,
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="The UI's port. 0 picks one.")] = 4200,
    kegg_url: KeggUrl = DEFAULT_URL,
    rate: Rate = PERMITTED_RATE,
    organisms: Organisms = None,
    sample: Sample = None,
    methods: Methods = None,
    config: Config = None,
    seed: Seed = 0,
    scheduler: Scheduler = None,
    workers: Workers = None,
    device: Device = DeviceName.auto,
    check: Annotated[
        bool,
        typer.Option(
            "--check", is_eager=True, callback=_check_health, help="Exit with 0 if `serve` is running, else 1."
        ),
    ] = False,
) -> None:
    """Refresh KEGG and study it on a schedule, with Prefect's UI.

    The UI is on loopback, behind a generated password. With PREFECT_API_URL set, that server is used instead.
    """
    import asyncio

    from flows.kegg_options import CohortRefreshOptions
    from flows.options import StudyOptions
    from flows.serve_options import Choices, Setup
    from flows.server.api import password_file, prefect_api, ui_url
    from storage import workspace
    from storage.publications import Publications
    from storage.store import Store
    from tasks import links

    codes = split_names(organisms, "--organisms")
    refresh_options = CohortRefreshOptions.from_command(kegg_url, rate=rate, organisms=codes, sample=sample)
    store = Store(out or workspace.home() / "published")
    study_options = StudyOptions(
        methods=methods or [],
        config=config and str(Path(config).absolute()),
        seed=seed,
        scheduler=scheduler,
        workers=workers,
        device=device.value,
        out=store.url,
    )
    study_options.check()
    choices = Choices.model_validate({"methods": study_options.chosen_methods() if methods else [], "seed": seed})
    Setup(refresh=refresh_options, study=study_options, keep=keep).hand_to_runs()
    os.environ[links.OUT_VARIABLE] = store.url
    with prefect_api(ui_port=port) as wait:
        from flows import serve as schedules

        schedule = schedules.checked_schedule(cron, timezone)
        Publications(store, typer.echo).claim()
        wait()
        server = f"Prefect server: {os.environ['PREFECT_API_URL']}"
        if url := ui_url():
            server = f"UI: {url} (log in with the line in {password_file()})"

        def announce(about_the_schedule: list[str]) -> None:
            typer.echo("\n".join([server, f"Studies: {store.url}", *about_the_schedule]))

        typer.echo(TERMS, err=True)
        asyncio.run(schedules.serve(schedule, choices, run_now, announce))
