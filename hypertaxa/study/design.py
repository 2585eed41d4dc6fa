"""What a study computes. The library's study and the pipeline make the same choices, here."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import pandas as pd

from hypertaxa.analysis.analysis import Analysis
from hypertaxa.analysis.traits import group_labels
from hypertaxa.arguments import check_count, check_device
from hypertaxa.cohort import Cohort
from hypertaxa.errors import InputError
from hypertaxa.evaluation.levels import min_class_sizes
from hypertaxa.methods import METHODS, validated
from hypertaxa.methods.method import Method, Parameters
from hypertaxa.methods.registry import BUILT_IN

BASELINE = "size-only"
YOURS = "yours"  # The family of all that is not built in.

DEFAULT_RESAMPLES = 10
# By default, every method is resampled up to the first size, and the best of each family up to the second.
MOST_ORGANISMS_ALL_RESAMPLED = 2_000
MOST_ORGANISMS_RESAMPLED = 20_000

_MOST_RESAMPLES = 1000
_LARGEST_SEED = 2**31 - 1
_RECOMMENDED = ("hypertaxa-ko", "hypertaxa")

Purpose = Literal["study", "profile"]


@dataclass(frozen=True, kw_only=True)
class Design:
    """It holds names and settings, and no data, so that it can travel with every job.

    Three fields are settled as the study goes: `resampled` once a family is scored, and `featured` and `lead` once
    all scores are in.
    """

    names: tuple[str, ...]  # Of the methods, and of the user's own matrices.
    parameters: Mapping[str, Parameters]
    unregistered: Mapping[str, Method] = field(default_factory=dict)
    given: Mapping[str, str] = field(default_factory=dict)  # The digest of each of the user's own matrices.
    seed: int
    device: str
    min_class_size: Mapping[str, int]
    resamples: int
    resampled: frozenset[str]
    by: str | None
    group_count: int | None
    purpose: Purpose
    featured: tuple[str, ...] = ()
    lead: str = ""

    @property
    def methods(self) -> dict[str, Method]:
        """Those whose distances are to be computed."""
        return {name: self.unregistered.get(name) or METHODS[name] for name in self.names if name not in self.given}

    @property
    def families(self) -> dict[str, str]:
        return {name: BUILT_IN[name].family if name in BUILT_IN else YOURS for name in self.names}

    @property
    def summaries(self) -> dict[str, str]:
        return dict.fromkeys(self.given, "Distances that you gave") | {
            name: method.summary for name, method in self.methods.items()
        }

    @cached_property
    def representative(self) -> dict[str, str]:
        """For each method, the first that has the same state and features. Only that one's are computed."""
        identities = {
            name: (method.representation.identity, method.representation.version, self.parameters[name].model_dump())
            for name, method in self.methods.items()
        }
        return _first_of_equals(identities)

    @cached_property
    def first_twin(self) -> dict[str, str]:
        """For each name, the first that has the same matrix. Only that one is computed, scored and analysed."""
        identities: dict[str, Any] = {name: name for name in self.names}
        identities |= {name: (self.representative[name], method.identity) for name, method in self.methods.items()}
        return _first_of_equals(identities)

    @property
    def representations(self) -> list[str]:
        """One method for each distinct representation."""
        return list(dict.fromkeys(self.representative.values()))

    @property
    def matrices(self) -> list[str]:
        """One name for each distinct matrix."""
        return self.distinct(self.names)

    def distinct(self, names: Collection[str]) -> list[str]:
        return list(dict.fromkeys(self.first_twin[name] for name in self.names if name in names))

    def twins(self, name: str) -> list[str]:
        """The names that have the same matrix as this one, itself included."""
        return [other for other in self.names if self.first_twin[other] == self.first_twin[name]]

    def resample_count(self, name: str) -> int:
        return self.resamples if self.first_twin.get(name, name) in self.resampled else 0

    @property
    def most_resampled(self) -> int:
        """How many matrices may come to be resampled."""
        families = set(self.families.values()) - {YOURS}
        return min(len(self.resampled) + len(families), len(self.matrices) + 1)

    def with_best_resampled(self, scores: Mapping[str, pd.DataFrame]) -> Design:
        """Also resample the best of each family whose members all have `scores`, by their first twins' names."""
        from hypertaxa.analysis.ranking import family_leaders

        unfinished = {family for name, family in self.families.items() if self.first_twin[name] not in scores}
        scored = {name: scores[self.first_twin[name]] for name in self.names if self.families[name] not in unfinished}
        leaders = self.distinct(family_leaders(scored, self.families)) if scored else []
        return replace(self, resampled=self.resampled.union(leaders))

    def with_featured(self, scores: Mapping[str, pd.DataFrame]) -> Design:
        """Choose the methods that are shown in detail, and the one that groups the organisms."""
        from hypertaxa.analysis.ranking import family_leaders, featured_methods

        scored = {name: scores[self.first_twin[name]] for name in self.names}
        featured = featured_methods(scored, self.families)
        [best] = family_leaders(scored, dict.fromkeys(self.names, "all"))
        lead = next((name for name in _RECOMMENDED if name in self.names), best)
        return replace(self, featured=tuple(dict.fromkeys([*featured, lead])), lead=lead)

    def subjects(self, analysis: Analysis) -> list[str | None]:
        """The matrices that an analysis is run on. None stands for the cohort."""
        if analysis.scope == "cohort":
            return [None]
        names = {"method": self.names, "featured": self.featured, "lead": [self.lead]}[analysis.scope]
        return [*self.distinct(names)]


