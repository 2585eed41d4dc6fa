"""The workspace: the folder on this machine that holds snapshots, unfinished crawls and Prefect's state."""

from __future__ import annotations

import os
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_data_path

from hypertaxa.errors import InputError


def home() -> Path:
    """`HYPERTAXA_HOME`, or the user's data folder. It may not exist yet."""
    return Path(os.environ.get("HYPERTAXA_HOME") or user_data_path("hypertaxa")).expanduser().absolute()


def folder(name: str, mode: int = 0o777) -> Path:
    """A folder of the workspace, made if need be, that can be written."""
    path = home() / name
    remedy = "Set HYPERTAXA_HOME to a folder that you can write to."
    try:
        path.mkdir(mode, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make {path}: {error.strerror}. {remedy}") from error
    if not os.access(path, os.W_OK):
        raise InputError(f"Cannot write to {path}. {remedy}")
    return path


def lock(name: str) -> FileLock:
    """A lock among the processes that share this workspace. The system frees it when its holder dies."""
    return FileLock(folder("locks") / f"{name}.lock")


def is_locked(name: str) -> bool:
    try:
        # Another process that only looks, as this one does, holds the lock for an instant.
        with lock(name).acquire(timeout=0.05, poll_interval=0.01):
            return False
    except Timeout:
        return True
