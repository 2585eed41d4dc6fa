"""The folder that `serve` publishes to: a subfolder per study, and `latest`, which only names a complete one."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from hypertaxa.errors import InputError, listed
from hypertaxa.study import REPORT
from storage import atomic
from storage.snapshots import catalogue
from storage.store import Store, key_of
from storage.study import manifest, matrices

FORMAT_VERSION = 1
INDEX = "studies.json"
LATEST = "latest.json"
LATEST_LINK = "latest"
TRIALS = "trials"
BULKY = (matrices.FOLDER, "work")

_LONGEST_TRIAL_NAME = 60  # Characters, of up to four bytes each.


@dataclass(frozen=True)
class Entry:
    """A study. `key` stands for its snapshot, its settings and the versions of the code that made it."""

    study: str
    snapshot: str
    key: str
    state: Literal["unfinished", "complete", "without distances"] = "unfinished"


class Publications:
    """Only one process changes these at a time. Each step can be cut short, and the next run completes it.

    `announce` is told of everything that is deleted.
    """

    def __init__(self, store: Store, announce: Callable[[str], None]) -> None:
        self.store = store
        self._announce = announce

    def claim(self) -> None:
        """Refuse a folder that holds other files, and find out now if it cannot be written."""
        if self.store.exists(INDEX):
            self._entries()
        elif others := [name for name in self.store.children() if not name.endswith((".partial", "lost+found"))]:
            raise InputError(f"{self.store.url} holds other files ({listed(others, 3)}). Give --out a new folder.")
        else:
            self.store.write_json(INDEX, {"format_version": FORMAT_VERSION, "studies": []})

    def latest(self) -> Entry | None:
        """The last published study, if it is still there."""
        complete = [entry for entry in self._entries() if entry.state == "complete"]
        if complete and self.store.exists(f"{complete[-1].study}/{manifest.NAME}"):
            return complete[-1]
        return None

    def trial_folder(self, name: str) -> str:
        """A new folder for a study that is not to be published, called as nearly `name` as a path can be."""
        stem = re.sub(r"[^\w.=-]+", "-", name)[:_LONGEST_TRIAL_NAME].strip(".-") or "trial"
        taken = {child.casefold() for child in self.store.children(TRIALS)}
        candidates = [stem, *(f"{stem}-{number}" for number in range(2, len(taken) + 2))]
        return f"{TRIALS}/{next(name for name in candidates if name.casefold() not in taken)}"

    def begin(self, snapshot: str, key: str) -> Entry:
        """Take up the study that was left unfinished, if it is the same one. Else drop that, and start another."""
        entries = self._entries()
        if entries and entries[-1].state == "unfinished":
            if entries[-1].key == key:
                return entries[-1]
            outdated = entries.pop().study
            self.store.remove(outdated)
            self._announce(f"Deleted {outdated}: it was never finished, and KEGG or the settings have changed since.")
        entry = Entry(f"studies/{datetime.now(UTC):%Y-%m-%d-%H%M%S}-{snapshot}", snapshot, key)
        self._save([*entries, entry])
        return entry

    def publish(self, finished: Entry, keep: int) -> None:
        """Move `latest` to a complete study, and drop the distances of all but the last `keep`."""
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
            self._announce(
                f"Deleted {' and '.join(BULKY)} of {entry.study} (--keep {keep}). Its report and scores stay."
            )
        self._save([replace(entry, state="without distances") if entry in expired else entry for entry in entries])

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
