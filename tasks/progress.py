"""How far a study is: bars on the terminal, the log and an artifact in the UI, and seconds for the manifest."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from statistics import fmean
from typing import Any

from prefect import get_run_logger
from prefect.artifacts import create_progress_artifact, update_progress_artifact
from rich import progress
from rich.console import Console

_SECONDS_BETWEEN_UPDATES = 5
_SECONDS_BETWEEN_LOG_LINES = 30


class Progress:
    """`totals` has the number of jobs in each stage. Stages overlap, so each one's time runs from first to last."""

    def __init__(self, totals: Mapping[str, int]) -> None:
        console = Console(stderr=True)
        self._bars = progress.Progress(
            progress.TextColumn("{task.description}"),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeElapsedColumn(),
            console=console,
            disable=not console.is_terminal,
            refresh_per_second=2,
        )
        self._stages = {stage: self._bars.add_task(stage, total=jobs, start=False) for stage, jobs in totals.items()}
        self._first: dict[str, float] = {}
        self._last: dict[str, float] = {}
        self._lock = threading.Lock()
        self._updated = time.monotonic()
        self._logged = self._updated
        self._logger = get_run_logger()
        self._artifact: Any = create_progress_artifact(0, key="study-progress", description="Starting")

    @contextmanager
    def shown(self) -> Iterator[None]:
        with self._bars:
            yield
        update_progress_artifact(self._artifact, 100, description="Done")

    def expect(self, stage: str, jobs: int) -> None:
        """Correct a stage's number of jobs, once it is known."""
        self._bars.update(self._stages[stage], total=jobs)

    @contextmanager
    def stage(self, name: str) -> Iterator[Callable[[], None]]:
        """Yields the function to call after each job."""
        with self._lock:
            is_new = name not in self._first
            self._first.setdefault(name, time.monotonic())
            self._bars.start_task(self._stages[name])
        if is_new:  # Its first job may take minutes.
            self._show(self._under_way())
        yield partial(self._advance, name)
        self._last[name] = time.monotonic()

    @property
    def seconds(self) -> dict[str, float]:
        return {stage.lower(): round(last - self._first[stage], 2) for stage, last in self._last.items()}

    def _advance(self, stage: str) -> None:
        with self._lock:
            self._bars.advance(self._stages[stage])
            now = time.monotonic()
            under_way = self._under_way()
            [advanced] = (bar for bar in self._bars.tasks if bar.description == stage)
            if advanced.completed == advanced.total:
                self._logger.info(f"{_count(advanced)} done.")
            elif now - self._logged > _SECONDS_BETWEEN_LOG_LINES:
                self._logger.info(f"{under_way}.")
                self._logged = now
            if now - self._updated < _SECONDS_BETWEEN_UPDATES:
                return
            self._updated = now
        self._show(under_way or f"{stage} done")

    def _under_way(self) -> str:
        return "; ".join(_count(bar) for bar in self._bars.tasks if bar.started and not bar.finished)

    def _show(self, description: str) -> None:
        percent = round(fmean(bar.percentage for bar in self._bars.tasks))
        update_progress_artifact(self._artifact, percent, description=description)


def _count(bar: progress.Task) -> str:
    return f"{bar.description}: {bar.completed:,.0f} of {bar.total:,.0f}"
