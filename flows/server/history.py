"""The history of runs: the SQLite database that a workspace's private servers share on one machine."""

import hashlib
import os
import platform
import sqlite3
import stat
import tempfile
from contextlib import closing
from pathlib import Path

import psutil
from filelock import FileLock

from hypertaxa.errors import InputError
from storage import atomic, workspace

VARIABLE = "HYPERTAXA_HISTORY"
DATABASE = "prefect.db"
SET_ASIDE = "damaged.db"
DAMAGED_STATUS = 3  # With which a server ends that has met damage.

_STAMP = "migrated-for"
_OWNER_ONLY = 0o700
_LOCAL_FILE_SYSTEMS = {
    "apfs",
    "bcachefs",
    "btrfs",
    "ext2",
    "ext3",
    "ext4",
    "f2fs",
    "hfs",
    "overlay",
    "tmpfs",
    "xfs",
    "zfs",
}


def state_folder() -> Path:
    """Prefect's folder in the workspace. It holds the password, so only its owner can enter it."""
    return workspace.folder("prefect", mode=_OWNER_ONLY)


def folder() -> Path:
    """`HYPERTAXA_HISTORY`, or the workspace if that is on this machine's own disk, or else a temporary folder.

    Prefect keeps SQLite in WAL mode, which needs shared memory: over NFS or Lustre it corrupts the database.
    """
    if chosen := os.environ.get(VARIABLE):
        return _private(Path(chosen).expanduser().absolute() / "prefect")
    in_workspace = state_folder()
    if is_local(in_workspace):
        return in_workspace
    candidates = [Path(tempfile.gettempdir()), Path("/var/tmp"), Path("/tmp"), Path("/dev/shm")]
    usable = [path for path in candidates if os.access(path, os.W_OK) and is_local(path)]
    identity = hashlib.sha256(f"{os.getuid()} {platform.node()} {workspace.home()}".encode()).hexdigest()[:16]
    return _private((usable or candidates)[0] / f"hypertaxa-{identity}")


def is_local(path: Path) -> bool:
    """Whether a path lies on a file system that only this machine uses."""
    path = path.resolve()
    mounts = {mount.mountpoint: mount.fstype for mount in psutil.disk_partitions(all=True)}
    innermost = next((str(parent) for parent in (path, *path.parents) if str(parent) in mounts), "")
    return mounts.get(innermost) in _LOCAL_FILE_SYSTEMS


def set_aside_if_damaged(history: Path) -> bool:
    """A study needs nothing from the history, so a new one is begun in place of one that cannot be read."""
    with _lock(history):
        if not (history / _STAMP).exists() or not (history / DATABASE).exists() or _is_sound(history / DATABASE):
            return False
        _set_aside(history)
        return True


async def migrate(history: Path) -> None:
    """Make the database, or bring it up to date with the installed Prefect."""
    import prefect
    from prefect.server.database import provide_database_interface

    stamp = history / _STAMP
    with _lock(history):
        if not (stamp.exists() and (history / DATABASE).exists()):
            _discard(history)  # A command that ends early stops its server, perhaps halfway through making this.
            _create(history)
            atomic.write_text(stamp, prefect.__version__)
        if stamp.read_bytes() == prefect.__version__.encode():
            return
        database = provide_database_interface()
        try:
            await database.create_db()
        except Exception as error:  # As when a newer Prefect has written it.
            print(f"The history cannot be migrated, and is now {SET_ASIDE}: {error}", flush=True)
            await (await database.engine()).dispose()
            _set_aside(history)
            _create(history)
        atomic.write_text(stamp, prefect.__version__)


def _create(history: Path) -> None:
    from flows.server import schema  # It loads Alembic, which most starts do not need.

    schema.create(history / DATABASE)


def _lock(history: Path) -> FileLock:
    return FileLock(history / "database.lock")


def _is_sound(database: Path) -> bool:
    try:
        with closing(sqlite3.connect(database)) as connection:
            connection.execute("SELECT version_num FROM alembic_version")
            return connection.execute("PRAGMA quick_check(1)").fetchone() == ("ok",)
    except sqlite3.DatabaseError as error:
        return error.sqlite_errorname.startswith("SQLITE_BUSY")  # Another server is writing to it.


def _set_aside(history: Path) -> None:
    (history / DATABASE).replace(history / SET_ASIDE)
    _discard(history)


def _discard(history: Path) -> None:
    for path in (history / _STAMP, *history.glob(f"{DATABASE}*")):
        path.unlink(missing_ok=True)


def _private(path: Path) -> Path:
    """Anyone can make a folder in /tmp, so one that is already there must be this user's own."""
    remedy = f"Set {VARIABLE} to a folder of your own on this machine's disk."
    try:
        path.mkdir(_OWNER_ONLY, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make {path} for the history of runs: {error.strerror}. {remedy}") from None
    facts = path.lstat()
    if facts.st_uid != os.getuid() or not stat.S_ISDIR(facts.st_mode):
        raise InputError(f"{path}, which would hold the history of runs, is not yours. {remedy}")
    return path
