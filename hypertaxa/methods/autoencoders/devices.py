"""Where an auto-encoder trains."""

import logging
from functools import cache

from hypertaxa.errors import InputError

_log = logging.getLogger(__name__)


def chosen_device(asked: str) -> str:
    """Either "cpu" or "cuda". `auto` takes a GPU only if it works, and says so if one is there and does not."""
    if asked not in ("auto", "cpu", "cuda"):
        raise InputError(f"There is no device {asked!r}. Choose auto, cpu or cuda.")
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
