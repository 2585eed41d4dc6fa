"""The schedule: a Prefect deployment of refresh-then-study, and the runner that executes its runs."""

from __future__ import annotations

import asyncio
import signal
from collections.abc import Callable
from typing import Any
from uuid import UUID
from zoneinfo import available_timezones

from prefect import get_client
from prefect.client.schemas import filters
from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy, StateType
from prefect.runner import Runner
from prefect.schedules import Cron
from prefect.server.schemas.schedules import CronSchedule
from prefect.states import Cancelled, Crashed
from prefect.types.entrypoint import EntrypointType
from tzlocal import get_localzone_name

from flows.refresh_then_study import refresh_then_study
from hypertaxa.errors import InputError

DEPLOYMENT = "kegg"
POLL_SECONDS = 5


def checked_schedule(cron: str, timezone: str | None) -> CronSchedule:
    zones = {zone.lower(): zone for zone in available_timezones()}
    if timezone and timezone.lower() not in zones:
        raise InputError(f"--timezone {timezone} is unknown. Give a name such as Europe/Rome or UTC.")
    zone = zones.get((timezone or get_localzone_name() or "").lower(), "UTC")
    try:
        schedule = CronSchedule(cron=cron, timezone=zone)
        next_tick(schedule)
    except (ValueError, IndexError):
        raise InputError(
            f"--cron {cron!r} names no time. Give minute, hour, day, month and weekday in quotes: "
            "'0 3 * * 1' is Monday at 03:00."
        ) from None
    return schedule


def next_tick(schedule: CronSchedule) -> str:
    return f"{asyncio.run(schedule.get_dates(n=1))[0]:%A %Y-%m-%d %H:%M} ({schedule.timezone})"


async def serve(schedule: CronSchedule, parameters: dict[str, Any], run_now: bool, ready: Callable[[], None]) -> None:
    """Run until SIGTERM or SIGINT, which cancel the run in progress and pause the schedule."""
    # The server, not the runner, keeps runs from overlapping: it cancels a tick, where the runner would queue it.
    one_at_a_time = ConcurrencyLimitConfig(limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW)
    runner = Runner(name="hypertaxa", query_seconds=POLL_SECONDS, prefetch_seconds=0, limit=2)
    deployment = await runner.aadd_flow(
        refresh_then_study,
        name=DEPLOYMENT,
        schedule=Cron(schedule.cron, timezone=schedule.timezone),
        concurrency_limit=one_at_a_time,
        parameters=parameters,
        entrypoint_type=EntrypointType.MODULE_PATH,
    )
    await _close_abandoned_runs(deployment)
    if run_now:
        async with get_client() as client:
            await client.create_flow_run_from_deployment(deployment)
    signal.signal(signal.SIGINT, runner.handle_sigterm)
    ready()
    await runner.start()


async def _close_abandoned_runs(deployment: UUID) -> None:
    """A `serve` that was killed leaves a run that would stay Running, and would hold the one slot."""
    unfinished = filters.FlowRunFilterStateType(any_=[StateType.PENDING, StateType.RUNNING, StateType.CANCELLING])
    async with get_client() as client:
        for run in await client.read_flow_runs(
            deployment_filter=filters.DeploymentFilter(id=filters.DeploymentFilterId(any_=[deployment])),
            flow_run_filter=filters.FlowRunFilter(state=filters.FlowRunFilterState(type=unfinished)),
        ):
            ended = Cancelled if run.state_type == StateType.CANCELLING else Crashed
            await client.set_flow_run_state(run.id, ended(message="`hypertaxa serve` was killed during this run."))
