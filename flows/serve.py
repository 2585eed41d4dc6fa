"""The schedule: a Prefect deployment of refresh-then-study, and the runner that executes its runs."""

from __future__ import annotations

import asyncio
import json
import signal
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any
from uuid import UUID
from zoneinfo import available_timezones

from prefect import get_client
from prefect.client.orchestration import PrefectClient
from prefect.client.schemas import filters
from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy, StateType
from prefect.client.schemas.responses import DeploymentResponse
from prefect.exceptions import ObjectNotFound
from prefect.runner import Runner
from prefect.schedules import Cron
from prefect.server.schemas.schedules import CronSchedule
from prefect.states import Cancelled, Crashed
from prefect.types.entrypoint import EntrypointType
from pydantic import ValidationError
from tzlocal import get_localzone_name

from flows.refresh_then_study import dated_name, refresh_then_study
from flows.serve_options import Choices
from flows.server.history import state_folder
from hypertaxa.errors import InputError
from storage import atomic

DEPLOYMENT = "kegg"
FORM_VERSION = "2"  # Of version 1 nothing is kept: it had other fields, and it paused itself whenever it stopped.
POLL_SECONDS = 5

_LAST_COMMAND_LINE = "last-serve.json"
_UNFINISHED = [StateType.SCHEDULED, StateType.PENDING, StateType.RUNNING, StateType.CANCELLING]


def checked_schedule(cron: str, timezone: str | None) -> CronSchedule:
    zones = {zone.lower(): zone for zone in available_timezones()}
    if timezone and timezone.lower() not in zones:
        raise InputError(f"--timezone {timezone} is unknown. Give a name such as Europe/Rome or UTC.")
    zone = zones.get((timezone or get_localzone_name() or "").lower(), "UTC")
    try:
        schedule = CronSchedule(cron=cron, timezone=zone)
        asyncio.run(_next_tick(schedule))
    except (ValueError, IndexError):
        raise InputError(
            f"--cron {cron!r} names no time. Give minute, hour, day, month and weekday in quotes: "
            "'0 3 * * 1' is Monday at 03:00."
        ) from None
    return schedule


async def serve(schedule: CronSchedule, choices: Choices, run_now: bool, ready: Callable[[list[str]], None]) -> None:
    """Run until SIGTERM or SIGINT, which cancel the run in progress. `ready` gets the lines that say what holds."""
    # Only the operator pauses the schedule, so that a pause outlasts a restart.
    runner = Runner(name="hypertaxa", query_seconds=POLL_SECONDS, prefetch_seconds=0, limit=2, pause_on_shutdown=False)
    async with get_client() as client:
        deployment, lines = await deploy(client, runner, schedule, choices)
        if run_now:
            await client.create_flow_run_from_deployment(deployment, name=dated_name(datetime.now(UTC)))
    signal.signal(signal.SIGINT, runner.handle_sigterm)
    ready(lines)
    await runner.start()


async def deploy(
    client: PrefectClient, runner: Runner, schedule: CronSchedule, choices: Choices
) -> tuple[UUID, list[str]]:
    """Create or update the deployment. Returns its id, and what the operator should know about it."""
    saved = await _saved_deployment(client)
    given = choices.model_dump(mode="json")
    parameters, notes = _reconcile(given, _last_command_line(), _saved_choices(saved) or given)
    # The server, not the runner, keeps runs from overlapping: it cancels a tick, where the runner would queue it.
    one_at_a_time = ConcurrencyLimitConfig(limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW)
    deployment_id = await runner.aadd_flow(
        refresh_then_study,
        name=DEPLOYMENT,
        version=FORM_VERSION,
        schedule=Cron(schedule.cron, timezone=schedule.timezone),
        paused=bool(saved and saved.paused),
        concurrency_limit=one_at_a_time,
        parameters=parameters,
        entrypoint_type=EntrypointType.MODULE_PATH,
    )
    atomic.write_text(state_folder() / _LAST_COMMAND_LINE, json.dumps(given))
    await _close_old_runs(client, deployment_id)
    deployment = await client.read_deployment(deployment_id)
    if saved and saved.parameters.get("allow_shrink"):
        notes.append("allow_shrink was saved in the UI, and is off again: it is meant for a single run.")
    if saved and [old.schedule for old in saved.schedules] != [new.schedule for new in deployment.schedules]:
        times = f"{schedule.cron!r} ({schedule.timezone})"
        notes.append(f"The schedule is now {times}, from the command line, in place of the one that was saved.")
    if deployment.paused or not deployment.schedules[0].active:
        return deployment_id, [
            *notes,
            "Next run: none. The schedule is paused: turn it on in the UI, under Deployments.",
        ]
    return deployment_id, [*notes, f"Next run: {await _next_tick(schedule)}"]


def _reconcile(given: dict[str, Any], last: dict[str, Any], saved: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """A value that was saved in the UI holds until the command line gives another than it gave last time."""
    parameters = dict(given)
    notes = []
    for name, value in saved.items():
        if value in (given[name], last.get(name, given[name])):
            continue
        if name in last and last[name] == given[name]:
            parameters[name] = value
            notes.append(f"{name} is {_shown(value)}, as saved in the UI, and not {_shown(given[name])}.")
        else:
            notes.append(f"{name} is {_shown(given[name])}, from the command line. The UI had saved {_shown(value)}.")
    return parameters, notes


def _shown(value: Any) -> str:
    if value in (None, []):
        return "the default"
    return ",".join(value) if isinstance(value, list) else str(value)


def _last_command_line() -> dict[str, Any]:
    with suppress(OSError, ValueError):
        return json.loads((state_folder() / _LAST_COMMAND_LINE).read_text())
    return {}


async def _saved_deployment(client: PrefectClient) -> DeploymentResponse | None:
    try:
        saved = await client.read_deployment_by_name(f"{refresh_then_study.name}/{DEPLOYMENT}")
    except ObjectNotFound:
        return None
    return saved if saved.version == FORM_VERSION else None


def _saved_choices(saved: DeploymentResponse | None) -> dict[str, Any]:
    with suppress(ValidationError):  # It may name a method that is no longer installed.
        return Choices.model_validate(saved.parameters).model_dump(mode="json") if saved else {}
    return {}


async def _next_tick(schedule: CronSchedule) -> str:
    ticks = await schedule.get_dates(n=1)
    return f"{ticks[0]:%A %Y-%m-%d %H:%M} ({schedule.timezone})"


async def _close_old_runs(client: PrefectClient, deployment: UUID) -> None:
    """Ticks that were missed are not made up. The run of a killed `serve` would hold the one slot for ever."""
    of_deployment = filters.DeploymentFilter(id=filters.DeploymentFilterId(any_=[deployment]))
    unfinished = filters.FlowRunFilter(
        state=filters.FlowRunFilterState(type=filters.FlowRunFilterStateType(any_=_UNFINISHED)),
        expected_start_time=filters.FlowRunFilterExpectedStartTime.model_validate({"before_": datetime.now(UTC)}),
    )
    for run in await client.read_flow_runs(deployment_filter=of_deployment, flow_run_filter=unfinished):
        if run.state_type != StateType.SCHEDULED:
            ended = Cancelled if run.state_type == StateType.CANCELLING else Crashed
            await client.set_flow_run_state(run.id, ended(message="`hypertaxa serve` was killed during this run."))
        elif run.auto_scheduled:
            await client.set_flow_run_state(
                run.id, Cancelled(message="`hypertaxa serve` was not running when this was due.")
            )
