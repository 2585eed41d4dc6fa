"""How much of each KEGG module each organism has."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hypertaxa.arguments import check_cohort
from hypertaxa.cohort import Cohort
from hypertaxa.errors import InputError
from hypertaxa.glossary import HOW_TO_GET
from hypertaxa.kegg.grammar import AllOf, Parsed, Requirement, kos_of, parse_modules

Flags = NDArray[np.bool_]
ByKo = Mapping[str, Flags]  # For each KO, a flag for each organism.

ROWS_PER_BLOCK = 1024


@dataclass(frozen=True, eq=False)
class ModuleSteps:
    """`steps` has the number of steps of each module, and `steps_present` is organisms × modules."""

    modules: tuple[str, ...]
    names: tuple[str, ...]
    categories: tuple[str, ...]
    steps: NDArray[np.int16]
    steps_present: NDArray[np.int16]

    @property
    def shares(self) -> NDArray[np.float32]:
        """The share of its steps that each organism has of each module."""
        return np.divide(self.steps_present, self.steps, dtype=np.float32)


def module_completeness(cohort: Cohort) -> pd.DataFrame:
    """Count the steps of each KEGG module that each organism has.

    Parameters
    ----------
    cohort
        Organisms with KOs. `read` gives it the workspace's modules, which `hypertaxa refresh --map-only` fetches.

    Returns
    -------
    A row for each organism and each module of which it has any KO: `organism`, `module`, `name`, `steps`,
    `steps_present`, `present` and `missing`. `present` lists the module's KOs that the organism has. `missing` lists
    the KOs that would help with a step that it lacks, alternatives included. Both are separated by spaces.

    Examples
    --------
    >>> from hypertaxa.glossary import Glossary
    >>> glossary = Glossary.from_rows(modules=[("M00001", "An example", "", "(K00001,K00002) K00003+K00004")])
    >>> cohort = Cohort.from_kos({"bin.1": ["K00002", "K00003"]}, glossary=glossary)
    >>> module_completeness(cohort).drop(columns="name")
      organism  module  steps  steps_present        present missing
    0    bin.1  M00001      2              1  K00002 K00003  K00004
    """
    check_cohort(cohort)
    if reason := why_no_modules(cohort):
        raise InputError(reason)
    table = completeness_table(cohort)
    return table.astype(dict.fromkeys(table.select_dtypes("category"), object))


def why_no_modules(cohort: Cohort) -> str:
    """A sentence, or "" if the cohort's modules can be counted."""
    if not cohort.has_kos:
        return "Modules are counted from KOs, and the KOs of these organisms are not known."
    if not len(cohort.glossary.modules):
        remedy = "`hypertaxa refresh` makes a snapshot that has them." if cohort.covered_kos else HOW_TO_GET
        return f"No modules are known. {remedy}"
    if not modules_of(cohort):
        return "These organisms are not known on all the KOs of any module. `hypertaxa refresh` fetches those KOs."
    return ""


def modules_of(cohort: Cohort) -> dict[str, Parsed]:
    """The modules that can be judged. Where only some KOs are covered, those that need any other cannot."""
    modules = _parse(tuple(cohort.glossary.modules["definition"].items())) if cohort.has_kos else {}
    covered = set(cohort.covered_kos)
    return {key: module for key, module in modules.items() if not covered or covered.issuperset(kos_of(module.steps))}


def module_steps(cohort: Cohort) -> ModuleSteps:
    """The counts of `module_completeness`, as arrays. There is no module where it would refuse."""
    modules = modules_of(cohort)
    return _count_steps(cohort, modules, holders(cohort, modules))


