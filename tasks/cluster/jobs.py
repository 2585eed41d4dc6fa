"""Running a study's jobs on Dask. Jobs exchange keys and paths; their data goes through the store."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import nullcontext
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any
from uuid import uuid4

from distributed import Client, Future, KilledWorker

import hypertaxa
from hypertaxa.errors import HypertaxaError, InputError
from storage.store import Store
from tasks.cluster import worker

FIRST_WORKER_SECONDS = 3600  # A batch queue may take long to start one.

_POLL_SECONDS = 1.0
_JOBS_IN_FLIGHT = 2000  # Of one call. It bounds the scheduler's memory on the largest cohorts.


class Cluster:
    def __init__(self, client: Client, *, is_private: bool) -> None:
        self.client, self.is_private = client, is_private
        self._stopped = threading.Event()
        self._admission: tuple[Any, ...] = ()
        self._large_jobs: Any = nullcontext()

    @property
    def workers(self) -> dict[str, dict[str, Any]]:
        return self.client.scheduler_info(n_workers=-1)["workers"]

    def await_a_worker(self, announce: Callable[[str], None]) -> None:
        if not self.workers:
            announce("The Dask scheduler has no worker yet. Waiting for one.")
            try:
                self.client.wait_for_workers(1, FIRST_WORKER_SECONDS)
            except TimeoutError:
                raise HypertaxaError("No worker joined the Dask scheduler within an hour. Start one.") from None

    def admit_workers(self, store: Store, lease: str) -> None:
        """Check that each worker runs this version and sees this run's lease in the store."""
        self._admission = store, lease, hypertaxa.__version__
        found = self.client.run(worker.fault, *self._admission, on_error="return")
        for address, fault in found.items():
            if isinstance(fault, BaseException):
                fault = f"cannot run hypertaxa {hypertaxa.__version__} ({fault!r}). Install the same version on it."
            if fault:
                raise HypertaxaError(f"The Dask worker {address} {fault}")

    def limit_large_jobs(self, at_once: int) -> None:
        """For workers that share one machine's memory."""
        self._large_jobs = threading.Semaphore(at_once)

    def gpu_workers(self) -> list[str]:
        return [address for address, facts in self.workers.items() if facts["resources"].get("GPU")]

    def check_cuda(self) -> None:
        found = self.client.run(worker.has_cuda, workers=self.gpu_workers() or None)
        if not all(found.values()):
            other_way = "" if self.is_private else ', or start a worker that has one with --resources "GPU=1"'
            raise InputError(f"--device cuda, but PyTorch sees no GPU. Use --device auto{other_way}.")

    def stop(self) -> None:
        """Make every call of `run` give up."""
        self._stopped.set()

    def run(
        self,
        function: Callable[..., Any],
        jobs: Sequence[tuple[Any, ...]],
        *,
        priority: int = 0,
        memory: float = 0,
        gpu: bool = False,
        on_done: Callable[[], None] = lambda: None,
        on_poll: Callable[[], None] = lambda: None,
    ) -> list[Any]:
        """Call `function` with each tuple of arguments. Jobs must be safe to repeat: Dask does so if a worker dies."""
        if memory and not isinstance(self._large_jobs, nullcontext) and len(jobs) > 1:
            return [self.run(function, [job], priority=priority, memory=memory, on_done=on_done)[0] for job in jobs]
        results: list[Any] = [None] * len(jobs)
        waiting, finished = deque(range(len(jobs))), SimpleQueue[Future]()
        running: dict[Future, int] = {}
        with self._large_jobs if memory else nullcontext():
            placement = self._placement(memory, gpu)
            try:
                while waiting or running:
                    if self._stopped.is_set():
                        raise CancelledError
                    while waiting and len(running) < _JOBS_IN_FLIGHT:
                        future = self._submit(function, jobs[waiting[0]], memory, priority=priority, **placement)
                        running[future] = waiting.popleft()
                        future.add_done_callback(finished.put)
                    try:
                        future = finished.get(timeout=_POLL_SECONDS)
                    except Empty:
                        on_poll()
                        if self._is_stranded(placement):
                            placement = self._placement(memory, gpu)
                            self.client.cancel(list(running))
                            waiting.extend(running.values())
                            running.clear()
                        continue
                    if future in running:
                        results[running[future]] = self._result(future)
                        del running[future]
                        on_done()
            finally:
                if running and self.client.status == "running":
                    self.client.cancel(list(running))
        return results

    def _submit(self, function: Callable[..., Any], job: tuple[Any, ...], memory: float, **options: Any) -> Future:
        key = f"{function.__name__}-{uuid4().hex}"
        return self.client.submit(partial(worker.run_job, *self._admission, memory, function, *job), key=key, **options)

    def _placement(self, memory: float, gpu: bool) -> dict[str, Any]:
        if self.is_private or not (memory or gpu):
            return {}
        if gpu:
            return {"resources": {"GPU": 1}} if self.gpu_workers() else {}
        workers = self.workers
        roomy = sorted(address for address, facts in workers.items() if usable_memory(facts) >= memory)
        return {"workers": roomy} if 0 < len(roomy) < len(workers) else {}

    def _is_stranded(self, placement: dict[str, Any]) -> bool:
        """Whether all the workers that a job was meant for have gone. Dask would wait for them for ever."""
        if "workers" in placement:
            return self.workers.keys().isdisjoint(placement["workers"])
        return bool(placement) and not self.gpu_workers()

    def _result(self, future: Future) -> Any:
        try:
            return future.result()
        except KilledWorker:
            raise HypertaxaError(
                "A job killed each Dask worker that took it, most likely for lack of memory. "
                "Give the workers more, and run the same command again: finished work is kept."
            ) from None
        except CancelledError:
            raise HypertaxaError(
                "The Dask scheduler was lost. Run the same command again: finished work is kept."
            ) from None


def usable_memory(facts: dict[str, Any]) -> float:
    """Dask restarts a worker at 95% of its limit."""
    return 0.9 * (facts["memory_limit"] or float("inf"))
