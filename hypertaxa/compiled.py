"""The decorator of every numba kernel."""

import hashlib
import os
from functools import cache, partial
from pathlib import Path
from typing import Any

import numba
from llvmlite import binding

# numba's annotations lack its settings, and some of its options.
_config: Any = numba.config
_njit: Any = numba.njit


def compiled(function: Any = None, **options: Any) -> Any:
    """`numba.njit`, without the GIL, and with a cache on disk for each model of processor.

    In one shared cache, workers that compile at the same time can leave one processor's code under another's key.
    """
    if function is None:
        return partial(compiled, **options)
    shared_folder = _config.CACHE_DIR
    _config.CACHE_DIR = str(_cache_root(shared_folder) / _processor())  # numba reads it as it decorates.
    try:
        # No kernel is passed as a C callback, and that wrapper takes time to compile.
        return _njit(function, cache=True, nogil=True, no_cfunc_wrapper=True, **options)
    finally:
        _config.CACHE_DIR = shared_folder


def subroutine(function: Any = None, **options: Any) -> Any:
    """A kernel that only other kernels call. Its wrapper for Python would take time to compile."""
    return compiled(function, no_cpython_wrapper=True, **options)


def inlined(function: Any) -> Any:
    """A subroutine that becomes part of its caller. LLVM inlines it in far less time than numba does."""
    return subroutine(function, forceinline=True)


def _cache_root(chosen: str) -> Path:
    if chosen:
        return Path(chosen)
    package = Path(__file__).parent
    return package / "__pycache__" if os.access(package, os.W_OK) else Path("~/.cache/numba").expanduser()


@cache
def instruction_sets() -> str:
    """Those that numba compiles for, as LLVM lists them: "+avx2,-avx512f,…"."""
    return binding.get_host_cpu_features().flatten() if _config.CPU_FEATURES is None else _config.CPU_FEATURES


@cache
def _processor() -> str:
    """The model, and a hash of its instruction sets: a virtual machine may hide some."""
    model = _config.CPU_NAME or binding.get_host_cpu_name()
    return f"{model}-{hashlib.sha256(instruction_sets().encode()).hexdigest()[:8]}"
