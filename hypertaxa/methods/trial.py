"""Trying a user's method on a few organisms. One that breaks a rule would give wrong results, and no error."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hypertaxa.cohort import Arrays, Cohort
from hypertaxa.errors import InputError
from hypertaxa.methods.method import Method, numbered_columns
from hypertaxa.methods.registry import BUILT_IN

_ORGANISMS = 16
_ROUNDING = 0.01  # Of the largest distance. Squaring in float32 loses half of the digits.
_LEAST_ROUNDING = 1e-6  # Where all the organisms are alike.


def is_built_in(method: Method) -> bool:
    return BUILT_IN.get(method.name) is method


def try_method(name: str, method: Method, state: Arrays, cohort: Cohort) -> None:
    """Raise InputError if a study could not store the method's state or features, or trust its distances."""
    _ = method.identity  # It is cached. Compute it as a worker does, before a call can change what it hashes.
    _check_state(name, state)
    _check_features(name, method, state, _sample(method, cohort))
    try_distances(name, method, state, cohort)


def try_distances(name: str, method: Method, state: Arrays, cohort: Cohort) -> None:
    """Raise InputError unless distances are symmetric, 0 from an organism to itself, and the same in any block."""
    if len(cohort) < 2:
        return
    organisms = _sample(method, cohort)
    tile = _tile(name, method, state, organisms)
    tolerance = max(_ROUNDING * np.abs(tile).max(), _LEAST_ROUNDING)
    if (tile.diagonal() > tolerance).any():
        raise InputError(f"By {name}, an organism is not at distance 0 from itself. Does it give similarities?")
    if (np.abs(tile - tile.T) > tolerance).any():
        raise InputError(f"By {name}, the distance from A to B is not that from B to A. Make it symmetric.")
    half = slice(max(len(organisms) // 2, 2))
    if (np.abs(_tile(name, method, state, organisms.take(half)) - tile[half, half]) > tolerance).any():
        raise InputError(
            f"By {name}, the distance of two organisms changes with the others that are passed, or at random. They "
            "are passed in blocks. Move what looks at the whole cohort, such as scaling, into the representation's "
            "`fit`. Or compute the matrix yourself, and give that to the study."
        )


def _sample(method: Method, cohort: Cohort) -> Cohort:
    return method.input_from(cohort).take(np.linspace(0, len(cohort) - 1, _ORGANISMS).astype(int))


def _check_state(name: str, state: Arrays) -> None:
    for key, value in state.items():
        if np.asarray(value).dtype.hasobject:
            raise InputError(
                f"The fit of {name} returns {key!r} as a {type(value).__name__}. A study stores a state without "
                "pickle, so return arrays of numbers or text, such as a model's coefficients."
            )


def _check_features(name: str, method: Method, state: Arrays, organisms: Cohort) -> None:
    count = len(organisms)
    features = method.representation.features(state, organisms)
    if method.has_embedding and method.representation.embedding is numbered_columns and not _is_table(features, count):
        raise InputError(
            f"The features of {name} must be a NumPy array or a csr_array, with a row for each organism and a column "
            f"for each feature. For {count} organisms it gave {_described(features)}. If they are no table, give the "
            "Method has_embedding=False."
        )


def _tile(name: str, method: Method, state: Arrays, organisms: Cohort) -> NDArray[np.float64]:
    count = len(organisms)
    features = method.representation.features(state, organisms)
    tile = method.distances(features, features)
    if not isinstance(tile, np.ndarray) or tile.shape != (count, count):
        raise InputError(
            f"The distance function of {name} must take two blocks of organisms, and return a NumPy array as SciPy's "
            f"cdist does. For {count} and {count} organisms it gave {_described(tile)}."
        )
    return tile.astype(np.float64)


def _is_table(features: Any, rows: int) -> bool:
    return isinstance(features, np.ndarray | csr_array) and features.ndim == 2 and features.shape[0] == rows


def _described(value: Any) -> str:
    kind = f"the type {type(value).__name__}"
    return f"{kind}, of shape {value.shape}" if hasattr(value, "shape") else kind
