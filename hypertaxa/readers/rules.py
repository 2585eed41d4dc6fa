"""Telling how hyperedges were built, because inputs that were built differently would cluster by source."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Sequence
from typing import TYPE_CHECKING

from hypertaxa.errors import InputError, listed
from hypertaxa.kegg.reference_map import MAP_RULE

if TYPE_CHECKING:
    from hypertaxa.cohort import Cohort, Hyperedge

_DATABASES = {
    "KEGG ids": re.compile(r"(cpd:C|gl:G|dr:D)\d{5}$"),
    "bare KEGG ids, such as C00022": re.compile(r"[CG]\d{5}"),
    "ModelSEED ids": re.compile(r"cpd\d{5}"),
    "MetaNetX ids": re.compile(r"MNXM\d"),
}
BIGG = "BiGG ids"
# BiGG's ids have no pattern, but no model does without these.
_BIGG_HUB = re.compile(r"(atp|adp|h2o|h|nad|nadh|pi|pyr|coa|co2)_[a-z]\w?$")

_ENOUGH_COMPOUNDS = 50
_LEAST_OVERLAP = 0.1


def database_of(compounds: Collection[str]) -> str:
    for name, pattern in _DATABASES.items():
        if 2 * sum(pattern.match(compound) is not None for compound in compounds) > len(compounds):
            return name
    return BIGG if any(map(_BIGG_HUB.match, compounds)) else "ids of no known database"


def rule_of(hyperedges: Sequence[Hyperedge], *, equations: bool = False) -> str:
    """The map draws main compounds only, so its hyperedges are mostly pairs. Equations add the cofactors."""
    database = database_of(compounds_of(hyperedges))
    if database == "KEGG ids" and not equations and 2 * sum(len(edge) <= 3 for edge in hyperedges) >= len(hyperedges):
        return MAP_RULE
    return f"reactions in {database}"


def describe_rule(cohort: Cohort) -> tuple[str, str, Sequence[Hyperedge]]:
    """A cohort as `check_comparable` takes it."""
    return cohort.origin.source, cohort.origin.rule or rule_of(cohort.hyperedges), cohort.hyperedges


def compounds_of(hyperedges: Iterable[Hyperedge]) -> set[str]:
    return {compound for hyperedge in hyperedges for compound in hyperedge}


def check_comparable(parts: Iterable[tuple[str, str, Sequence[Hyperedge]]]) -> str:
    """Refuse a mix of (source, rule, hyperedges), and return the one rule."""
    sources: dict[str, list[str]] = {}
    vocabularies = []
    for source, rule, hyperedges in parts:
        sources.setdefault(rule, []).append(source)
        if rule != MAP_RULE and len(compounds := compounds_of(hyperedges)) >= _ENOUGH_COMPOUNDS:
            vocabularies.append((source, compounds))
    if len(sources) > 1:
        kinds = "; ".join(f"{rule} ({listed(names, 3)})" for rule, names in sources.items())
        raise InputError(
            f"These inputs were built by different rules: {kinds}. They would cluster by their source and not by "
            "their metabolism. Study each kind alone, or annotate all genomes with one tool."
        )
    for source, compounds in vocabularies[1:]:
        first, reference = vocabularies[0]
        if len(compounds & reference) < _LEAST_OVERLAP * min(len(compounds), len(reference)):
            raise InputError(
                f"{first} and {source} share almost no compound (such as {min(reference - compounds)} and "
                f"{min(compounds - reference)}), so their ids or compartments follow different rules. They would "
                "cluster by their source. Study each kind alone, or translate the ids."
            )
    return next(iter(sources), "")
