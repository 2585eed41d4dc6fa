"""Runs whose command was killed. Prefect would show them as Running for ever.

A command's server lists the runs that report to it in a file, and holds a lock on that list while it lives. It closes
those runs when its command is gone. If it was killed too, the next server on the same history does.
"""

import asyncio
import re
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from uuid import UUID

from filelock import FileLock, Timeout
from prefect.server import models
from prefect.server.database import provide_database_interface
from prefect.server.schemas import filters, states
from sqlalchemy.exc import DatabaseError
from starlette.types import ASGIApp, Message, Receive, Scope, Send

SWEEP_SECONDS = 5

_FOLDER = "running"
_STATE_CHANGE = re.compile(r"/api/flow_runs/([0-9a-f-]{36})/set_state")
_MESSAGE = "The command that started this run was killed."


@asynccontextmanager
async def watching(app: ASGIApp, history: Path) -> AsyncIterator[ASGIApp]:
    """Yield `app`, made to list the runs whose state it sets. Those that are unfinished at the end are closed."""
    (history / _FOLDER).mkdir(exist_ok=True)
    listing = history / _FOLDER / f"{secrets.token_hex(8)}.runs"

    async def listing_app(scope: Scope, receive: Receive, send: Send) -> None:
        change = _STATE_CHANGE.fullmatch(scope.get("path", ""))

        async def list_and_send(message: Message) -> None:
            if change and message.get("status") in (200, 201):
                with listing.open("a") as file:
                    print(change[1], file=file)
            await send(message)

        await app(scope, receive, list_and_send)

    with _lock(listing):
        yield listing_app
    await sweep(history)
    listing.with_suffix(".lock").unlink(missing_ok=True)


async def keep_sweeping(history: Path) -> None:
    while True:
        await sweep(history)
        await asyncio.sleep(SWEEP_SECONDS)


async def sweep(history: Path) -> None:
    """Close the unfinished runs of every server that is gone. If the history is busy or damaged, that can wait."""
    for listing in (history / _FOLDER).glob("*.runs"):
        with suppress(Timeout, FileNotFoundError, DatabaseError), _lock(listing).acquire(blocking=False):
            for run in set(re.findall(r"[0-9a-f-]{36}", listing.read_text(errors="replace"))):
                await _close(UUID(run))
            listing.unlink()
            listing.with_suffix(".lock").unlink()


def _lock(listing: Path) -> FileLock:
    return FileLock(listing.with_suffix(".lock"))


async def _close(run_id: UUID) -> None:
    database = provide_database_interface()
    async with database.session_context(begin_transaction=True, with_for_update=True) as session:
        run = await models.flow_runs.read_flow_run(session, run_id)  # type: ignore[attr-defined]
        if run is None or run.state_type in states.TERMINAL_STATES:
            return
        await models.flow_runs.set_flow_run_state(session, run_id, states.Crashed(message=_MESSAGE), force=True)
        of_this_run = filters.FlowRunFilter(id=filters.FlowRunFilterId(any_=[run_id]))
        for task in await models.task_runs.read_task_runs(session, flow_run_filter=of_this_run):  # type: ignore[attr-defined]
            if task.state_type not in states.TERMINAL_STATES:
                await models.task_runs.set_task_run_state(session, task.id, states.Crashed(), force=True)
