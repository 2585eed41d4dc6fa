"""The memory throttle: it decides where a large job may run, and holds it back until there is room."""

import math
import threading
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from tasks.cluster import limits

PROCESS_BYTES = 0.5e9  # A worker with its libraries and the cohort, or the driver, or the Prefect server.

_USABLE_SHARE = 0.9  # Dask restarts a worker at 95% of its limit.
_SHARE_OF_A_MACHINE = 0.5  # For large jobs that run side by side. Other programs may need the rest.

Workers = Mapping[str, Mapping[str, Any]]  # What the scheduler knows about each, by address.


@dataclass(frozen=True)
class Pool:
    """Workers that draw on the same memory. One job alone may take `largest` bytes, and several `shared` in all."""

    workers: tuple[str, ...]
    threads: int
    largest: float
    shared: float


@dataclass(frozen=True)
class Permit:
    """Leave to run one job on these workers, or on any if none is named."""

    workers: tuple[str, ...] = ()
    reserved: int = 0  # Bytes.


def pools(workers: Workers, *, on_one_machine: bool) -> list[Pool]:
    if on_one_machine and workers:
        room = _USABLE_SHARE * limits.memory() - PROCESS_BYTES * (len(workers) + 1)
        largest = min(room, limits.address_space() - limits.LIBRARY_ADDRESS_SPACE)
        return [Pool(tuple(sorted(workers)), len(workers), largest, _SHARE_OF_A_MACHINE * room)]
    rooms = {address: _USABLE_SHARE * (facts["memory_limit"] or math.inf) for address, facts in workers.items()}
    return [Pool((address,), workers[address]["nthreads"], room, room) for address, room in sorted(rooms.items())]


class Throttle:
    """Shared by the threads that submit a study's jobs."""

    def __init__(self) -> None:
        self._reserved: Counter[str] = Counter()  # Bytes, under each worker of a pool.
        self._released = threading.Condition()

    def request(self, memory: float, among: list[Pool], seconds: float = 0) -> Permit | None:
        """A permit for a job of `memory` bytes, or None if no room comes free within `seconds`."""
        fitting = [pool for pool in among if pool.largest >= memory] or among
        if fitting and all(memory * pool.threads <= pool.shared for pool in fitting):
            # Every thread may run such a job at once, so Dask is left to balance them.
            named = [worker for pool in fitting for worker in pool.workers] if len(fitting) < len(among) else []
            return Permit(tuple(named))
        with self._released:
            return self._released.wait_for(lambda: self._reserve(math.ceil(memory), fitting), seconds)

    def release(self, permit: Permit) -> None:
        with self._released:
            self._reserved.subtract(dict.fromkeys(permit.workers, permit.reserved))
            self._released.notify_all()

    def _reserve(self, memory: int, fitting: list[Pool]) -> Permit | None:
        for pool in sorted(fitting, key=self._taken):
            taken = self._taken(pool)
            if not taken or taken + memory <= pool.shared:
                self._reserved.update(dict.fromkeys(pool.workers, memory))
                return Permit(pool.workers, memory)
        return None

    def _taken(self, pool: Pool) -> int:
        return max(self._reserved[worker] for worker in pool.workers)
