"""Is it real? How much of the variation each variable explains, and what the groups follow."""

import numpy as np
import pandas as pd

from hypertaxa.analysis.analysis import Analysis, NotApplicable, Tables
from hypertaxa.analysis.drivers import drivers
from hypertaxa.analysis.permanova import PERMUTATIONS, Term, permanova
from hypertaxa.analysis.phylogeny_signal import phylogeny_signal
from hypertaxa.analysis.variables import MIN_ORGANISMS, Variable, may_be_drafts, variables
from hypertaxa.cohort import Cohort
from hypertaxa.evaluation.matrix import Matrix

_TYPES = {
    **dict.fromkeys(["variable", "kind"], object),
    **dict.fromkeys(["organisms", "df"], int),
    **dict.fromkeys(["r2", "r2_adjusted", "p", "r2_after", "r2_after_adjusted", "p_after"], float),
    "permutations": int,
}


def _estimated_completeness(cohort: Cohort, missing: Tables | None) -> list[Variable]:
    """It stands in if most genomes are drafts with none given. Nothing is adjusted for it: it comes from the genes."""
    if not missing or np.mean(may_be_drafts(cohort) & np.isnan(cohort.completeness)) <= 0.5:
        return []
    values = missing["completeness"]["completeness"].to_numpy(float)
    return [Variable("estimated completeness", "completeness", values, True)]


def explained_by(candidates: list[Variable], matrix: Matrix, seed: int) -> tuple[pd.DataFrame, dict[Variable, str]]:
    """The table of the variables that could be tested, best first, and for each variable why not, if so."""
    if matrix.shape[0] < MIN_ORGANISMS:
        raise NotApplicable(f"It takes {MIN_ORGANISMS} organisms to explain their variation.")
    faults = {variable: variable.fault(variable.known) for variable in candidates}
    usable = [variable for variable, fault in faults.items() if not fault]
    completeness = next((variable for variable in usable if variable.name == "completeness"), None)
    terms = [Term(variable) for variable in usable]
    if completeness:
        others = [variable for variable in usable if variable is not completeness]
        terms += [Term(variable, completeness) for variable in others if not variable.fault(completeness.known)]

    rows: dict[Variable, dict[str, object]] = {}
    for term, found in zip(terms, permanova(matrix, terms, seed), strict=True):
        variable = term.variable
        if term.covariate is None and np.isnan(found.r2):
            faults[variable] = "is known only for organisms that are all alike"
        elif term.covariate is None:
            rows[variable] = {"variable": variable.name, "kind": variable.kind, **found._asdict()}
        elif variable in rows:
            rows[variable] |= {"r2_after": found.r2, "r2_after_adjusted": found.r2_adjusted, "p_after": found.p}
    table = pd.DataFrame(rows.values(), columns=list(_TYPES)).assign(permutations=PERMUTATIONS).astype(_TYPES)
    return table.sort_values("r2_adjusted", ascending=False, kind="stable", ignore_index=True), faults


def _compute(cohort: Cohort, matrix: Matrix, seed: int, groups: Tables | None, missing: Tables | None) -> Tables:
    table, faults = explained_by(variables(cohort) + _estimated_completeness(cohort, missing), matrix, seed)
    usable = [variable for variable, fault in faults.items() if not fault]
    skipped = [(variable.name, fault) for variable, fault in faults.items() if fault]
    return {
        "variation": table,
        "variation_skipped": pd.DataFrame(skipped, columns=["variable", "reason"], dtype=object),
        "group_drivers": drivers(cohort, usable, groups["groups"]["group"].to_numpy() if groups else None),
        **phylogeny_signal(cohort, matrix, seed),
    }


ANALYSIS = Analysis("variation", "lead", ("cohort", "matrix", "seed", "groups", "missing"), _compute, version=2)
