"""A history that is damaged, or taken away, while its server runs.

On damage Prefect answers 503, and its clients wait and try again for minutes. In a history that another command has
begun anew, `serve` would find no schedule, and idle. So this server answers with a status that ends its command.
"""

from http import HTTPStatus
from pathlib import Path
from typing import Any

from sqlalchemy.exc import DatabaseError
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

_SIGNS = ("SQLITE_CORRUPT", "SQLITE_NOTADB")


class Watch:
    def __init__(self, database: Path) -> None:
        self.found = False
        self._database = database
        self._inode = database.stat().st_ino

    def over(self, prefect_app: Any) -> ASGIApp:
        prefect_app.api_app.add_exception_handler(DatabaseError, self._judge)

        async def app(scope: Scope, receive: Receive, send: Send) -> None:
            self.found |= self._is_replaced()
            answer = _refusal() if self.found and scope["type"] == "http" else prefect_app
            await answer(scope, receive, send)

        return app

    def _is_replaced(self) -> bool:
        try:
            return self._database.stat().st_ino != self._inode
        except FileNotFoundError:
            return True

    async def _judge(self, request: Request, error: DatabaseError) -> Response:
        if not getattr(error.orig, "sqlite_errorname", "").startswith(_SIGNS):
            raise error
        self.found = True
        return _refusal()


def _refusal() -> Response:
    return PlainTextResponse("The history of runs is damaged.", HTTPStatus.GONE)
