"""How far a study is: bars on the terminal, the log and an artifact in the UI, and seconds for the manifest."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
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
        self._updated = self._logged = time.monotonic()
        self._logger = get_run_logger()
        self._artifact: Any = create_progress_artifact(0, description="Starting")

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
        self._first.setdefault(name, time.monotonic())
        self._bars.start_task(self._stages[name])
        yield partial(self._advance, name)
        self._last[name] = time.monotonic()

    @property
    def seconds(self) -> dict[str, float]:
        return {stage.lower(): round(last - self._first[stage], 2) for stage, last in self._last.items()}

    def _advance(self, stage: str) -> None:
        with self._lock:
            self._bars.advance(self._stages[stage])
            bars = self._bars.tasks
            now = time.monotonic()
            under_way = "; ".join(_count(bar) for bar in bars if bar.started and not bar.finished)
            [advanced] = (bar for bar in bars if bar.description == stage)
            if advanced.completed == advanced.total:
                self._logger.info(f"{_count(advanced)} done.")
            elif now - self._logged > _SECONDS_BETWEEN_LOG_LINES:
                self._logger.info(f"{under_way}.")
                self._logged = now
            if now - self._updated < _SECONDS_BETWEEN_UPDATES:
                return
            self._updated = now
        percent = round(sum(bar.percentage for bar in bars) / len(bars))
        update_progress_artifact(self._artifact, percent, description=under_way or f"{stage} done")


def _count(bar: progress.Task) -> str:
    return f"{bar.description}: {bar.completed:,.0f} of {bar.total:,.0f}"
