"""The process of the private Prefect server, as `flows.server.api` starts it."""

import asyncio
import gc
import os
import signal
import socket
import sys
import threading
import time

from storage import atomic, workspace

GRACE_SECONDS = 3


def follow_parent(parent: int) -> None:
    """End this process once `parent` is gone, however that came about."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(GRACE_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


async def migrate() -> None:
    """Bring the database up to date. Every server of a workspace shares it, so that all runs show in one UI."""
    import prefect
    from prefect.server.database import provide_database_interface

    folder = workspace.folder("prefect")
    stamp = folder / "migrated-for"
    with workspace.lock("prefect-database"):
        if not (stamp.exists() and (folder / "prefect.db").exists()):
            # A command that ends early stops this process, perhaps halfway through making the database.
            for unfinished in (stamp, *folder.glob("prefect.db*")):
                unfinished.unlink(missing_ok=True)
        if not stamp.exists() or stamp.read_text() != prefect.__version__:
            await provide_database_interface().create_db()
            atomic.write_text(stamp, prefect.__version__)


async def serve(listener: socket.socket, with_ui: bool) -> None:
    # Starting makes millions of objects that all stay. Searching them for garbage is a large part of its cost.
    gc.disable()
    import uvicorn
    from prefect.server.api.server import create_app

    await migrate()
    app = create_app(ephemeral=not with_ui)
    gc.freeze()
    gc.enable()
    config = uvicorn.Config(app, log_level="warning", access_log=False, timeout_graceful_shutdown=1)
    await uvicorn.Server(config).serve([listener])


if __name__ == "__main__":
    descriptor, parent_id, mode = sys.argv[1:]
    follow_parent(int(parent_id))
    asyncio.run(serve(socket.socket(fileno=int(descriptor)), with_ui=mode == "ui"))
