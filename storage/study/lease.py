"""One run at a time in an output folder, on any store that has a conditional put.

Leases are numbered files, and the highest number holds. Its holder rewrites it every few seconds. No clocks are
compared: a lease is abandoned if it was emptied, if its process on this host is gone, or if it stays unchanged.
"""

import json
import os
import platform
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import psutil

from hypertaxa.errors import HypertaxaError
from storage.store import Store, StoreError

FOLDER = "work/leases"
HEARTBEAT_SECONDS = 3.0
SILENCE_SECONDS = 30.0


class BusyError(HypertaxaError):
    """Another run is writing to the same folder."""


class Lease:
    def __init__(self, store: Store, announce: Callable[[str], None]) -> None:
        self._store = store
        self._released = threading.Event()
        self._holder = {"host": platform.node(), "pid": os.getpid(), "since": psutil.Process().create_time()}
        last = self._highest()
        previous = f"{FOLDER}/{last}"
        seen = store.read_json(previous)
        if seen:
            self._await_abandonment(previous, seen, announce)
        self._number = last + 1
        self.path = f"{FOLDER}/{self._number}"
        if not store.write_if_absent(self.path, json.dumps(self._record()).encode()):
            raise self._busy(store.read_json(self.path))
        self.confirm()
        # A lease that looked released may have been in the instant between being created and being written.
        rival = store.read_json(previous)
        if rival and not seen:
            store.remove(self.path)
            raise self._busy(rival)
        store.remove(previous)
        self._heart = threading.Thread(target=self._beat, daemon=True)
        self._heart.start()

    def confirm(self) -> None:
        """A run that was suspended for long may have been replaced."""
        if (highest := self._highest()) > self._number:
            raise self._busy(self._store.read_json(f"{FOLDER}/{highest}"))

    def release(self) -> None:
        self._released.set()
        self._heart.join()
        with suppress(StoreError):  # Then it runs out instead.
            self._store.write(self.path, b"")  # A full disk still takes this.

    def _beat(self) -> None:
        while not self._released.wait(HEARTBEAT_SECONDS):
            with suppress(StoreError):
                self._store.write_json(self.path, self._record())

    def _record(self) -> dict[str, Any]:
        return self._holder | {"beat": time.time()}

    def _highest(self) -> int:
        return max((int(name) for name in self._store.children(FOLDER) if name.isdecimal()), default=0)

    def _await_abandonment(self, path: str, seen: dict[str, Any], announce: Callable[[str], None]) -> None:
        if seen["host"] == self._holder["host"]:
            if _is_running(seen["pid"], seen["since"]):
                raise self._busy(seen)
            return
        announce(f"A run on {seen['host']} did not finish. Waiting {SILENCE_SECONDS:.0f} s to see if it is alive.")
        deadline = time.monotonic() + SILENCE_SECONDS
        while time.monotonic() < deadline:
            time.sleep(HEARTBEAT_SECONDS / 3)
            if (now := self._store.read_json(path)) != seen:
                if now:
                    raise self._busy(now)
                return

    def _busy(self, holder: Any) -> BusyError:
        who = f" (process {holder['pid']} on {holder['host']})" if holder else ""
        return BusyError(f"Another run{who} is writing to {self._store.url}. Wait for it, or choose another --out.")


def _is_running(pid: int, since: float) -> bool:
    try:
        process = psutil.Process(pid)
        return abs(process.create_time() - since) < 1 and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
