"""Running a study's jobs on Dask. Jobs exchange keys and paths; their data goes through the store."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any
from uuid import uuid4

from distributed import Client, Future, KilledWorker

import hypertaxa
from hypertaxa.errors import HypertaxaError, InputError
from storage.store import Store
from tasks.cluster import throttle, worker
from tasks.cluster.throttle import Permit, Pool, Throttle

FIRST_WORKER_SECONDS = 3600  # A batch queue may take long to start one.

_POLL_SECONDS = 1.0
_JOBS_IN_FLIGHT = 2000  # Of one call. It bounds the scheduler's memory on the largest cohorts.


@dataclass(frozen=True)
class _Submitted:
    number: int
    permit: Permit
    on_gpu: bool


class Cluster:
    def __init__(self, client: Client, *, is_private: bool) -> None:
        self.client = client
        self.is_private = is_private
        self._stopped = threading.Event()
        self._admission: tuple[Any, ...] = ()
        self._throttle = Throttle()

    @property
    def workers(self) -> dict[str, dict[str, Any]]:
        if self.client.status != "running":
            raise self._lost()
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

    def memory_pools(self, *, gpu: bool = False) -> list[Pool]:
        workers = {address: facts for address, facts in self.workers.items() if _has_gpu(facts) or not gpu}
        return throttle.pools(workers, on_one_machine=self.is_private)

    def gpu_workers(self) -> list[str]:
        return [address for address, facts in self.workers.items() if _has_gpu(facts)]

    def check_cuda(self) -> None:
        found = self.client.run(worker.gpu_fault, workers=self.gpu_workers() or None)
        if faults := [fault for fault in found.values() if fault]:
            other_way = "" if self.is_private else ', or start a worker that has one with --resources "GPU=1"'
            raise InputError(f"--device cuda, but {faults[0]}. Use --device auto{other_way}.")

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
        """Call `function` with each tuple of arguments. Jobs must be safe to repeat: Dask does so if a worker dies.

        Each job needs `memory` bytes. With `gpu`, it goes to a worker that has one, if there is any.
        """
        results: list[Any] = [None] * len(jobs)
        waiting = deque(range(len(jobs)))
        running: dict[Future, _Submitted] = {}
        finished = SimpleQueue[Future]()

        def submit_what_fits() -> None:
            on_gpu = gpu and bool(self.gpu_workers())
            pools = self.memory_pools(gpu=on_gpu) if memory else []
            while waiting and len(running) < _JOBS_IN_FLIGHT:
                patience = 0 if running else _POLL_SECONDS
                permit = self._throttle.request(memory, pools, patience) if memory else Permit()
                if permit is None:
                    return
                job = _Submitted(waiting.popleft(), permit, on_gpu)
                future = self._submit(function, jobs[job.number], job, priority)
                running[future] = job
                future.add_done_callback(finished.put)

        def withdraw(futures: list[Future]) -> None:
            for future in futures:
                job = running.pop(future)
                self._throttle.release(job.permit)
                waiting.append(job.number)
            if futures and self.client.status == "running":
                self.client.cancel(futures)

        try:
            while waiting or running:
                if self._stopped.is_set():
                    raise CancelledError
                if waiting:
                    submit_what_fits()
                try:
                    future = finished.get(timeout=_POLL_SECONDS if running else 0)
                except Empty:
                    on_poll()
                    withdraw(self._stranded(running))
                    continue
                if future in running:
                    job = running.pop(future)
                    self._throttle.release(job.permit)
                    results[job.number] = self._result(future)
                    on_done()
        finally:
            withdraw(list(running))
        return results

    def _submit(
        self, function: Callable[..., Any], arguments: tuple[Any, ...], job: _Submitted, priority: int
    ) -> Future:
        return self.client.submit(
            partial(worker.run_job, *self._admission, function, *arguments),
            # Dask queues a large group of tasks by priority, but lets small groups jump that queue. So all are one.
            key=("hypertaxa", function.__name__, uuid4().hex),
            priority=priority,
            # A private worker that dies comes back under another address, and all share one memory anyway.
            workers=None if self.is_private else list(job.permit.workers) or None,
            resources={"GPU": 1} if job.on_gpu else None,
        )

    def _stranded(self, running: dict[Future, _Submitted]) -> list[Future]:
        """The jobs whose workers have all gone. Dask would wait for them for ever."""
        bound = {future: job for future, job in running.items() if job.on_gpu or job.permit.workers}
        if self.is_private or not bound:
            return []
        workers = self.workers

        def can_take(address: str, job: _Submitted) -> bool:
            is_named = address in job.permit.workers or not job.permit.workers
            return is_named and (_has_gpu(workers[address]) or not job.on_gpu)

        return [future for future, job in bound.items() if not any(can_take(address, job) for address in workers)]

    def _result(self, future: Future) -> Any:
        try:
            return future.result()
        except KilledWorker:
            raise HypertaxaError(
                "A job killed each Dask worker that took it, most likely for lack of memory. "
                "Give the workers more, and run the same command again: finished work is kept."
            ) from None
        except CancelledError:
            raise self._lost() from None

    def _lost(self) -> Exception:
        if self._stopped.is_set():  # Then it was closed on purpose.
            return CancelledError()
        return HypertaxaError("The Dask scheduler was lost. Run the same command again: finished work is kept.")


def _has_gpu(facts: dict[str, Any]) -> bool:
    return bool(facts["resources"].get("GPU"))
