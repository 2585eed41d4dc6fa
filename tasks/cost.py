"""What a piece of work costs its worker."""

import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import psutil

Cost = dict[str, float]  # seconds, and peak_memory_mb

_SAMPLE_SECONDS = 0.05


@contextmanager
def measured() -> Iterator[Cost]:
    """Yield a cost, filled in at the end: the time, and the most memory that the whole process held."""
    cost: Cost = {}
    process, done = psutil.Process(), threading.Event()
    samples = [process.memory_info().rss]

    def sample() -> None:
        while not done.wait(_SAMPLE_SECONDS):
            samples.append(process.memory_info().rss)

    threading.Thread(target=sample, daemon=True).start()
    started = time.perf_counter()
    try:
        yield cost
    finally:
        done.set()
    peak = max(*samples, process.memory_info().rss)
    cost |= {"seconds": time.perf_counter() - started, "peak_memory_mb": peak / 1e6}


def total(costs: Iterable[Cost]) -> Cost:
    costs = list(costs)
    return {
        "seconds": sum(cost["seconds"] for cost in costs),
        "peak_memory_mb": max((cost["peak_memory_mb"] for cost in costs), default=0.0),
    }