def completeness_table(cohort: Cohort, also: Flags | bool = False) -> pd.DataFrame:
    """`module_completeness` with its text as categories. The codes of `organism` and `module` are their positions.

    `also` is organisms × modules, and asks for rows even where the organism has no KO of the module.
    """
    modules = modules_of(cohort)
    has = holders(cohort, modules)
    counts = _count_steps(cohort, modules, has)
    present = [{ko: has[ko] for ko in module.kos} for module in modules.values()]
    missing = [lacking(module.steps, has) for module in modules.values()]
    is_listed = np.stack([reduce(np.logical_or, flags.values()) for flags in present], axis=1) | also
    rows, columns = np.nonzero(is_listed)
    names = pd.Categorical(pd.Index(counts.names, dtype=object))
    return pd.DataFrame(
        {
            "organism": pd.Categorical.from_codes(rows, pd.Index(cohort.organisms, dtype=object)),
            "module": pd.Categorical.from_codes(columns, pd.Index(counts.modules, dtype=object)),
            "name": names[columns],
            "steps": counts.steps[columns],
            "steps_present": counts.steps_present[is_listed],
            "present": ko_lists(present, is_listed),
            "missing": ko_lists(missing, is_listed),
        }
    )


def holders(cohort: Cohort, modules: Mapping[str, Parsed]) -> dict[str, Flags]:
    """Which organisms have each KO of these modules."""
    kos = sorted({ko for module in modules.values() for ko in module.kos})
    columns = pd.Index(cohort.kos, dtype=object).get_indexer(kos)
    is_known = columns >= 0
    flags = np.zeros((len(kos), len(cohort)), bool)
    flags[is_known] = cohort.ko_membership[:, columns[is_known]].toarray().T
    return dict(zip(kos, flags, strict=True))


def is_met(requirement: Requirement, has: Mapping[str, NDArray]) -> NDArray:
    """From flags, a flag for each organism. From chances, the lowest of its parts or highest of its alternatives."""
    if isinstance(requirement, str):
        return has[requirement]
    combine = np.minimum if isinstance(requirement, AllOf) else np.maximum
    return reduce(combine, (is_met(part, has) for part in requirement.parts))


def lacking(steps: Sequence[Requirement], has: ByKo) -> dict[str, Flags]:
    """For each KO, who lacks it where it would help: neither its step, nor any part of that around it, is met."""
    lacks: dict[str, Flags] = {}

    def descend(requirement: Requirement, is_wanted: Flags | bool) -> None:
        is_unmet = ~is_met(requirement, has) & is_wanted
        if isinstance(requirement, str):
            lacks[requirement] = lacks[requirement] | is_unmet if requirement in lacks else is_unmet
        else:
            for part in requirement.parts:
                descend(part, is_unmet)

    for step in steps:
        descend(step, True)
    return lacks


def ko_lists(flags: Sequence[ByKo], is_listed: Flags) -> pd.Categorical:
    """For each listed cell of organisms × modules, row by row, that module's flagged KOs, separated by spaces."""
    kos = pa.array([ko for of_module in flags for ko in of_module], pa.string())
    module_of = np.repeat(np.arange(len(flags)), [len(of_module) for of_module in flags])
    by_slot = np.stack([flag for of_module in flags for flag in of_module.values()])
    texts = []
    for start in range(0, len(is_listed), ROWS_PER_BLOCK):
        listed = is_listed[start : start + ROWS_PER_BLOCK]
        rows, slots = np.nonzero(by_slot[:, start : start + ROWS_PER_BLOCK].T & listed[:, module_of])
        lengths = np.bincount(rows * len(flags) + module_of[slots], minlength=listed.size)[listed.ravel()]
        lists = pa.ListArray.from_arrays(np.append(0, lengths.cumsum()).astype(np.int32), kos.take(slots))
        texts.append(pc.binary_join(lists, " "))
    return pa.chunked_array(texts, pa.string()).dictionary_encode().to_pandas().array


def _count_steps(cohort: Cohort, modules: Mapping[str, Parsed], has: ByKo) -> ModuleSteps:
    present = np.zeros((len(modules), len(cohort)), np.int16)
    for counts, module in zip(present, modules.values(), strict=True):
        for step in module.steps:
            counts += is_met(step, has)
    described = cohort.glossary.modules.loc[list(modules)]
    return ModuleSteps(
        modules=tuple(modules),
        names=tuple(described["name"]),
        categories=tuple(described["category"]),
        steps=np.array([len(module.steps) for module in modules.values()], np.int16),
        steps_present=np.ascontiguousarray(present.T),
    )


@lru_cache(maxsize=1)  # Several analyses of one study ask for the same modules.
def _parse(definitions: tuple[tuple[str, str], ...]) -> dict[str, Parsed]:
    return parse_modules(dict(definitions))
