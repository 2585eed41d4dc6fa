"""The process of the private Prefect server, as `flows.server.api` starts it."""

import asyncio
import gc
import os
import signal
import socket
import sys
import threading
import time
from pathlib import Path

from flows.server import history

GRACE_SECONDS = 10
WATCH_SECONDS = 0.2


def follow_parent(parent: int) -> None:
    """End this process once `parent` is gone, however that came about."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(WATCH_SECONDS)
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(GRACE_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


async def serve(listener: socket.socket, folder: Path, with_ui: bool) -> int:
    """Returns the status to end with."""
    # Starting makes millions of objects that all stay. Searching them for garbage is a large part of its cost.
    gc.disable()
    import uvicorn
    from prefect.server.api.server import create_app
    from starlette.types import ASGIApp

    from flows.server import abandoned, damage
    from flows.server.reports import prefect_with_reports

    async def answer(app: ASGIApp) -> None:
        gc.freeze()
        gc.enable()
        config = uvicorn.Config(app, log_level="warning", access_log=False, timeout_graceful_shutdown=1)
        server = uvicorn.Server(config)
        signal.signal(signal.SIGTERM, server.handle_exit)  # uvicorn raises the signal again once it has stopped.
        await server.serve([listener])

    await history.migrate(folder)
    watch = damage.Watch(folder / history.DATABASE)
    if with_ui:
        sweeping = asyncio.create_task(abandoned.keep_sweeping(folder))
        await answer(watch.over(prefect_with_reports()))
        sweeping.cancel()
    else:
        async with abandoned.watching(watch.over(create_app(ephemeral=True)), folder) as app:
            await answer(app)
    return history.DAMAGED_STATUS if watch.found else 0


if __name__ == "__main__":
    descriptor, parent_id, mode = sys.argv[1:]
    follow_parent(int(parent_id))
    handed_over = socket.socket(fileno=int(descriptor))
    status = asyncio.run(serve(handed_over, Path(os.environ["PREFECT_HOME"]), with_ui=mode == "ui"))
    os._exit(status)  # The database is closed, and the command would wait while Python takes Prefect apart.
