"""Where an auto-encoder trains, and with which of PyTorch's settings."""

import logging
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from hypertaxa.arguments import check_device
from hypertaxa.compiled import instruction_sets
from hypertaxa.errors import InputError

_log = logging.getLogger(__name__)
_CACHED_SHAPES = 128
_SETTINGS_LOCK = threading.Lock()


def chosen_device(asked: str) -> str:
    """Either "cpu" or "cuda". `auto` takes a GPU only if it works, and says so if one is there and does not."""
    check_device(asked)
    if asked == "cpu":
        return "cpu"
    fault = gpu_fault()
    if fault and asked == "cuda":
        raise InputError(f"The device is cuda, but {fault}. Choose the device cpu or auto.")
    return "cpu" if fault else "cuda"


@cache
def gpu_fault() -> str | None:
    """Why no GPU can be used here, or None. PyTorch also finds those that it has no kernels for, so this tries one."""
    import torch

    if not torch.cuda.is_available():
        return "PyTorch finds no GPU here"
    try:
        square = torch.ones(2, 2, device="cuda")
        (square @ square).sum().item()
    except RuntimeError as error:
        fault = "PyTorch cannot run on this GPU ({})".format(str(error).partition("\n")[0])
        _log.warning("%s. With the device auto, the auto-encoders train on the CPU.", fault)
        return fault
    return None


@contextmanager
def fast_and_repeatable() -> Iterator[None]:
    """Threads would change the order of sums, and so the result. Denormals make a trained model many times slower.

    On the CPU, products go to oneDNN, in bfloat16 if the processor has it. Threads and precision are settings of
    the whole process, so fits take turns: one that ended would otherwise change them under another. The caller's
    inference mode is lifted, since it would forbid gradients.
    """
    import torch

    # oneDNN keeps compiled code for the last 1,024 shapes, which can take 800 MB. KEGG needs about a hundred.
    for capacity in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(capacity, str(_CACHED_SHAPES))
    products: Any = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
    has_bfloat16 = "+avx512bf16" in instruction_sets()
    with _SETTINGS_LOCK:
        threads = torch.get_num_threads()
        precision = products.fp32_precision
        was_flushing = sys.float_info.min / 2 == 0  # PyTorch cannot be asked.
        torch.set_num_threads(1)
        torch.set_flush_denormal(True)
        products.fp32_precision = "bf16"
        try:
            with torch.inference_mode(False), torch.autocast("cpu", torch.bfloat16, has_bfloat16, cache_enabled=False):
                yield
        finally:
            products.fp32_precision = precision
            torch.set_flush_denormal(was_flushing)
            torch.set_num_threads(threads)
