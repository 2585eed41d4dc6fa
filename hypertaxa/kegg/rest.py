"""Requests to KEGG's REST API through bioservices: rate-limited, retried, and kept for a resume."""

from __future__ import annotations

import io
import logging
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, redirect_stdout
from http import HTTPStatus
from pathlib import Path
from queue import PriorityQueue, SimpleQueue
from typing import Any, Protocol

from hypertaxa.kegg.replies import excerpt
from hypertaxa.kegg.service import Implausible, Unavailable, check_rate, public_url

THREADS = 6
TIMEOUT_SECONDS = 60
BACK_OFF_SECONDS = (0.25, 1, 2, 4, 8, 16)
RESUME = "The last snapshot stays current, and the same command resumes from here until midnight UTC."


class Replies(Protocol):
    """The replies so far, by path."""

    def get(self, path: str, /) -> str | None: ...
    def __setitem__(self, path: str, text: str, /) -> None: ...


class Limiter:
    """At most `rate` requests in any second, as the *server* counts them. A rate of 0 is no limit.

    Spacing the departures is not enough: a delayed request arrives close to its successors. But a request has
    arrived once its reply begins. So there are `rate` slots, and each rests for a second after that moment.
    """

    def __init__(self, rate: int) -> None:
        self.stopped = threading.Event()  # Once it is set, nobody waits for a slot.
        self._rest = 1.0 if rate else 0.0
        self._free_at: PriorityQueue[float] = PriorityQueue()
        for _ in range(rate or THREADS):
            self._free_at.put(time.monotonic() + self._rest)  # Another refresh may have ended just now.

    @contextmanager
    def slot(self) -> Iterator[Callable[[], None]]:
        """Wait for a slot. Yields a function to call when the reply begins; else the end of the block counts."""
        free_at, held = self._free_at.get(), True

        def release() -> None:
            nonlocal held
            if held:
                held = False
                self._free_at.put(time.monotonic() + self._rest)

        try:
            self.stopped.wait(free_at - time.monotonic())
            yield release
        finally:
            release()


