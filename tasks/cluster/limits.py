"""The cores and memory that this job may use. Under SLURM or in a container, that is less than the machine has."""

import ctypes
import math
import os
import resource
from collections.abc import Iterator
from pathlib import Path

import psutil

from hypertaxa.errors import InputError

CGROUPS = Path("/sys/fs/cgroup")
OWN_CGROUPS = Path("/proc/self/cgroup")
LEAST_ADDRESS_SPACE = 2e9
LIBRARY_ADDRESS_SPACE = 1e9  # What a worker reserves beyond the memory that it uses.

_MEBIBYTE = 1 << 20
_MALLOC_ARENAS = 2  # Each reserves 64 MiB, and by default every thread gets one.
_M_ARENA_MAX = -8  # From glibc's malloc.h.
_FRUGAL = {
    "MALLOC_ARENA_MAX": str(_MALLOC_ARENAS),
    "ARROW_DEFAULT_MEMORY_POOL": "system",  # Arrow's own reserves 1 GiB.
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
}


def cores() -> int:
    """The least of the processor affinity, the control groups' quotas and SLURM's allocation."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(filter(None, [allowed, _slurm_cores(), *_cgroup_cores()]), default=1)


def memory() -> int:
    """In bytes, the least of the machine's memory, the control groups' limits and SLURM's allocation."""
    return min(filter(None, [psutil.virtual_memory().total, _slurm_memory(), *_cgroup_memory()]))


def address_space() -> float:
    """What `ulimit -v` allows each process, in bytes."""
    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    return math.inf if limit == resource.RLIM_INFINITY else limit


def fit_address_space() -> None:
    """Under `ulimit -v`, make this process and its children reserve little. Call it before NumPy is imported.

    By default, libraries and threads reserve several times what they use. Denied that, some of them wait for ever.
    """
    limit = address_space()
    if limit < LEAST_ADDRESS_SPACE:
        raise InputError(
            f"`ulimit -v` allows each process {limit / 1e9:.1f} GB of address space, which is too little. "
            f"Raise it to {LEAST_ADDRESS_SPACE / 1000:.0f} or more, or run this as a batch job."
        )
    if limit < math.inf:
        os.environ.update(_FRUGAL)
        if set_malloc_option := getattr(ctypes.CDLL(None), "mallopt", None):  # glibc has already read its variable.
            set_malloc_option(_M_ARENA_MAX, _MALLOC_ARENAS)


def _slurm_cores() -> int:
    return _whole(os.environ.get("SLURM_CPUS_PER_TASK") or os.environ.get("SLURM_CPUS_ON_NODE"))


def _slurm_memory() -> int:
    per_node = _whole(os.environ.get("SLURM_MEM_PER_NODE"))
    per_core = _whole(os.environ.get("SLURM_MEM_PER_CPU"))
    return _MEBIBYTE * (per_node or per_core * _slurm_cores())


def _cgroup_cores() -> Iterator[int]:
    for group in _cgroups("cpu"):
        version_2 = _words(group / "cpu.max")
        version_1 = _words(group / "cpu.cfs_quota_us") + _words(group / "cpu.cfs_period_us")
        match [_whole(word) for word in version_2 or version_1]:
            case [quota, period] if period:
                yield math.ceil(quota / period)


def _cgroup_memory() -> Iterator[int]:
    for group in _cgroups("memory"):
        for name in ("memory.max", "memory.high", "memory.limit_in_bytes"):
            yield from map(_whole, _words(group / name))


def _cgroups(controller: str) -> Iterator[Path]:
    """This process's control group and its ancestors. Dask reads only the root, and SLURM sets its limits between."""
    for line in _read(OWN_CGROUPS).splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):  # Version 2 names no controller.
            group = Path(path.lstrip("/"))
            yield from (CGROUPS / controllers / folder for folder in (group, *group.parents))


def _words(path: Path) -> list[str]:
    return _read(path).split()


def _read(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""


def _whole(text: str | None) -> int:
    """0 stands for no limit, which is written as `max` or -1."""
    return int(text) if text and text.isdecimal() else 0
