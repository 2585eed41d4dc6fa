"""The library's calls that run a method in this process."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from pydantic import ValidationError

from hypertaxa.arguments import check_count, check_device
from hypertaxa.cohort import Arrays, Cohort
from hypertaxa.errors import InputError, listed
from hypertaxa.methods.method import Method, Parameters, Representation, Training, dense
from hypertaxa.methods.registry import METHODS, applicable_methods, find_method
from hypertaxa.methods.state import checked_state, labelled_state
from hypertaxa.methods.tiling import blocks, square_matrix
from hypertaxa.methods.trial import is_built_in, try_distances

__all__ = [
    "METHODS",
    "Method",
    "Parameters",
    "Representation",
    "applicable_methods",
    "distances",
    "embed",
    "find_method",
    "fit",
    "validated",
]


def fit(cohort: Cohort, method: str | Method, *, seed: int = 0, device: str = "auto", **parameters: Any) -> Arrays:
    """Let a method learn from a cohort.

    Parameters
    ----------
    cohort
        The organisms to learn from. No built-in method reads their taxonomy.
    method
        A name that `hypertaxa methods` lists, or a `Method`.
    seed
        On one machine's CPU, the same seed gives the same state.
    device
        Where an auto-encoder trains: "cpu", "cuda", or "auto" for a GPU if one works.
    **parameters
        The method's own, such as `dimensions`.

    Returns
    -------
    dict
        The state, which `distances`, `embed` and `place` take. It holds plain arrays, so `numpy.savez` stores it.
        It is empty for a method that learns nothing.

    Examples
    --------
    >>> from hypertaxa.simulate import simulate
    >>> state = fit(simulate(20), "hypertaxa")
    >>> embed(simulate(5, seed=1), "hypertaxa", state=state).shape[0]
    5
    """
    method = find_method(method)
    settings = validated(method, parameters)
    check_count("seed", seed)
    check_device(device)
    cohort = method.input_from(cohort)
    if method.representation.fit is None:
        return {}
    return labelled_state(method, method.representation.fit(cohort, settings, Training(seed, device)))


def distances(cohort: Cohort, method: str | Method, *, state: Arrays | None = None, **parameters: Any) -> pd.DataFrame:
    """The distance between each two organisms.

    Parameters
    ----------
    cohort, method, **parameters
        As for `fit`, with `seed` and `device`.
    state
        What `fit` gave for this method. Without it, the method learns from this cohort. With it, `parameters` have
        no effect: they are settings of the fit.

    Returns
    -------
    DataFrame
        Square, of float32, labelled by organism.

    Examples
    --------
    >>> cohort = Cohort.from_sets({"a": [["x", "y"], ["y", "z"]], "b": [["x", "y"]]})
    >>> float(distances(cohort, "boh-jaccard").loc["a", "b"])
    0.5
    """
    method = find_method(method)
    cohort = method.input_from(cohort)
    state = state_for(cohort, method, state, **parameters)
    if not is_built_in(method):
        try_distances(method.name, method, state, cohort)
    spans = blocks(len(cohort))
    features = [method.representation.features(state, cohort.take(span)) for span in spans]
    matrix = square_matrix(spans, features, method.distances)
    return pd.DataFrame(matrix, cohort.taxonomy.index, cohort.taxonomy.index, copy=False)


def embed(cohort: Cohort, method: str | Method, *, state: Arrays | None = None, **parameters: Any) -> pd.DataFrame:
    """A vector for each organism.

    Parameters
    ----------
    cohort, method, **parameters
        As for `fit`, with `seed` and `device`. A kernel has no embedding.
    state
        What `fit` gave for this method. With it, new organisms land in the space of those that it learned from,
        and `parameters` have no effect.

    Returns
    -------
    DataFrame
        A row for each organism. The columns are compounds, hyperedges, KOs or numbered dimensions.

    Examples
    --------
    >>> cohort = Cohort.from_sets({"a": [["x", "y"], ["y", "z"]], "b": [["x", "y"]]})
    >>> embed(cohort, "bon-degree").loc["a"].to_dict()
    {'x': 1.0, 'y': 2.0, 'z': 1.0}
    """
    method = find_method(method)
    if not method.has_embedding:
        raise InputError(f"{method.name} is a kernel: it has distances and no embedding. Call distances() instead.")
    cohort = method.input_from(cohort)
    state = state_for(cohort, method, state, **parameters)
    values, columns = method.representation.embedding(method.representation.features(state, cohort), cohort)
    return pd.DataFrame(dense(values), cohort.taxonomy.index, list(columns), copy=False)


def state_for(
    cohort: Cohort, method: Method, state: Arrays | None, *, seed: int = 0, device: str = "auto", **parameters: Any
) -> Arrays:
    """The given state, checked, or else a new one."""
    if state is None:
        return fit(cohort, method, seed=seed, device=device, **parameters)
    validated(method, parameters)
    return checked_state(method, state)


def validated(method: Method, values: Mapping[str, Any]) -> Parameters:
    """The method's parameters, with defaults for those not given."""
    model = method.representation.parameters
    try:
        return model.model_validate(values)
    except ValidationError as error:
        faults = "; ".join(": ".join([*map(str, fault["loc"]), fault["msg"]]) for fault in error.errors())
        raise InputError(f"{method.name}: {faults}. Its parameters: {listed(model.model_fields) or 'none'}.") from None
