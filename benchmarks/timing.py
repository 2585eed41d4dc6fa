"""The clocks that the benchmarks share."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

HYPERTAXA = Path(sys.executable).with_name("hypertaxa")


def best(work: Callable[[], Any], repeats: int = 3) -> tuple[float, Any]:
    """The shortest time, and the result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


@dataclass
class Usage:
    wall: float = 0
    cpu: float = 0
    memory: float = 0
    resident: float = 0
    largest_worker: float = 0

    def __str__(self) -> str:
        memory = f"{self.memory / 1e9:.2f} GB (RSS {self.resident / 1e9:.2f}, a worker {self.largest_worker / 1e9:.2f})"
        return f"{self.wall:.1f} s, {self.cpu:.0f} CPU-s, {memory}"


def watched(*words: object, **environment: str) -> Usage:
    """Run a command, and sample all of its processes twice a second."""
    usage = Usage()
    cpu = {}  # Seconds, by process.
    start = time.perf_counter()
    command = psutil.Popen(list(map(str, words)), env=os.environ | environment, stdout=subprocess.DEVNULL)
    while command.poll() is None:
        memory = 0
        resident = [0]
        with suppress(psutil.Error):
            for process in [command, *command.children(recursive=True)]:
                held = process.memory_full_info()
                memory += held.pss
                resident.append(held.rss)
                cpu[process.pid] = sum(process.cpu_times()[:2])
        usage.memory = max(usage.memory, memory)
        usage.resident = max(usage.resident, sum(resident))
        usage.largest_worker = max([usage.largest_worker, *resident[2:]])  # All but the command's own process.
        with suppress(psutil.TimeoutExpired):
            if command.wait(0.5):
                sys.exit("The command failed.")
    usage.wall = time.perf_counter() - start
    usage.cpu = sum(cpu.values())
    return usage
