"""Every analysis, and how each is given what it needs."""

import pkgutil
from collections.abc import Iterable, Mapping
from functools import cache
from graphlib import TopologicalSorter
from importlib import import_module
from typing import Any, Protocol

import pandas as pd

from hypertaxa import analysis as package
from hypertaxa.analysis.analysis import Analysis, NotApplicable, Tables

LEFT_OUT = "left_out"  # The only table of an analysis that did not apply: the reason.

_SETTINGS = ("seed", "by", "group_count")
_OF_A_METHOD = ("matrix", "evaluation")
# An analysis can need another only if that one is made for every matrix that it is made for itself.
_SCOPES_AT_HAND = {
    "cohort": {"cohort"},
    "method": {"cohort", "method"},
    "featured": {"cohort", "method", "featured"},
    "lead": {"cohort", "method", "featured", "lead"},
}


class Supply(Protocol):
    """Where needs are met from: memory, a study's folder, or, to name a result, the keys of what it needs."""

    def cohort(self) -> Any: ...

    def matrix(self, method: str) -> Any: ...

    def evaluation(self, method: str) -> Any: ...

    def state(self, method: str) -> Any: ...

    def setting(self, name: str) -> Any: ...

    def analysis(self, name: str, method: str | None) -> Any: ...


@cache
def analyses() -> Mapping[str, Analysis]:
    """The `ANALYSIS` of each module of this package, by name. Each comes after those that it needs."""
    modules = [import_module(f"{package.__name__}.{module.name}") for module in pkgutil.iter_modules(package.__path__)]
    return in_order(module.ANALYSIS for module in modules if hasattr(module, "ANALYSIS"))


def in_order(declared: Iterable[Analysis]) -> dict[str, Analysis]:
    """Raises ValueError for declarations that no study could carry out."""
    found: dict[str, Analysis] = {}
    for analysis in declared:
        if found.setdefault(analysis.name, analysis) is not analysis:
            raise ValueError(f"Two analyses are called {analysis.name}.")
    needs = {name: [need for need in analysis.needs if need in found] for name, analysis in found.items()}
    for name, analysis in found.items():
        for need in needs[name]:
            if found[need].scope not in _SCOPES_AT_HAND[analysis.scope]:
                raise ValueError(
                    f"{name}, of scope {analysis.scope}, cannot need {need}, of scope {found[need].scope}."
                )
    return {name: found[name] for name in TopologicalSorter(needs).static_order()}


def prerequisites(analysis: Analysis) -> list[str]:
    """The other analyses that it needs."""
    return [need for need in analysis.needs if need in analyses()]


def arguments(analysis: Analysis, method: str | None, supply: Supply) -> dict[str, Any]:
    """What `supply` has for each need. `method` is None for an analysis of the cohort."""
    return {need: _meet(need, analysis, method, supply) for need in analysis.needs}


def carry_out(analysis: Analysis, method: str | None, supply: Supply) -> Tables:
    given = arguments(analysis, method, supply)
    for name in prerequisites(analysis):
        if LEFT_OUT in given[name]:
            given[name] = {}
    try:
        return analysis.compute(**given)
    except NotApplicable as reason:
        return {LEFT_OUT: pd.DataFrame({"reason": [str(reason)]})}


def _meet(need: str, analysis: Analysis, method: str | None, supply: Supply) -> Any:
    if need == "cohort":
        return supply.cohort()
    if need in _SETTINGS:
        return supply.setting(need)
    if need == "state" and analysis.fitted:
        return supply.state(analysis.fitted)
    if need in _OF_A_METHOD and method:
        return getattr(supply, need)(method)
    if need in analyses():
        return supply.analysis(need, None if analyses()[need].scope == "cohort" else method)
    raise ValueError(f"The analysis {analysis.name}, of scope {analysis.scope}, cannot need {need!r}.")
