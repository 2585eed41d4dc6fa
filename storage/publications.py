"""The folder that `serve` publishes to: a subfolder per study, and `latest`, which only names a complete one."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from hypertaxa.errors import InputError, listed
from storage import atomic
from storage.snapshots import catalogue
from storage.store import Store, key_of
from storage.study import matrices, output

FORMAT_VERSION = 1
INDEX = "studies.json"
LATEST = "latest.json"
LATEST_LINK = "latest"
REPORT = "report.html"
BULKY = (matrices.FOLDER, "work")


@dataclass(frozen=True)
class Entry:
    """A study. `key` stands for its snapshot and its settings."""

    study: str
    snapshot: str
    key: str
    state: Literal["unfinished", "complete", "without distances"] = "unfinished"


class Publications:
    """Only one process changes these at a time. Each step can be cut short, and the next run completes it."""

    def __init__(self, store: Store) -> None:
        self.store = store

    def claim(self) -> None:
        """Refuse a folder that holds other files, and find out now if it cannot be written."""
        if self.store.exists(INDEX):
            self._entries()
        elif others := [name for name in self.store.children() if not name.endswith((".partial", "lost+found"))]:
            raise InputError(f"{self.store.url} holds other files ({listed(others, 3)}). Give --out a new folder.")
        else:
            self.store.write_json(INDEX, {"format_version": FORMAT_VERSION, "studies": []})

    def latest(self, key: str) -> Entry | None:
        """The last complete study, if it has this key and is still there."""
        complete = [entry for entry in self._entries() if entry.state == "complete"]
        if complete and complete[-1].key == key and self.store.exists(f"{complete[-1].study}/{output.MANIFEST}"):
            return complete[-1]
        return None

    def begin(self, snapshot: str, key: str) -> Entry:
        """Take up the study that was left unfinished, if it is the same one. Else drop that, and start another."""
        entries = self._entries()
        if entries and entries[-1].state == "unfinished":
            if entries[-1].key == key:
                return entries[-1]
            self.store.remove(entries.pop().study)
        entry = Entry(f"studies/{datetime.now(UTC):%Y-%m-%d-%H%M%S}-{snapshot}", snapshot, key)
        self._save([*entries, entry])
        return entry

    def publish(self, finished: Entry, keep: int) -> list[Entry]:
        """Move `latest` to a complete study, and drop the distances of all but the last `keep`. Returns those."""
        entries = [replace(entry, state="complete") if entry == finished else entry for entry in self._entries()]
        self._save(entries)
        if self.store.is_local:
            self._link(finished.study)
        pointer = {"study": finished.study, "snapshot": finished.snapshot, "report": f"{finished.study}/{REPORT}"}
        self.store.write_json(LATEST, {"format_version": FORMAT_VERSION, **pointer})
        expired = [entry for entry in entries if entry.state == "complete"][:-keep]
        for entry in expired:
            for folder in BULKY:
                self.store.remove(f"{entry.study}/{folder}")
        self._save([replace(entry, state="without distances") if entry in expired else entry for entry in entries])
        return expired

    def _link(self, study: str) -> None:
        with suppress(OSError):  # exFAT and SMB have no links. `latest.json` says the same.
            atomic.write_link(Path(self.store.root, LATEST_LINK), study)

    def _entries(self) -> list[Entry]:
        index = self.store.read_json(INDEX)
        if not isinstance(index, dict) or index.get("format_version") != FORMAT_VERSION:
            raise InputError(f"{self.store.locate(INDEX)} is damaged, or from another version. Choose another --out.")
        return [Entry(**fields) for fields in index["studies"]]

    def _save(self, entries: list[Entry]) -> None:
        self.store.write_json(INDEX, {"format_version": FORMAT_VERSION, "studies": list(map(asdict, entries))})
        used = {entry.snapshot for entry in entries if entry.state != "without distances"}
        catalogue.repin(key_of(self.store.url), used)
