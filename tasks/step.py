"""How a function becomes a Prefect task here."""

from collections.abc import Callable
from concurrent.futures import CancelledError
from functools import wraps
from typing import Any, ParamSpec, TypeVar, cast

from prefect import Task, task
from prefect.cache_policies import NO_CACHE
from prefect.states import Cancelled
from prefect.utilities.annotations import opaque

P = ParamSpec("P")
R = TypeVar("R")


def step(name: str) -> Callable[[Callable[P, R]], Task[P, R]]:
    """A task that the UI shows by this name. Prefect caches nothing: each task resumes from what storage holds."""

    def as_task(function: Callable[P, R]) -> Task[P, R]:
        @wraps(function)
        def unless_stopped(*arguments: P.args, **keywords: P.kwargs) -> Any:
            try:
                return function(*arguments, **keywords)
            except CancelledError:  # The run is ending, through no fault of this task.
                return Cancelled(message="The study was stopped.")

        return task(name=name, task_run_name=name, cache_policy=NO_CACHE, persist_result=False)(unless_stopped)

    return as_task


def about(subject: str, general: Task[P, R]) -> Task[P, R]:
    """The task with its subject in its name, which then also shows while it waits."""
    name = f"{general.name} {subject}"
    return general.with_options(name=name, task_run_name=name)


def whole(argument: R) -> R:
    """Prefect would search a task's argument for futures, item by item, which takes seconds for a cohort."""
    return cast(R, opaque(argument))