def design_study(
    cohort: Cohort,
    methods: Mapping[str, Method],
    *,
    given: Mapping[str, str],
    parameters: Mapping[str, Mapping[str, Any]],
    seed: int = 0,
    device: str = "auto",
    min_class_size: Mapping[str, int] | None = None,
    resamples: int | None = None,
    by: str | None = None,
    group_count: int | None = None,
    purpose: Purpose = "study",
) -> Design:
    """Check the settings against the cohort, before any work, and fill in the defaults."""
    if len(cohort) < 2:
        message = (
            f"The input holds one organism, {cohort.organisms[0]}, and a study compares two or more. "
            "Add others, or use `hypertaxa place` to find its neighbours."
        )
        raise InputError("\n".join([message, *cohort.origin.notes]))  # A note may say that a file pools several.
    for method in methods.values():
        method.input_from(cohort)
    if by is not None:
        group_labels(cohort, by)  # It refuses a column that forms no groups.
    if group_count is not None and not 2 <= group_count <= len(cohort):
        raise InputError(f"{len(cohort):,} organisms can form from 2 to {len(cohort):,} groups, not {group_count}.")
    check_count("seed", seed, _LARGEST_SEED)
    check_count("resamples", resamples or 0, _MOST_RESAMPLES)
    check_device(device)

    names = (*methods, *given)
    design = Design(
        names=names,
        parameters={name: validated(method, parameters.get(name, {})) for name, method in methods.items()},
        unregistered={name: method for name, method in methods.items() if METHODS.get(name) is not method},
        given=dict(given),
        seed=int(seed),
        device=device,
        min_class_size=min_class_sizes(cohort.taxonomy, min_class_size),
        resamples=DEFAULT_RESAMPLES if resamples is None else int(resamples),
        resampled=frozenset([*names, BASELINE]),
        by=by,
        group_count=group_count,
        purpose=purpose,
    )
    if resamples is not None or len(cohort) <= MOST_ORGANISMS_ALL_RESAMPLED:
        return design
    if len(cohort) > MOST_ORGANISMS_RESAMPLED:
        return replace(design, resamples=0)
    yours = [name for name in names if design.families[name] == YOURS]
    return replace(design, resampled=frozenset([*design.distinct(yours), BASELINE]))


def _first_of_equals(identities: Mapping[str, Any]) -> dict[str, str]:
    return {
        name: next(first for first, other in identities.items() if other == identity)
        for name, identity in identities.items()
    }
