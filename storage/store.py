"""Bytes, arrays and tables under one fsspec URL: all that the driver and the workers share."""

import errno
import hashlib
import io
import json
import os
import re
import secrets
import zipfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property, partial, wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import fsspec
import numpy as np
import pandas as pd
from fsspec.implementations.local import LocalFileSystem
from tenacity import Retrying, retry_if_exception, stop_after_delay, wait_exponential

from hypertaxa.cohort import Arrays
from hypertaxa.errors import HypertaxaError, InputError

PATIENCE_SECONDS = 120

_FULL = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG}
_LASTING = _FULL | {errno.EROFS, errno.ENOTDIR, errno.EISDIR, errno.ENAMETOOLONG}
_P = ParamSpec("_P")
_R = TypeVar("_R")


class StoreError(HypertaxaError):
    """The store cannot be read or written."""


def key_of(*parts: Any) -> str:
    """The name of a result, from everything that it depends on."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:20]


def _is_io_fault(error: BaseException) -> bool:
    # s3fs lets some of its clients' errors through as they are.
    return isinstance(error, OSError) or type(error).__module__.startswith(("botocore", "aiobotocore", "aiohttp"))


def _may_pass(error: BaseException) -> bool:
    lasting = isinstance(error, PermissionError | FileNotFoundError) or getattr(error, "errno", None) in _LASTING
    return _is_io_fault(error) and not lasting and "Credentials" not in type(error).__name__


def patient(operation: Callable[_P, _R]) -> Callable[_P, _R]:
    """Repeat a method of anything with a `url` through an outage, and turn a lasting fault into one clear error."""

    @wraps(operation)
    def attempt(*args: _P.args, **kwargs: _P.kwargs) -> _R:
        retrying = Retrying(
            retry=retry_if_exception(_may_pass),
            wait=wait_exponential(0.25, max=10),
            stop=stop_after_delay(PATIENCE_SECONDS),
            reraise=True,
        )
        try:
            return retrying(operation, *args, **kwargs)
        except Exception as error:
            if not _is_io_fault(error):
                raise
            url, resume = vars(args[0])["url"], "run the same command again: finished work is kept."
            if getattr(error, "errno", None) in _FULL:
                raise StoreError(f"The disk that holds {url} is full. Free some space, and {resume}") from None
            raise StoreError(f"Cannot use {url}: {error}. Mend that, and {resume}") from None

    return attempt


class Store:
    """Paths are relative to `url`. A write appears whole or not at all, and damaged archives read as missing."""

    def __init__(self, url: str | Path) -> None:
        self.url = str(url)
        if re.search(r"://([^/]*@|.*\?)", self.url):
            raise InputError("The output URL holds credentials or a query. Give them in the environment instead.")
        try:
            fs, self.root = fsspec.url_to_fs(self.url)
        except (ImportError, ValueError) as error:
            raise InputError(f"Cannot use {self.url} as the output: {error}") from None
        self.is_local = isinstance(fs, LocalFileSystem)
        self.url = self.root if self.is_local else self.url.rstrip("/")

    def __reduce__(self) -> tuple[Any, ...]:
        return Store, (self.url,)

    @cached_property
    def fs(self) -> fsspec.AbstractFileSystem:
        return fsspec.url_to_fs(self.url, use_listings_cache=False)[0]

    def locate(self, path: str) -> str:
        """The full path or URL."""
        return f"{self.url}/{path}"

    @patient
    def read(self, path: str) -> bytes | None:
        try:
            return self.fs.cat_file(self._at(path))
        except FileNotFoundError:
            return None

    @patient
    def write(self, path: str, data: bytes) -> None:
        if self.is_local:
            self._write_local(path, data, os.replace)
        else:
            self.fs.pipe_file(self._at(path), data)

    @patient
    def write_if_absent(self, path: str, data: bytes) -> bool:
        """Of several writers with different data, exactly one gets True."""
        with suppress(FileExistsError):
            if self.is_local:
                self._write_local(path, data, os.link)
            else:
                self.fs.pipe_file(self._at(path), data, mode="create")
        return self.read(path) == data  # An attempt whose reply was lost may have succeeded.

    @patient
    def size(self, path: str) -> int | None:
        try:
            return self.fs.info(self._at(path))["size"]
        except FileNotFoundError:
            return None

    def exists(self, path: str) -> bool:
        return self.size(path) is not None

    @patient
    def children(self, path: str = "") -> list[str]:
        try:
            found = self.fs.ls(self._at(path), detail=False)
        except FileNotFoundError:
            return []
        return sorted({name.rstrip("/").rpartition("/")[2] for name in found if name.rstrip("/") != self._at(path)})

    @patient
    def remove(self, path: str) -> None:
        """Remove a file or a whole folder, if it is there."""
        with suppress(FileNotFoundError):
            if self.is_local:
                self.fs.rm(self._at(path), recursive=True)
            elif found := self.fs.find(self._at(path)):  # `rm` would read a * in the path as a pattern.
                for name in found:
                    self.fs.rm_file(name)

    def read_json(self, path: str) -> Any:
        try:
            return json.loads(self.read(path) or b"null")
        except ValueError:
            return None

    def write_json(self, path: str, value: Any) -> None:
        self.write(path, json.dumps(value, indent=2).encode() + b"\n")

    def save_arrays(self, path: str, arrays: Arrays) -> None:
        """As a file that `numpy.load` opens."""
        self._zip(path, arrays, ".npy", partial(np.save, allow_pickle=False))

    def load_arrays(self, path: str) -> Arrays | None:
        return self._unzip(path, partial(np.load, allow_pickle=False))

    def save_tables(self, path: str, tables: Mapping[str, pd.DataFrame]) -> None:
        self._zip(path, tables, ".arrow", lambda file, table: table.to_feather(file, compression="uncompressed"))

    def load_tables(self, path: str) -> dict[str, pd.DataFrame] | None:
        return self._unzip(path, partial(pd.read_feather, use_threads=False))

    def _at(self, path: str) -> str:
        return f"{self.root}/{path}".rstrip("/")

    def _write_local(self, path: str, data: bytes, publish: Callable[[Path, Path], None]) -> None:
        target = Path(self._at(path))
        target.parent.mkdir(parents=True, exist_ok=True)
        temporary = target.with_name(f".{secrets.token_hex(8)}.partial")
        try:
            temporary.write_bytes(data)
            publish(temporary, target)
        finally:
            temporary.unlink(missing_ok=True)

    def _zip(self, path: str, members: Mapping[str, _R], suffix: str, dump: Callable[[io.BytesIO, _R], None]) -> None:
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            archive.comment = b"%d" % len(members)  # Each member has a checksum, and the list of members has none.
            for name, value in members.items():
                dump(member := io.BytesIO(), value)
                archive.writestr(name + suffix, member.getbuffer())
        self.write(path, buffer.getvalue())

    def _unzip(self, path: str, parse: Callable[[io.BytesIO], _R]) -> dict[str, _R] | None:
        data = self.read(path)
        try:
            with zipfile.ZipFile(io.BytesIO(data or b"")) as archive:
                members = {name.rpartition(".")[0]: archive.read(name) for name in archive.namelist()}
        except (zipfile.BadZipFile, EOFError, RuntimeError, ValueError):
            return None
        if archive.comment != b"%d" % len(members):
            return None
        return {name: parse(io.BytesIO(member)) for name, member in members.items()}