class Client:
    """One crawl's connection to KEGG. bioservices keeps its settings under `settings_folder`."""

    def __init__(self, url: str, rate: int, settings_folder: Path, warn: Callable[[str], None]) -> None:
        check_rate(url, rate)
        self.url = public_url(url)
        self.warn = warn
        self.replies: Replies = {}
        self.requests = 0
        self._limiter = Limiter(rate)
        self._transports = _transports(url.strip(), settings_folder)
        self._counting = threading.Lock()
        self._stopped = self._limiter.stopped
        self._failure: Exception = Unavailable("The crawl was stopped.")

    def get(self, path: str, ending: str = "") -> str:
        """The reply to `path`, or "" where KEGG has no such entry. A whole reply closes with `ending`."""
        if (text := self.replies.get(path)) is None:
            text = self.replies[path] = self._fetch(path, ending, BACK_OFF_SECONDS)
        return text

    def get_optional(self, path: str) -> str:
        """The reply to a request that a refresh can do without, or "". Only a 403 stops it."""
        try:
            return self._fetch(path, "", BACK_OFF_SECONDS[:2])
        except (Unavailable, Implausible):
            if self._stopped.is_set():
                raise
            self.warn(f"{self.url} does not serve {path}. Going on without it.")
            return ""

    @contextmanager
    def get_all(self, paths: Sequence[str], ending: str = "") -> Iterator[Iterator[str]]:
        """Yield the replies in order. The first failure, of a request or of the block, stops every thread."""

        def get_or_stop(path: str) -> str:
            try:
                return self.get(path, ending)
            except Exception as error:
                raise self._stop(error) from None

        pool = ThreadPoolExecutor(THREADS)
        try:
            yield pool.map(get_or_stop, paths)
        except BaseException:
            self._stopped.set()
            raise
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _stop(self, failure: Exception) -> Exception:
        with self._counting:
            if not self._stopped.is_set():
                self._failure = failure
                self._stopped.set()
        return self._failure

    def _fetch(self, path: str, ending: str, pauses: Sequence[float]) -> str:
        where, previous = f"{self.url}/{path}", None
        for pause in (*pauses, None):
            status, text = self._request(path)
            if status == HTTPStatus.NOT_FOUND or (status == HTTPStatus.OK and text is not None and not text.strip()):
                return ""
            if status == HTTPStatus.OK and text is not None:
                if text[-200:].rstrip().endswith(ending):
                    return text
                if text == previous:  # So no accident has cut it.
                    raise Implausible(f"{where} does not end with {ending}. It begins {excerpt(text)}.")
                previous = text
            self._refuse_if_final(status, where)
            trouble = _describe(status, text)
            if pause is not None:
                self.warn(f"{where}: {trouble}. Trying again in {pause:g} s.")
                self._stopped.wait(pause)
        raise Unavailable(
            f"{where} failed {len(pauses) + 1} times, the last time with {trouble}. Check the network and "
            f"--kegg-url, or try later. {RESUME}"
        )

    def _refuse_if_final(self, status: int | None, where: str) -> None:
        if status == HTTPStatus.FORBIDDEN:
            raise self._stop(
                Unavailable(
                    f"{where} answered 403 Forbidden, so the crawl has stopped. KEGG blocks an address that sends over "
                    "3 requests a second, and other programs or people may share yours. Wait a while, and use a "
                    f"lower --rate if it happens again. {RESUME}"
                )
            )
        if status == HTTPStatus.UNAUTHORIZED:
            raise Unavailable(f"{where} answered 401 Unauthorized. Give --kegg-url as https://USER:PASSWORD@HOST.")
        if status is not None and 300 <= status < 400:
            raise Unavailable(f"{where} answered {status}, a redirection. Give the final address as --kegg-url.")
        if status is not None and 400 <= status < 500 and status not in (408, 429):
            raise Implausible(f"{where} answered {status}: KEGG no longer takes this request.")

    def _request(self, path: str) -> tuple[int | None, str | None]:
        """One attempt: the status (None without an answer) and the text (None unless all of it came)."""
        status, has_length = None, False

        def on_headers(response: Any, **_: Any) -> None:
            nonlocal status, has_length
            status, has_length = response.status_code, response.raw.chunked or "Content-Length" in response.headers
            release()

        with self._transports() as transport, self._limiter.slot() as release:
            if self._stopped.is_set():
                raise self._failure
            with self._counting:
                self.requests += 1
            # A redirection would be a request that the limiter has not seen.
            body = transport.http_get(path, frmt="txt", hooks={"response": on_headers}, allow_redirects=False)
        if isinstance(body, bytes):
            body = body.decode(errors="replace")
        # Where no length was announced, only a last line without its end betrays a cut.
        whole = isinstance(body, str) and (has_length or not body or body.endswith(("\n", "</pathway>")))
        return status, body if whole else None


def _describe(status: int | None, text: str | None) -> str:
    if status is None:
        return "no answer"
    if status != HTTPStatus.OK:
        return f"status {status}"
    return "a cut reply" if text is None else f"an incomplete reply that begins {excerpt(text)}"


def _transports(url: str, settings_folder: Path) -> Callable[[], Any]:
    """A lender of bioservices clients, which threads cannot share."""
    os.environ.setdefault("BIOSERVICES_CONFIG_DIR", str(settings_folder))
    os.environ.setdefault("BIOSERVICES_CACHE_DIR", str(settings_folder))
    idle: SimpleQueue[Any] = SimpleQueue()
    with redirect_stdout(io.StringIO()):  # It greets a new user on stdout.
        from bioservices import REST

        for _ in range(THREADS):
            # Given a URL, it would open it at once. Its own limiter and retries would break KEGG's limit.
            transport = REST("KEGG", url=None, verbose=False, cache=False, requests_per_sec=10**9)
            transport.url, transport.TIMEOUT, transport.settings.MAX_RETRIES = url, TIMEOUT_SECONDS, 0
            idle.put(transport)
    logging.getLogger("bioservices.KEGG").disabled = True  # It logs whole URLs, passwords included.

    @contextmanager
    def borrow() -> Iterator[Any]:
        transport = idle.get()
        try:
            yield transport
        finally:
            idle.put(transport)

    return borrow
