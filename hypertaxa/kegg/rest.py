"""Requests to KEGG's REST API through bioservices: rate-limited, retried, and kept for a resume."""

from __future__ import annotations

import io
import logging
import os
import re
import ssl
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, redirect_stdout
from http import HTTPStatus
from pathlib import Path
from queue import PriorityQueue, SimpleQueue
from typing import Any, NamedTuple, Protocol

from requests.adapters import HTTPAdapter

from hypertaxa.kegg.replies import END_OF_ENTRY, excerpt
from hypertaxa.kegg.service import Implausible, NotServed, Unavailable, check_rate, public_url

THREADS = 6
TIMEOUT_SECONDS = 60
BACK_OFF_SECONDS = (0.25, 1, 2, 4, 8, 16)
RETRIES_OF_AN_EMPTY_REPLY = 3
RESUME = "The last snapshot stays current, and the same command resumes from here until midnight UTC."

_PASSING_REFUSALS = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)
_CREDENTIALS = re.compile(r"//\S*@")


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
        free_at = self._free_at.get()
        held = True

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
        """The reply to `path`, or "" where KEGG keeps saying that it has no such entry.

        A whole reply closes with `ending`. One that is empty, or lacks some of its entries, is never saved.
        """
        text = self.replies.get(path)
        if text is not None and _is_whole(path, text):
            return text
        text = self._fetch(path, ending, BACK_OFF_SECONDS)
        for pause in BACK_OFF_SECONDS[:RETRIES_OF_AN_EMPTY_REPLY]:
            if text:
                break
            self._stopped.wait(pause)
            text = self._fetch(path, ending, BACK_OFF_SECONDS)
        if _is_whole(path, text):
            self.replies[path] = text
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
        where = f"{self.url}/{path}"
        previous = None
        for pause in (*pauses, None):
            status, text, cause = self._request(path)
            if status == HTTPStatus.NOT_FOUND or (status == HTTPStatus.OK and text is not None and not text.strip()):
                return ""
            if status == HTTPStatus.OK and text is not None:
                if text.rstrip().endswith(ending):
                    return text
                if text == previous:  # So no accident has cut it.
                    raise Implausible(f"{where} does not end with {ending}. It begins {excerpt(text)}.")
                previous = text
            if isinstance(cause, ssl.SSLCertVerificationError):
                raise self._stop(
                    Unavailable(
                        f"The certificate of {self.url} was refused: {cause.verify_message}. If your network or mirror "
                        "has an authority of its own, name its certificate file in REQUESTS_CA_BUNDLE."
                    )
                )
            self._refuse_if_final(status, where)
            trouble = _describe(status, text, cause)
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
        if status is not None and 400 <= status < 500 and status not in _PASSING_REFUSALS:
            raise NotServed(f"{where} answered {status}: KEGG no longer takes this request.")

    def _request(self, path: str) -> _Attempt:
        status = None
        has_length = False

        def on_headers(response: Any, **_: Any) -> None:
            nonlocal status, has_length
            status = response.status_code
            has_length = response.raw.chunked or "Content-Length" in response.headers
            release()

        with self._transports() as transport, self._limiter.slot() as release:
            if self._stopped.is_set():
                raise self._failure
            with self._counting:
                self.requests += 1
            # A redirection would be a request that the limiter has not seen.
            body = transport.http_get(path, frmt="txt", hooks={"response": on_headers}, allow_redirects=False)
            cause = transport.session.get_adapter(self.url).cause
        if isinstance(body, bytes):
            body = body.decode(errors="replace")
        # Where no length was announced, only a last line without its end betrays a cut.
        whole = isinstance(body, str) and (has_length or not body or body.endswith(("\n", "</pathway>")))
        return _Attempt(status, body if whole else None, cause)


class _Attempt(NamedTuple):
    status: int | None  # None without an answer.
    text: str | None  # None unless all of it came.
    cause: BaseException | None  # Why there was no answer.


class _Adapter(HTTPAdapter):
    """Keeps the first cause of the last request's failure, which bioservices swallows."""

    cause: BaseException | None = None

    def send(self, *arguments: Any, **options: Any) -> Any:
        self.cause = None
        try:
            return super().send(*arguments, **options)
        except Exception as error:
            link: BaseException | None = error
            while link:
                if isinstance(link, OSError):
                    self.cause = link
                link = link.__cause__ or link.__context__
            raise


def _is_whole(path: str, text: str) -> bool:
    entries = path.count("+") + 1
    return bool(text) and (entries == 1 or text.count(f"\n{END_OF_ENTRY}") >= entries)


def _describe(status: int | None, text: str | None, cause: BaseException | None) -> str:
    if status is None:
        reason = getattr(cause, "strerror", None) or str(cause or "")
        return f"no answer ({_CREDENTIALS.sub('//', reason)})" if reason else "no answer"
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
            transport.url = url
            transport.TIMEOUT = TIMEOUT_SECONDS
            for scheme in ("http://", "https://"):
                transport.session.mount(scheme, _Adapter(max_retries=0))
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
