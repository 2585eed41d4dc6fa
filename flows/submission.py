"""The tasks that a study runs side by side."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from queue import SimpleQueue
from types import TracebackType
from typing import Any, TypeAlias

from prefect import Task
from prefect.futures import PrefectFuture, wait

from tasks.cluster.jobs import Cluster
from tasks.step import about, whole

Future: TypeAlias = PrefectFuture[Any]


class Submissions:
    """The block ends when every task has. The first failure stops the others, and is the one that is raised."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._started: dict[tuple[str, str], Future] = {}
        self._ended = SimpleQueue[Future]()
        self._succeeded: list[Future] = []

    def start(self, task: Task[..., Any], subject: str, *arguments: Any, after: Iterable[Future | None] = ()) -> Future:
        future = about(subject, task).submit(*map(whole, arguments), wait_for=list(filter(None, after)))
        future.add_done_callback(lambda _: self._ended.put(future))
        self._started[task.name, subject] = future
        return future

    def find(self, task: Task[..., Any], subject: str) -> Future:
        return self._started[task.name, subject]

    def as_completed(self, futures: Mapping[Any, Future]) -> Iterator[Any]:
        """Yield their keys as they succeed. A failure of any task at all is raised at once."""
        waiting = dict(futures)
        while waiting:
            for key in [key for key, future in waiting.items() if any(future is done for done in self._succeeded)]:
                del waiting[key]
                yield key
            if waiting:
                self._await_one()

    def _await_one(self) -> None:
        future = self._ended.get()
        future.wait()
        if future.state.is_completed():
            self._succeeded.append(future)
        elif not future.state.is_pending():  # A pending one waited for another, whose failure is still to be heard.
            future.result()

    def __enter__(self) -> Submissions:
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None) -> None:
        try:
            if error is None:
                list(self.as_completed(self._started))
        finally:
            if len(self._succeeded) < len(self._started):
                self._cluster.stop()
                wait(list(self._started.values()))  # Or they would outlive the cluster, and blame its loss.
