"""Prefect's server, with a route that shows the studies' reports behind the same password."""

import base64
import hmac
from http import HTTPStatus

from fastapi import FastAPI
from prefect.server.api.server import create_app
from prefect.settings import get_current_settings
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

from hypertaxa.errors import HypertaxaError
from hypertaxa.study import REPORT
from tasks import links

# A report holds users' text and runs scripts, and the UI keeps its password in this origin's storage. The sandbox gives
# the page an origin of its own, and the rest lets it send no request at all.
_POLICY = (
    "sandbox allow-scripts allow-downloads allow-modals allow-popups allow-popups-to-escape-sandbox; "
    "default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval'; style-src 'unsafe-inline'; "
    "img-src data: blob:; font-src data:; form-action 'none'"
)
_HEADERS = {"Content-Security-Policy": _POLICY, "Cache-Control": "no-store", "Referrer-Policy": "no-referrer"}


def prefect_with_reports() -> FastAPI:
    """The application, as `uvicorn --factory` takes it."""
    app = create_app()
    # First, since Prefect's UI answers every other path.
    app.router.routes.insert(0, Route(f"{links.ROUTE}/{{scheme}}/{{path:path}}/{REPORT}", _show_report))
    return app


def _show_report(request: Request) -> Response:
    if not _has_password(request):
        challenge = {"WWW-Authenticate": 'Basic realm="hypertaxa reports", charset="UTF-8"'}
        return PlainTextResponse("Log in as for the Prefect UI.", HTTPStatus.UNAUTHORIZED, challenge)
    study = links.linked_study(**request.path_params)
    try:
        report = _read_report(study) if study else None
    except HypertaxaError as error:
        return PlainTextResponse(str(error), HTTPStatus.BAD_GATEWAY, _HEADERS)
    if report is None:
        return PlainTextResponse("This server sees no finished study there.", HTTPStatus.NOT_FOUND)
    return HTMLResponse(report, headers=_HEADERS)


def _has_password(request: Request) -> bool:
    """A server that has no password shows no report."""
    login = get_current_settings().server.api.auth_string
    if not login:
        return False
    expected = b"Basic " + base64.b64encode(login.get_secret_value().encode())
    return hmac.compare_digest(request.headers.get("Authorization", "").encode(), expected)


def _read_report(study: str) -> bytes | None:
    """Only the file that a study's manifest describes: anyone may have put another of that name in a folder."""
    from storage.store import Store
    from storage.study.manifest import read_manifest

    store = Store(study)
    manifest = read_manifest(store)
    if manifest is None or REPORT not in manifest["files"]:
        return None
    return store.read(REPORT) if store.size(REPORT) == manifest["files"][REPORT] else None
