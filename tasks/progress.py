"""How far a study is: bars on the terminal, an artifact in the Prefect UI, and seconds per stage for the manifest."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

from prefect.artifacts import create_progress_artifact, update_progress_artifact
from rich import progress
from rich.console import Console

_SECONDS_BETWEEN_UPDATES = 5


class Progress:
    """`totals` has the number of jobs in each stage. Stages overlap, so each one's time runs from first to last."""

    def __init__(self, totals: Mapping[str, int]) -> None:
        console = Console(stderr=True)
        columns = progress.TextColumn("{task.description}"), progress.BarColumn(), progress.MofNCompleteColumn()
        self._bars = progress.Progress(
            *columns,
            progress.TimeElapsedColumn(),
            console=console,
            disable=not console.is_terminal,
            refresh_per_second=2,
        )
        self._ids = {stage: self._bars.add_task(stage, total=n, start=False) for stage, n in totals.items() if n}
        self._spans: dict[str, list[float]] = {}
        self._lock, self._updated = threading.Lock(), time.monotonic()
        self._artifact: Any = create_progress_artifact(0, description="Jobs done")

    @contextmanager
    def shown(self) -> Iterator[None]:
        with self._bars:
            yield
        update_progress_artifact(self._artifact, 100)

    @contextmanager
    def stage(self, name: str) -> Iterator[Callable[[], None]]:
        """Yields the function to call after each job."""
        span = self._spans.setdefault(name, [time.monotonic()] * 2)
        self._bars.start_task(self._ids[name])
        yield partial(self._advance, name)
        span[1] = time.monotonic()

    @property
    def seconds(self) -> dict[str, float]:
        return {stage.lower(): round(last - first, 2) for stage, (first, last) in self._spans.items()}

    def _advance(self, stage: str) -> None:
        self._bars.advance(self._ids[stage])
        with self._lock:
            if time.monotonic() - self._updated < _SECONDS_BETWEEN_UPDATES:
                return
            self._updated = time.monotonic()
        shares = [task.percentage for task in self._bars.tasks]
        update_progress_artifact(self._artifact, sum(shares) / len(shares))
