"""A method's state as users keep it: plain arrays, labelled with their format and with what learned them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from hypertaxa.cohort import Arrays
from hypertaxa.errors import InputError
from hypertaxa.methods.method import Method

FORMAT_VERSION = 2

# The first release did not label its weights. The first of these arrays that they hold tells whose they are.
_UNLABELLED_OWNERS = {
    "words": "graph2vec",
    "hidden_bias": "hgae-onehot",
    "weight": "hgae-complete",
    "compounds": "hgae-hyperedges",
    "scales": "weighted-hyperedges",
}


def labelled_state(method: Method, learned: Arrays) -> Arrays:
    """What a representation's `fit` gave, ready to be kept."""
    if not isinstance(learned, dict):
        raise InputError(f"The fit of {method.name} must return a dict of arrays, and not a {type(learned).__name__}.")
    labels = {"format_version": np.array(FORMAT_VERSION), "representation": np.array(method.representation.name)}
    return learned | labels


def checked_state(method: Method, state: Mapping[str, Any]) -> Arrays:
    """The arrays of a state, once it is sure that this method can use them."""
    if not isinstance(state, Mapping):
        raise InputError(
            f"A state is what fit() returns, or numpy.load() of a study's weights, and not a {type(state).__name__}."
        )
    arrays = dict(state)
    version = np.asarray(arrays.get("format_version", FORMAT_VERSION)).tolist()
    if version not in range(1, FORMAT_VERSION + 1):
        raise InputError(
            f"This state has format version {version}, and this hypertaxa reads up to {FORMAT_VERSION}. "
            "Upgrade hypertaxa, or fit the method again."
        )
    if method.representation.fit is None:
        if arrays:
            raise InputError(f"{method.name} learns nothing, so this state is another method's. Leave `state` out.")
    elif not arrays or not _belongs_to(method.representation.name, arrays):
        origin = f"learned for {owner}" if (owner := _owner(arrays)) else "of no known method"
        raise InputError(f"This state is {origin}, and not for {method.name}. Use fit(cohort, {method.name!r}).")
    return arrays


def _belongs_to(representation: str, arrays: Arrays) -> bool:
    if "representation" in arrays or "format_version" in arrays or representation in _UNLABELLED_OWNERS.values():
        return _owner(arrays) == representation
    return True  # Arrays put together by hand, for a method whose arrays we do not know.


def _owner(arrays: Arrays) -> str | None:
    if "representation" in arrays:
        return str(arrays["representation"])
    return next((owner for array, owner in _UNLABELLED_OWNERS.items() if array in arrays), None)
