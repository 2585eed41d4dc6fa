"""What a piece of work costs its worker."""

import ctypes
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import psutil
import pyarrow as pa

from hypertaxa.study.assembly import Cost

_SAMPLE_SECONDS = 0.005
_trim_heap = getattr(ctypes.CDLL(None), "malloc_trim", lambda pad: 0)  # Only glibc has it.


def return_freed_memory() -> None:
    """Hand back to the system what the allocators keep for later."""
    pa.default_memory_pool().release_unused()
    _trim_heap(0)


@contextmanager
def measured(*, memory: bool = True) -> Iterator[Cost]:
    """Yield a cost, filled in at the end: the time, and how far the process's memory rose.

    Watching memory slows a short job, so of many like jobs, one is watched.
    """
    cost: Cost = {}
    process = psutil.Process()
    done = threading.Event()
    if memory:
        return_freed_memory()  # Or what an earlier job has freed would be used again unseen.
    samples = [process.memory_info().rss]

    def sample() -> None:
        while memory and not done.wait(_SAMPLE_SECONDS):
            samples.append(process.memory_info().rss)

    threading.Thread(target=sample, daemon=True).start()
    started = time.perf_counter()
    try:
        yield cost
    finally:
        done.set()
    peak = max(*samples, process.memory_info().rss) - samples[0] if memory else 0
    cost |= {"seconds": time.perf_counter() - started, "peak_memory_mb": peak / 1e6}


def total(costs: Iterable[Cost]) -> Cost:
    costs = list(costs)
    return {
        "seconds": sum(cost["seconds"] for cost in costs),
        "peak_memory_mb": max((cost["peak_memory_mb"] for cost in costs), default=0.0),
    }
