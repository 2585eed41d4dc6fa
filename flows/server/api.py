"""The Prefect API that a command reports to: the user's own, or a private one.

Nothing here imports Prefect, so a command reads its input while the private server starts in another process.
The private servers of a workspace on one machine share a history. So a run started by hand shows in the UI of
`serve`, and yet goes on if `serve` stops.
"""

from __future__ import annotations

import os
import secrets
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import proxy_bypass

from flows.server import DamagedHistory, history
from flows.server.history import state_folder
from hypertaxa.errors import HypertaxaError, InputError
from storage import atomic, workspace
from tasks import links
from tasks.cluster import limits
from tasks.environment import restoring

LOOPBACK = "127.0.0.1"
SERVE_LOCK = "serve"
START_SECONDS = 300
STOP_SECONDS = 10
HEARTBEAT_SECONDS = 30

NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
}
# Prefect starts children with `python -m`, where a user's tasks.py in the working folder would shadow our package.
SAFE_PATH = {"PYTHONSAFEPATH": "1"}
# httpx fails on a proxy that it cannot speak to, such as SOCKS, even for hosts that bypass it. These entries of
# no_proxy take all its proxies away. Other libraries see no host in them, so KEGG and S3 keep the proxy.
_NO_PROXY_FOR_HTTPX = "all://,http://,https://"

Wait = Callable[[], None]


@contextmanager
def prefect_api(*, ui_port: int | None = None) -> Iterator[Wait]:
    """Point this process and its children at a Prefect API. Yields `wait()`, which blocks until that API answers.

    `ui_port` is for `serve`, of which a workspace has one: its private server also has the UI and the scheduler.
    """
    limits.fit_address_space()
    with ExitStack() as stack:
        if ui_port is not None:
            _claim_workspace(stack)
        if url := os.environ.get("PREFECT_API_URL"):
            settings = _outside_settings(url)
            wait: Wait = partial(_join_outside_server, stack)
        else:
            url = stack.enter_context(_private_server(ui_port))
            settings = _private_settings(url)
            wait = partial(_await_health, url)
        stack.enter_context(_environment(NO_TELEMETRY | SAFE_PATH | settings))
        stack.callback(_send_pending_records)
        yield cache(wait)


def ui_url() -> str | None:
    """The UI of this workspace's running `serve`. A dead one's port may be anyone's, so its lock must be held."""
    path = state_folder() / "url"
    return path.read_text() if path.exists() and workspace.is_locked(SERVE_LOCK) else None


def password_file() -> Path:
    """The file that holds `user:password` for this workspace's servers. Only its owner can read it."""
    path = state_folder() / "password"
    with workspace.lock("password"):
        if not path.exists():
            atomic.write_text(path, f"admin:{secrets.token_urlsafe(24)}\n", mode=0o600)
    return path


def _private_settings(url: str) -> dict[str, str]:
    return {
        "PREFECT_HOME": str(state_folder()),
        "PREFECT_API_URL": url,
        "PREFECT_UI_URL": ui_url() or "",  # For the link that each run logs.
        "PREFECT_API_AUTH_STRING": password_file().read_text().strip(),
        "PREFECT_CLIENT_SERVER_VERSION_CHECK_ENABLED": "false",
        "PREFECT_CLIENT_CSRF_SUPPORT_ENABLED": "false",
        links.ROUTE_VARIABLE: "1",
    } | _without_proxy()


def _without_proxy() -> dict[str, str]:
    given = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    hosts = given if given == "*" else ",".join(filter(None, [given, LOOPBACK, "localhost", _NO_PROXY_FOR_HTTPX]))
    return {"NO_PROXY": hosts, "no_proxy": hosts}


def _outside_settings(url: str) -> dict[str, str]:
    """Prefect logs its URL, so a password in it moves to the setting that is kept secret."""
    parts = urlsplit(url)
    credentials, _, host = parts.netloc.rpartition("@")
    settings = {
        "PREFECT_HOME": os.environ.get("PREFECT_HOME") or str(state_folder()),
        "PREFECT_API_URL": parts._replace(netloc=host).geturl(),
        "PREFECT_FLOWS_HEARTBEAT_FREQUENCY": str(HEARTBEAT_SECONDS),
    }
    if credentials:
        settings["PREFECT_API_AUTH_STRING"] = unquote(credentials)
    if parts.hostname and (parts.hostname in (LOOPBACK, "localhost") or proxy_bypass(parts.hostname)):
        settings |= _without_proxy()
    return settings


def _join_outside_server(stack: ExitStack) -> None:
    from flows.server import heartbeat

    _check_outside_server()
    stack.enter_context(heartbeat.watched())


def _check_outside_server() -> None:
    import httpx
    from prefect.client.orchestration import get_client
    from prefect.settings import PREFECT_CLIENT_MAX_RETRIES, temporary_settings

    where = f"PREFECT_API_URL is {os.environ['PREFECT_API_URL']}"
    try:
        with temporary_settings({PREFECT_CLIENT_MAX_RETRIES: 1}), get_client(sync_client=True) as client:
            client.hello().json()
    except httpx.HTTPStatusError as error:
        status = error.response.status_code
        remedy = "Set PREFECT_API_AUTH_STRING to its user:password." if status == 401 else "Does it end in /api?"
        raise InputError(f"{where}, and that server answers {status}. {remedy}") from error
    except ImportError as error:
        raise InputError(
            f"{where}, behind a SOCKS proxy. Add its host to no_proxy, or run: pip install socksio python-socks"
        ) from error
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        raise InputError(
            f"{where}, but no Prefect API answers there ({error}). Start that server, or unset the variable."
        ) from error


