"""Bytes, arrays and tables under one fsspec URL: all that the driver and the workers share."""

import hashlib
import io
import json
import os
import re
import shutil
import zipfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property, partial
from http import HTTPStatus
from pathlib import Path
from typing import Any, TypeVar

import fsspec
import numpy as np
import pandas as pd
from fsspec.implementations.local import LocalFileSystem

from hypertaxa.cohort import Arrays
from hypertaxa.errors import InputError
from storage import atomic
from storage.outages import StoreError, http_status, with_retries

__all__ = ["Store", "StoreError", "key_of"]

# Many S3 stores refuse the checksum headers that Amazon's client sends by default. Our files carry their own.
_S3_DEFAULTS = {
    "AWS_REQUEST_CHECKSUM_CALCULATION": "when_required",
    "AWS_RESPONSE_CHECKSUM_VALIDATION": "when_required",
}
_R = TypeVar("_R")


def key_of(*parts: Any) -> str:
    """The name of a result, from everything that it depends on."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:20]


class Store:
    """Paths are relative to `url`. A write appears whole or not at all, and damaged archives read as missing."""

    def __init__(self, url: str | Path) -> None:
        self.url = str(url)
        if re.search(r"://([^/]*@|.*\?)", self.url):
            raise InputError("The output URL holds credentials or a query. Give them in the environment instead.")
        _refuse_chain(self.url)
        try:
            fs, self.root = fsspec.url_to_fs(self.url)
        except (ImportError, ValueError) as error:
            raise InputError(f"Cannot use {self.url} as the output: {error}") from None
        _refuse_chain(self.root)  # It now includes the working folder.
        self.is_local = isinstance(fs, LocalFileSystem)
        self.url = self.root if self.is_local else self.url.rstrip("/")
        if "s3" in fs.protocol:
            for name, value in _S3_DEFAULTS.items():  # In the environment, since Zarr makes a client of its own.
                os.environ.setdefault(name, value)

    def __reduce__(self) -> tuple[Any, ...]:
        return Store, (self.url,)

    @cached_property
    def fs(self) -> fsspec.AbstractFileSystem:
        return fsspec.url_to_fs(self.url, use_listings_cache=False)[0]

    def locate(self, path: str) -> str:
        """The full path or URL."""
        return f"{self.url}/{path}"

    @with_retries
    def read(self, path: str) -> bytes | None:
        try:
            return self.fs.cat_file(self._at(path))
        except FileNotFoundError:
            return None

    @with_retries
    def write(self, path: str, data: bytes) -> None:
        if self.is_local:
            with atomic.replacing(self._local_target(path), durable=False) as temporary:
                temporary.write_bytes(data)
        else:
            self.fs.pipe_file(self._at(path), data)

    @with_retries
    def write_if_absent(self, path: str, data: bytes) -> bool:
        """Of several writers with different data, exactly one gets True.

        In a folder, a reader may find the file empty for an instant. Only a hard link would prevent that, and exFAT
        and SMB have none.
        """
        try:
            if self.is_local:
                with self._local_target(path).open("xb") as file:
                    file.write(data)
            else:
                self.fs.pipe_file(self._at(path), data, mode="create")
        except OSError as error:
            if not isinstance(error, FileExistsError) and http_status(error) != HTTPStatus.PRECONDITION_FAILED:
                raise
        return self.read(path) == data  # An attempt whose reply was lost may have succeeded.

    @with_retries
    def size(self, path: str) -> int | None:
        try:
            return self.fs.info(self._at(path))["size"]
        except FileNotFoundError:
            return None

    def exists(self, path: str) -> bool:
        return self.size(path) is not None

    @with_retries
    def children(self, path: str = "") -> list[str]:
        try:
            found = self.fs.ls(self._at(path), detail=False)
        except FileNotFoundError:
            return []
        return sorted({name.rstrip("/").rpartition("/")[2] for name in found if name.rstrip("/") != self._at(path)})

    @with_retries
    def remove(self, path: str) -> None:
        """Remove a file or a whole folder, if it is there."""
        with suppress(FileNotFoundError):
            if self.is_local:
                self.fs.rm(self._at(path), recursive=True)
            else:
                for name in self._files(path):  # `rm` would read a * in the path as a pattern.
                    self.fs.rm_file(name)

    def move(self, source: str, target: str) -> None:
        """Replace `target` by the file or folder `source`, which must exist.

        In a folder this is a rename. An object store copies, and then deletes. A folder's topmost files arrive last and
        leave first, so a marker among them never stands beside a part of the rest.
        """
        if self.is_local:
            self._rename(source, target)
            return
        names = self._files(source)
        if not names:
            raise StoreError(f"{self.locate(source)} was lost during the run. Run the same command again.")
        if names != [self._at(source)]:  # A single file is replaced in one step.
            self.remove(target)
        for name in reversed(names):
            self._copy(name, self._at(target) + name.removeprefix(self._at(source)))
        self.remove(source)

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

    def _local_target(self, path: str) -> Path:
        target = Path(self._at(path))
        target.parent.mkdir(parents=True, exist_ok=True)
        return target

    @with_retries
    def _files(self, path: str) -> list[str]:
        """The full names of the files at or under `path`, the topmost first."""
        return sorted(self.fs.find(self._at(path)), key=lambda name: name.count("/"))

    @with_retries
    def _copy(self, source: str, target: str) -> None:
        self.fs.cp_file(source, target)

    @with_retries
    def _rename(self, source: str, target: str) -> None:
        old = Path(self._at(source))
        new = self._local_target(target)
        arriving = old
        if old.stat().st_dev != new.parent.stat().st_dev:  # A folder is linked to another disk.
            arriving = atomic.temporary_beside(new)
            (shutil.copytree if old.is_dir() else shutil.copy2)(old, arriving)
        displaced = atomic.temporary_beside(new)
        if old.is_dir() and new.exists():  # No rename replaces a folder.
            new.rename(displaced)
        arriving.replace(new)
        if old.exists():
            self._discard(old.rename(atomic.temporary_beside(old)))  # So that no part of it is left under its name.
        if displaced.exists():
            self._discard(displaced)

    def _discard(self, path: Path) -> None:
        self.fs.rm(str(path), recursive=True)

    def _zip(self, path: str, members: Mapping[str, _R], suffix: str, dump: Callable[[io.BytesIO, _R], None]) -> None:
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            archive.comment = b"%d" % len(members)  # Each member has a checksum, and the list of members has none.
            for name, value in members.items():
                member = io.BytesIO()
                dump(member, value)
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


def _refuse_chain(url: str) -> None:
    """fsspec and Zarr read `study::v2` as a chain of file systems, and would write to `study`."""
    if "::" in url:
        raise InputError(f"{url} has '::' in its name, which cannot be used for results. Choose a name without it.")
