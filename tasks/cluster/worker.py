"""What every job goes through on its worker."""

from collections.abc import Callable
from typing import Any

from distributed import get_worker

import hypertaxa
from hypertaxa.errors import HypertaxaError
from storage.store import Store, StoreError

_admitted: set[tuple[str, str]] = set()


def fault(store: Store, lease: str, version: str) -> str | None:
    """Why this worker cannot take part in the run that holds `lease`."""
    if hypertaxa.__version__ != version:
        return f"runs hypertaxa {hypertaxa.__version__}, and this command runs {version}. Install the same on both."
    try:
        if store.exists(lease):
            return None
        reason = ""
    except StoreError as error:
        reason = f" ({error.__context__})"
    return f"cannot see {store.url}{reason}. Give --out a folder that all share at one path, or an s3:// URL."


def run_job(store: Store, lease: str, version: str, function: Callable[..., Any], *arguments: Any) -> Any:
    """A worker may join late, so each is checked at its first job."""
    worker = get_worker()
    if (store.url, lease) not in _admitted:
        if found := fault(store, lease, version):
            raise HypertaxaError(f"The Dask worker {worker.address} {found}")
        _admitted.add((store.url, lease))
    return function(*arguments)


def gpu_fault() -> str | None:
    """Why this worker cannot train on a GPU."""
    from hypertaxa.methods.autoencoders import devices

    return devices.gpu_fault()
