"""Which snapshots there are, what they are called, and which of them pruning must spare."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from filelock import FileLock

from hypertaxa.errors import InputError, listed
from hypertaxa.kegg.selection import MAP_ONLY, PART_NAME, WHOLE
from storage import atomic, workspace

FOLDER = "snapshots"
FORMAT_VERSION = 1
SECONDS_UNTIL_ABANDONED = 3600


@dataclass(frozen=True)
class Pointer:
    """What a name stands for, and what it stood for before its content last changed."""

    snapshot: str
    previous: str | None = None


def path(snapshot: str) -> Path:
    return _folder() / f"{snapshot}.duckdb"


def ids() -> list[str]:
    """Every stored snapshot, oldest first."""
    return [file.stem for file in sorted(_folder().glob("*.duckdb"), key=lambda file: file.stat().st_mtime)]


def names() -> dict[str, Pointer]:
    return {file.stem: Pointer(**_read(file)) for file in sorted(_folder().glob("*.json"))}


def is_reference(text: str) -> bool:
    """Whether a command's input means a stored cohort: `kegg`, `kegg@SNAPSHOT` or the name of a part."""
    if text == WHOLE or text.startswith(f"{WHOLE}@"):
        return True
    if PART_NAME.fullmatch(text) and not Path(text).exists():
        return True  # Even if it is not stored: then `resolve` says so, where a reader would blame the path.
    return text.startswith(f"{WHOLE}-") and text in names()


def resolve(reference: str) -> str:
    """The id that a name, an id or the start of an id stands for, with or without `kegg@` before it."""
    wanted = reference.removeprefix(f"{WHOLE}@").lower()
    if re.fullmatch(r"[0-9a-f]{4,}", wanted):
        matches = [file.stem for file in _folder().glob(f"{wanted}*.duckdb")]
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise InputError(f"{reference} could be any of {listed(sorted(matches))}. Give more of the id.")
    known = names()
    if wanted in known:
        return known[wanted].snapshot
    if wanted == WHOLE:
        parts = [name for name in known if name != MAP_ONLY]
        others = f" These parts are stored: {listed(parts)}." if parts else ""
        raise InputError(
            f"{workspace.home()} has no snapshot of all KEGG's organisms yet. Run `hypertaxa refresh`.{others}"
        )
    raise InputError(f"{reference} is not stored in {workspace.home()}. `hypertaxa snapshots` lists what is.")


def previous(name: str) -> str:
    """The snapshot that a name stood for before its content last changed."""
    resolve(name)
    pointer = names().get(name)
    if pointer is None or pointer.previous is None or not path(pointer.previous).exists():
        raise InputError(f"No earlier snapshot of {name} is stored. Give two that `hypertaxa snapshots` lists.")
    return pointer.previous


def kegg_references() -> list[str]:
    """The names of the snapshots of KEGG, best first: the current one, that of `refresh --map-only`, the parts."""
    return sorted(names(), key=lambda name: (name != WHOLE, name != MAP_ONLY))


def map_reference() -> str | None:
    """Whose map serves KO input."""
    return next(iter(kegg_references()), None)


def changing() -> FileLock:
    """Hold this from storing a snapshot until it has a name or a pin, so that no pruning comes between."""
    return workspace.lock("snapshots")


def point(name: str, snapshot: str) -> None:
    old = names().get(name)
    if old is None or old.snapshot != snapshot:
        _write(workspace.folder(FOLDER) / f"{name}.json", asdict(Pointer(snapshot, old.snapshot if old else None)))


def repin(holder: str, snapshots: Iterable[str]) -> None:
    """Record the snapshots that `holder`, a folder of studies, still uses. Pruning spares them."""
    with changing():
        _write(workspace.folder(f"{FOLDER}/pins") / f"{holder}.json", {"snapshots": sorted(snapshots)})


def pinned() -> set[str]:
    return {snapshot for file in _folder().glob("pins/*.json") for snapshot in _read(file)["snapshots"]}


def unused() -> list[str]:
    """The snapshots that have no name and that no published study uses, oldest first."""
    spared = pinned() | {pointer.snapshot for pointer in names().values()}
    return [snapshot for snapshot in ids() if snapshot not in spared]


def removable(references: Iterable[str]) -> list[str]:
    """The ids of snapshots that a user has asked to delete, oldest first. Those that must stay are refused."""
    wanted = {resolve(reference) for reference in references}
    if (current := names().get(WHOLE)) and current.snapshot in wanted:
        raise InputError(f"{current.snapshot} is the current snapshot, which is never pruned.")
    if used := wanted & pinned():
        raise InputError(f"A published study that keeps its distances uses {listed(sorted(used))}, so it must stay.")
    return [snapshot for snapshot in ids() if snapshot in wanted]


def remove(snapshot: str) -> None:
    """Delete a snapshot and its names. The caller holds `changing()`."""
    for name, pointer in names().items():
        if pointer.snapshot == snapshot:
            (_folder() / f"{name}.json").unlink()
    path(snapshot).unlink()


def remove_leftovers() -> None:
    for leftover in _folder().glob(".*.partial*"):  # Of a process that was killed while it wrote.
        with suppress(FileNotFoundError):
            if time.time() - leftover.stat().st_mtime > SECONDS_UNTIL_ABANDONED:
                leftover.unlink()


def _folder() -> Path:
    return workspace.home() / FOLDER


def _write(file: Path, record: dict) -> None:
    atomic.write_text(file, json.dumps({"format_version": FORMAT_VERSION} | record) + "\n")


def _read(file: Path) -> dict:
    try:
        record = json.loads(file.read_bytes())
        if record.pop("format_version") == FORMAT_VERSION:
            return record
    except (ValueError, KeyError):
        pass
    raise InputError(f"{file} is damaged, or from another version of hypertaxa. Delete it, and refresh again.")
