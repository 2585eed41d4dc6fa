"""The registry of methods, and the library's calls that run one in this process."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from pydantic import ValidationError

from hypertaxa.cohort import Arrays, Cohort
from hypertaxa.errors import InputError, listed
from hypertaxa.methods.method import Method, Parameters, Representation, Training, dense
from hypertaxa.methods.registry import METHODS, applicable_methods, find_method
from hypertaxa.methods.tiling import blocks, square_matrix

__all__ = [
    "METHODS",
    "Method",
    "Representation",
    "applicable_methods",
    "distances",
    "embed",
    "find_method",
    "fit",
    "validated",
]


def validated(method: Method, values: Mapping[str, Any]) -> Parameters:
    """The method's parameters, with defaults for those not given."""
    model = method.representation.parameters
    try:
        return model.model_validate(values)
    except ValidationError as error:
        faults = "; ".join(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
        raise InputError(f"{method.name}: {faults}. Its parameters: {listed(model.model_fields) or 'none'}.") from None


def fit(cohort: Cohort, method: str | Method, *, seed: int = 0, device: str = "auto", **parameters: Any) -> Arrays:
    """A method's state: plain arrays, and none for a method that learns nothing."""
    method = find_method(method)
    settings, learn = validated(method, parameters), method.representation.fit
    cohort = method.input_from(cohort)
    return learn(cohort, settings, Training(seed, device)) if learn else {}


def distances(cohort: Cohort, method: str | Method, *, state: Arrays | None = None, **parameters: Any) -> pd.DataFrame:
    """The square matrix of distances, labelled by organism. Keywords are those of `fit`, or its `state`."""
    method = find_method(method)
    state = fit(cohort, method, **parameters) if state is None else state
    cohort = method.input_from(cohort)
    spans = blocks(len(cohort))
    features = [method.representation.features(state, cohort.take(span)) for span in spans]
    matrix = square_matrix(spans, features, method.distances)
    return pd.DataFrame(matrix, cohort.taxonomy.index, cohort.taxonomy.index, copy=False)


def embed(cohort: Cohort, method: str | Method, *, state: Arrays | None = None, **parameters: Any) -> pd.DataFrame:
    """A row of features per organism. With the `state` of an earlier `fit`, it embeds new organisms."""
    method = find_method(method)
    if not method.has_embedding:
        raise InputError(f"{method.name} is a kernel: it has distances and no embedding. Call distances() instead.")
    state = fit(cohort, method, **parameters) if state is None else state
    cohort = method.input_from(cohort)
    values, columns = method.representation.embedding(method.representation.features(state, cohort), cohort)
    return pd.DataFrame(dense(values), cohort.taxonomy.index, list(columns), copy=False)
