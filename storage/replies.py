"""The replies of an unfinished refresh, kept so that it can resume."""

from __future__ import annotations

import gzip
import hashlib
import shutil
import zlib
from datetime import UTC, date, datetime
from pathlib import Path

from hypertaxa.errors import HypertaxaError
from storage import atomic, workspace

FORMAT_VERSION = 1


class NewDay(HypertaxaError):
    """Midnight came during a crawl. KEGG changes daily, so the crawl must start again."""


def today() -> date:
    return datetime.now(UTC).date()


class SavedReplies:
    """The replies that one address gave on one day (UTC), while it described its release in the same words.

    Opening these deletes those of other days. The caller holds the workspace's refresh lock.
    """

    def __init__(self, url: str, release: str, name: str) -> None:
        self.day = today()
        root = workspace.folder("replies")
        for folder in root.iterdir():
            if folder.is_dir() and not folder.name.startswith(self.day.isoformat()):
                shutil.rmtree(folder)
        self._folder = root / f"{self.day}-{_hash(repr((FORMAT_VERSION, url, release, name)))}"
        self._folder.mkdir(exist_ok=True)

    def __len__(self) -> int:
        return sum(1 for _ in self._folder.glob("*.gz"))

    def get(self, path: str) -> str | None:
        """None if the reply was not saved, or is damaged."""
        try:
            return gzip.decompress(self._file(path).read_bytes()).decode()
        except (OSError, EOFError, zlib.error):
            return None

    def __setitem__(self, path: str, text: str) -> None:
        if today() != self.day:
            raise NewDay("Midnight (UTC) has passed, and replies from two days are never joined.")
        try:
            with atomic.replacing(self._file(path)) as partial:
                partial.write_bytes(gzip.compress(text.encode(), compresslevel=1))
        except OSError as error:
            raise HypertaxaError(f"Cannot write to {self._folder}: {error.strerror}. Make room, and resume.") from error

    def discard(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)  # A stopped crawl's last threads may still be writing.

    def _file(self, path: str) -> Path:
        return self._folder / f"{_hash(path)}.gz"


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:24]
