"""A Dask client: for the user's cluster, or for a private one on this machine."""

import gc
import logging
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from urllib.parse import urlsplit

import dask
import psutil
from distributed import Client, LocalCluster, Security
from distributed.utils import get_mp_context

from hypertaxa.errors import InputError
from tasks.cluster import limits
from tasks.environment import restoring

_LOOPBACK = "127.0.0.1"
_MOST_DEFAULT_WORKERS = 16
_BYTES_PER_WORKER = 1.5e9
_CONNECT_SECONDS = 15
_ALLOCATIONS_BETWEEN_COLLECTIONS = 20_000

_PRIVATE: dict[str, object] = {
    # Forked workers share one import of the libraries. Those of macOS do not survive a fork.
    "distributed.worker.multiprocessing-method": "forkserver" if sys.platform == "linux" else "spawn",
    "distributed.nanny.pre-spawn-environ.PYTHONSAFEPATH": 1,  # Or a tasks.py in the working folder shadows ours.
    # Dask's HTTP pages would answer without the certificate.
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,  # In Python 3.11 it can deadlock with the garbage collector.
    "distributed.admin.tick.interval": "500ms",
    # Dask's default hands every freed tile back to the system, and pays a page fault to get it again.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 64 << 20,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 32 << 20,
    "distributed.nanny.pre-spawn-environ.ARROW_DEFAULT_MEMORY_POOL": "system",  # Or Arrow keeps a pool of its own.
}


def default_workers() -> int:
    """One for each core that this job may use, as far as its memory goes."""
    memory = min(limits.memory(), psutil.virtual_memory().available)
    return max(min(limits.cores(), _MOST_DEFAULT_WORKERS, int(memory / _BYTES_PER_WORKER)), 1)


def check_address(address: str) -> None:
    if "@" in address:
        raise InputError("--scheduler holds credentials, which Dask does not use. Give host and port alone.")
    try:
        parts = urlsplit(address if "://" in address else f"tcp://{address}")
        well_formed = parts.scheme in ("tcp", "tls") and parts.hostname and parts.port
    except ValueError:
        well_formed = False
    if not well_formed:
        raise InputError(f"--scheduler {address} is not an address such as tls://host:8786.")


@contextmanager
def private_client(workers: int, libraries: Sequence[str] = ()) -> Iterator[Client]:
    """Single-thread worker processes on loopback, behind a certificate that exists only in memory.

    They start with `libraries` imported, which is done once for all of them.
    """
    with dask.config.set(_PRIVATE):
        environment = dask.config.get("distributed.nanny.pre-spawn-environ")
        get_mp_context().set_forkserver_preload(["tasks.cluster.preload", *libraries])
        with restoring(environment):  # The workers' thread limits are not for this process.
            cluster = LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                host=_LOOPBACK,
                protocol="tls",
                security=Security.temporary(),
                dashboard_address=None,
                scheduler_kwargs={"dashboard_address": f"{_LOOPBACK}:0"},
                memory_limit=0,  # They share the machine's memory, which a run checks before it starts.
                preload=[__name__],
                # The process that they are forked from may be older than this environment.
                env={name: value for name, value in os.environ.items() if name not in environment},
                silence_logs=logging.CRITICAL,
            )
        with cluster, Client(cluster, set_as_default=False) as client:
            yield client


def dask_setup(worker: object) -> None:
    """Dask calls this in each private worker. Ctrl-C reaches them too, and is for the driver to act on."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)


@contextmanager
def outside_client(address: str) -> Iterator[Client]:
    """TLS files come from Dask's own configuration."""
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # A lost scheduler gets one message: ours.
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, TypeError, RuntimeError) as error:
        raise InputError(
            f"Cannot connect to a Dask scheduler at {address}: {str(error).rstrip('.')}. Is it running? "
            "For tls://, set DASK_DISTRIBUTED__COMM__TLS__CA_FILE, ..._CLIENT__CERT and ..._CLIENT__KEY."
        ) from None
    with client:
        yield client
