"""How a function becomes a Prefect task here."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar

from prefect import Task, task
from prefect.cache_policies import NO_CACHE

P = ParamSpec("P")
R = TypeVar("R")


def step(name: str) -> Callable[[Callable[P, R]], Task[P, R]]:
    """A task that the UI shows by this name. Prefect caches nothing: each task resumes from what storage holds."""
    return task(name=name, task_run_name=name, cache_policy=NO_CACHE, persist_result=False)