@contextmanager
def _environment(settings: Mapping[str, str]) -> Iterator[None]:
    with restoring(settings), ExitStack() as stack:
        os.environ.update(settings)
        if "prefect.context" in sys.modules:  # Prefect read the environment when it was imported.
            from prefect.context import SettingsContext, get_settings_context
            from prefect.settings import Settings

            stack.enter_context(SettingsContext(profile=get_settings_context().profile, settings=Settings()))
        yield


def _send_pending_records() -> None:
    """Logs and task states travel in the background, and must arrive before the server stops."""
    if "prefect.flow_engine" in sys.modules:
        from prefect.events.worker import EventsWorker
        from prefect.logging.handlers import APILogWorker

        APILogWorker.drain_all(timeout=STOP_SECONDS)
        EventsWorker.drain_all(timeout=STOP_SECONDS)


@contextmanager
def _private_server(ui_port: int | None) -> Iterator[str]:
    """Bind the port here and hand it over: the URL is known at once, and early requests wait in the socket's queue."""
    folder = history.folder()
    if history.set_aside_if_damaged(folder):
        kept = folder / history.SET_ASIDE
        print(f"The history of runs was damaged, so a new one begins. The old one is {kept}.", file=sys.stderr)
    with ExitStack() as stack:
        with _listen(ui_port or 0) as listener, _log_file().open("a") as log:
            origin = f"http://{LOOPBACK}:{listener.getsockname()[1]}"
            arguments = [str(listener.fileno()), str(os.getpid()), "api" if ui_port is None else "ui"]
            process = subprocess.Popen(
                [sys.executable, "-m", "flows.server.process", *arguments],
                env=_server_environment(origin, folder, with_ui=ui_port is not None),
                cwd=state_folder(),
                pass_fds=[listener.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,  # After Ctrl-C it must live long enough to record how the run ended.
            )
        stack.callback(_stop, process)
        if ui_port is not None:
            atomic.write_text(state_folder() / "url", origin)
            stack.callback((state_folder() / "url").unlink, missing_ok=True)
        try:
            yield f"{origin}/api"
        except Exception:
            _stop(process)
            if process.returncode != history.DAMAGED_STATUS:
                raise
            raise DamagedHistory(
                f"The history of runs, {folder / history.DATABASE}, was damaged during this command. No result "
                "depends on it. Run the same command again: it begins a new history, and finished work is kept."
            ) from None


def _claim_workspace(stack: ExitStack) -> None:
    try:
        stack.enter_context(workspace.lock(SERVE_LOCK).acquire(timeout=1))
    except TimeoutError:
        raise InputError(
            f"`hypertaxa serve` is already running on {workspace.home()}. Stop it, or set another HYPERTAXA_HOME."
        ) from None
    (state_folder() / "url").unlink(missing_ok=True)


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        raise InputError(f"Cannot listen on {LOOPBACK}:{port}: {reason}. Choose another --port.") from error


def _log_file() -> Path:
    return history.folder() / "server.log"


def _server_environment(origin: str, folder: Path, with_ui: bool) -> dict[str, str]:
    # Settings meant for the user's own Prefect server, such as its database, must not reach this one.
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
    private = {
        "HYPERTAXA_HOME": str(workspace.home()),
        "PREFECT_HOME": str(folder),
        "PREFECT_SERVER_API_AUTH_STRING": password_file().read_text().strip(),
        "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": origin,
        "PREFECT_SERVER_UI_API_URL": "/api",  # Relative, so that the UI also works through an SSH tunnel.
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(state_folder() / "ui"),
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        "PREFECT_SERVER_CONCURRENCY_LEASE_STORAGE": "prefect.server.concurrency.lease_storage.filesystem",
        "PREFECT_SERVER_DATABASE_MIGRATE_ON_START": "false",  # The process migrates by itself, under a lock.
        "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
        "PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION": "false",
        "PREFECT_SERVER_SERVICES_TRIGGERS_ENABLED": str(with_ui),  # Automations are made in the UI, and start slowly.
    }
    return inherited | NO_TELEMETRY | SAFE_PATH | _without_proxy() | private


def _await_health(url: str) -> None:
    connection = HTTPConnection(urlsplit(url).netloc, timeout=START_SECONDS)
    try:
        connection.request("GET", "/api/health")
        connection.getresponse().read()
    except (OSError, HTTPException) as error:
        last_lines = "\n".join(_log_file().read_text(errors="replace").splitlines()[-3:])
        raise HypertaxaError(f"The Prefect server did not start. {_log_file()} ends:\n{last_lines}") from error
    finally:
        connection.close()


def _stop(process: subprocess.Popen[bytes]) -> None:
    process.terminate()
    try:
        process.wait(STOP_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
