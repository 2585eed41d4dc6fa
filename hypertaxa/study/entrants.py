"""What a study compares: named methods, methods of the user's own, and matrices that the user has made."""

import hashlib
from collections.abc import Iterable, Mapping
from itertools import count
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hypertaxa.cohort import Arrays, Cohort
from hypertaxa.errors import InputError, listed
from hypertaxa.evaluation.labelled import checked_values, sorted_square
from hypertaxa.methods import METHODS, applicable_methods, find_method
from hypertaxa.methods.method import Method
from hypertaxa.methods.registry import NAME, NAME_RULE
from hypertaxa.methods.trial import is_built_in, try_method
from hypertaxa.study.design import BASELINE, Design

Entrant: TypeAlias = str | Method | pd.DataFrame

_UNNAMED = "my-matrix"


class Entrants(NamedTuple):
    methods: dict[str, Method]
    matrices: dict[str, NDArray[np.float32]]  # In the cohort's order.

    @property
    def digests(self) -> dict[str, str]:
        return {name: matrix_digest(matrix) for name, matrix in self.matrices.items()}


def matrix_digest(matrix: NDArray[np.float32]) -> str:
    return hashlib.sha256(matrix.data).hexdigest()


def gather_entrants(cohort: Cohort, chosen: Entrant | Iterable[Entrant] | Mapping[str, Entrant] | None) -> Entrants:
    """None stands for every method that applies. Registered methods come first, in the registry's order."""
    named = _named(applicable_methods(cohort) if chosen is None else chosen)
    if not named:
        raise InputError("There is no method to study. Give one or more, or leave `methods` out for all.")
    _check_names(named)
    order = [*(name for name in METHODS if name in named), *(name for name in named if name not in METHODS)]
    methods = {name: entrant for name in order if isinstance(entrant := named[name], Method)}
    matrices = {name: _aligned(name, named[name], cohort) for name in order if name not in methods}
    for name, method in own_methods(methods).items():
        if method.representation.fit is None:  # The others are tried once they are fitted.
            try_method(name, method, {}, cohort)
    return Entrants(methods, matrices)


def own_methods(methods: Mapping[str, Method]) -> dict[str, Method]:
    """Those whose code is not ours."""
    return {name: method for name, method in methods.items() if not is_built_in(method)}


def try_fitted(design: Design, representative: str, state: Arrays, cohort: Cohort) -> None:
    """Try the user's own methods that rest on this state. Those that learn nothing were tried at the start."""
    for name, method in own_methods(design.methods).items():
        if design.representative[name] == representative:
            try_method(name, method, state, cohort)


def profile_methods(cohort: Cohort) -> list[str]:
    """The best two that apply."""
    return ["hypertaxa-ko", "ko-jaccard"] if cohort.has_kos else ["hypertaxa", "histogram-cosine"]


def _named(chosen: Entrant | Iterable[Entrant] | Mapping[str, Entrant]) -> dict[str, Method | pd.DataFrame]:
    if isinstance(chosen, Mapping):
        return {name: _resolved(entrant) for name, entrant in chosen.items()}
    if isinstance(chosen, str | pd.DataFrame) or not isinstance(chosen, Iterable):
        chosen = [chosen]
    named: dict[str, Method | pd.DataFrame] = {}
    spare_names = (_UNNAMED if number == 1 else f"{_UNNAMED}-{number}" for number in count(1))
    for entrant in map(_resolved, chosen):
        name = entrant.name if isinstance(entrant, Method) else entrant.attrs.get("name") or next(spare_names)
        if named.setdefault(name, entrant) is not entrant:
            raise InputError(f"Two of the methods are called {name}. Give them as a dict, under names that differ.")
    return named


def _resolved(entrant: Entrant) -> Method | pd.DataFrame:
    if not isinstance(entrant, str | Method | pd.DataFrame):
        raise InputError(
            "A method is a name, a Method, or a DataFrame of distances whose index and columns are the organisms. "
            f"This is of the type {type(entrant).__name__}."
        )
    return find_method(entrant) if isinstance(entrant, str) else entrant


def _check_names(named: Mapping[str, Method | pd.DataFrame]) -> None:
    taken = {BASELINE, *METHODS}
    for name, entrant in named.items():
        if METHODS.get(name) is entrant:
            continue
        if not (isinstance(name, str) and NAME.fullmatch(name)):
            raise InputError(f"{name!r} cannot name a method. {NAME_RULE}")
        if name.lower() in taken:  # Some file systems ignore letter case.
            raise InputError(f"There is already a method called {name.lower()}. Give yours another name.")
        taken.add(name.lower())


def _aligned(name: str, distances: pd.DataFrame, cohort: Cohort) -> NDArray[np.float32]:
    """Organisms that the cohort lacks are dropped."""
    try:
        distances = sorted_square(distances)
        if absent := cohort.taxonomy.index.difference(distances.index).tolist():
            raise InputError(f"It lacks {listed(absent, 5)}. Its own labels are {listed(distances.index, 3)}.")
        organisms = list(cohort.organisms)
        values = np.ascontiguousarray(checked_values(distances.loc[organisms, organisms]))
    except InputError as error:
        raise InputError(f"The matrix {name}: {error}") from None
    np.fill_diagonal(values, 0)
    return values
