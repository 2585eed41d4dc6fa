"""How a result was made."""

from collections.abc import Mapping
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from platform import python_version
from typing import Any

import hypertaxa
from hypertaxa.methods.autoencoders.devices import chosen_device
from hypertaxa.methods.method import Method
from hypertaxa.study.design import Design

_PACKAGES = ("numpy", "scipy", "numba", "fastcluster", "scikit-learn", "torch", "gensim", "zarr", "dask", "prefect")


@cache
def versions() -> dict[str, str]:
    ours = {"hypertaxa": hypertaxa.__version__, "python": python_version()}
    return ours | {package: version(package) for package in _PACKAGES}


def stamp(command: str) -> dict[str, Any]:
    """For a result that this process makes now."""
    return {"command": command, "created": datetime.now(UTC).isoformat(timespec="seconds"), "versions": versions()}


def device_used(method: Method, asked: str) -> str:
    return chosen_device(asked) if method.representation.uses_gpu else "cpu"


def describe(design: Design, *, command: str, inputs: Mapping[str, str], snapshot: str) -> dict[str, Any]:
    """What the report and results.duckdb say of a study."""
    return stamp(command) | {
        "parameters": {name: parameters.model_dump() for name, parameters in design.parameters.items()},
        "seed": design.seed,
        "resamples": design.resamples,
        "min_class_size": dict(design.min_class_size),
        "inputs": dict(inputs),
        "snapshot": snapshot,
    }
