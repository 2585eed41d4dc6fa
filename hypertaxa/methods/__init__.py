"""The registry of methods, and the library's calls that run one in this process."""

import difflib
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from pydantic import ValidationError

from hypertaxa.cohort import Arrays, Cohort
from hypertaxa.errors import InputError, listed
from hypertaxa.methods import autoencoders, bags, genes, hyperedges, weighted_overlap
from hypertaxa.methods.graph2vec import method as graph2vec
from hypertaxa.methods.method import Method, Parameters, Training, dense
from hypertaxa.methods.tiling import blocks, square_matrix

_BUILT_IN = (bags, hyperedges, graph2vec, autoencoders, weighted_overlap, genes)
METHODS: dict[str, Method] = {method.name: method for module in _BUILT_IN for method in module.METHODS}


def find_method(method: str | Method) -> Method:
    if isinstance(method, Method):
        return method
    name = method.strip().lower()
    if name not in METHODS:
        hint = "".join(f" Did you mean {near}?" for near in difflib.get_close_matches(name, METHODS, 1))
        raise InputError(f"There is no method {method!r}.{hint} The methods are {', '.join(METHODS)}.")
    return METHODS[name]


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
    if empty := [cohort.organisms[row] for row in np.flatnonzero(cohort.hyperedge_counts == 0)]:
        raise InputError(f"These organisms have no hyperedge, and so no distance to any other: {listed(empty)}.")
    return learn(cohort, settings, Training(seed, device)) if learn else {}


def distances(cohort: Cohort, method: str | Method, *, state: Arrays | None = None, **parameters: Any) -> pd.DataFrame:
    """The square matrix of distances, labelled by organism. Keywords are those of `fit`, or its `state`."""
    method = find_method(method)
    state = fit(cohort, method, **parameters) if state is None else state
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
    values, columns = method.representation.embedding(method.representation.features(state, cohort), cohort)
    return pd.DataFrame(dense(values), cohort.taxonomy.index, list(columns), copy=False)
