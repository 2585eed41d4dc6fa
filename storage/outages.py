"""Faults of a store: those that may pass are waited out, and the others become one clear error."""

import errno
from collections.abc import Callable
from functools import wraps
from http import HTTPStatus
from typing import ParamSpec, TypeVar

from tenacity import Retrying, retry_if_exception, stop_after_delay, wait_exponential

from hypertaxa.errors import HypertaxaError

RETRY_SECONDS = 120

_DISK_FULL = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG}
_PASSING_ERRNOS = {
    errno.EAGAIN,
    errno.EBUSY,
    errno.EHOSTDOWN,
    errno.EHOSTUNREACH,
    errno.EIO,
    errno.ENETDOWN,
    errno.ENETUNREACH,
    errno.ENOTEMPTY,  # NFS keeps a deleted file for as long as a process has it open.
    errno.ESTALE,
}
_PASSING_STATUSES = {
    HTTPStatus.REQUEST_TIMEOUT,
    HTTPStatus.CONFLICT,  # Two conditional puts at once.
    HTTPStatus.TOO_MANY_REQUESTS,
    HTTPStatus.INTERNAL_SERVER_ERROR,
    HTTPStatus.BAD_GATEWAY,
    HTTPStatus.SERVICE_UNAVAILABLE,
    HTTPStatus.GATEWAY_TIMEOUT,
}
# s3fs lets some of its clients' errors through as they are. They are known by name, since importing them is slow.
_S3_CLIENTS = ("botocore", "aiobotocore", "aiohttp", "s3fs")
_BROKEN_CONNECTIONS = {
    "ConnectionError",
    "TimeoutError",
    "HTTPClientError",
    "IncompleteReadError",
    "ClientPayloadError",
}

_P = ParamSpec("_P")
_R = TypeVar("_R")


class StoreError(HypertaxaError):
    """The store cannot be read or written."""


def with_retries(operation: Callable[_P, _R]) -> Callable[_P, _R]:
    """Repeat a method of anything with a `url` through an outage, and turn a lasting fault into a `StoreError`."""

    @wraps(operation)
    def attempt(*args: _P.args, **kwargs: _P.kwargs) -> _R:
        retrying = Retrying(
            retry=retry_if_exception(_may_pass),
            wait=wait_exponential(0.25, max=10),
            stop=stop_after_delay(RETRY_SECONDS),
            reraise=True,
        )
        try:
            return retrying(operation, *args, **kwargs)
        except Exception as error:
            if not _is_io_fault(error):
                raise
            raise StoreError(_explain(error, vars(args[0])["url"])) from None

    return attempt


def http_status(error: BaseException) -> int | None:
    """The status that an object store answered with. s3fs keeps the answer as the cause of an OSError."""
    for candidate in (error, error.__cause__):
        response = getattr(candidate, "response", None)
        if isinstance(response, dict):
            return response.get("ResponseMetadata", {}).get("HTTPStatusCode")
    return None


def _is_io_fault(error: BaseException) -> bool:
    return isinstance(error, OSError) or type(error).__module__.startswith(_S3_CLIENTS)


def _may_pass(error: BaseException) -> bool:
    if status := http_status(error):
        return status in _PASSING_STATUSES
    kinds = {kind.__name__ for kind in type(error).__mro__}
    if "SSLError" in kinds:
        return False
    return bool(kinds & _BROKEN_CONNECTIONS) or getattr(error, "errno", None) in _PASSING_ERRNOS


def _explain(error: Exception, url: str) -> str:
    resume = "run the same command again: finished work is kept."
    if getattr(error, "errno", None) in _DISK_FULL:
        return f"The disk that holds {url} is full. Free some space, and {resume}"
    if http_status(error) == HTTPStatus.NOT_IMPLEMENTED:
        return (
            f"The store at {url} lacks a feature ({error}). It must support conditional writes (If-None-Match). "
            "Give --out another store, or a folder."
        )
    if "Invalid bucket name" in str(error):
        return f"{url} has no valid bucket name. Use letters, digits, dots and hyphens."
    return f"Cannot use {url}: {str(error).rstrip('.')}. Mend that, and {resume}"
