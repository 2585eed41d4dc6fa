"""From the results of the methods and the analyses to a `Study`."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from hypertaxa.analysis.analysis import Tables
from hypertaxa.analysis.registry import LEFT_OUT, Supply, analyses
from hypertaxa.study.design import BASELINE, Design
from hypertaxa.study.study import Study

Cost = dict[str, float]  # seconds, and peak_memory_mb
Costs = Mapping[str, Mapping[str, Cost]]  # By method, and then by stage.


def assemble(design: Design, supply: Supply, costs: Costs, provenance: Mapping[str, Any]) -> Study:
    """`supply` has every result that the design asks for."""
    results = {name: _own_tables(name, supply, costs) for name in design.names}
    overall: Tables = {}
    left_out = {}
    for analysis in analyses().values():
        for subject in design.subjects(analysis):
            tables = supply.analysis(analysis.name, subject)
            if LEFT_OUT in tables:
                left_out[analysis.name] = tables[LEFT_OUT]["reason"][0]
            elif subject is None or analysis.scope == "lead":
                overall |= tables
            else:
                for name in design.twins(subject):
                    if analysis.scope == "method" or name in design.featured:
                        results[name] |= tables
    return Study(
        cohort=supply.cohort(),
        results=results,
        baseline=supply.evaluation(BASELINE),
        provenance=provenance,
        overall=overall,
        left_out=left_out,
        families=design.families,
        summaries=design.summaries,
        featured=list(design.featured),
        lead=design.lead,
        purpose=design.purpose,
        matrices={name: supply.matrix(name) for name in design.names},
    )


def _own_tables(name: str, supply: Supply, costs: Costs) -> Tables:
    rows = [{"stage": stage, **cost} for stage, cost in costs.get(name, {}).items()]
    cost = pd.DataFrame(rows, columns=["stage", "seconds", "peak_memory_mb"])
    tables = supply.evaluation(name) | {"cost": cost.astype({"seconds": float, "peak_memory_mb": float})}
    curve = (supply.state(name) or {}).get("curve")
    if curve is not None:
        tables["training"] = pd.DataFrame(curve, columns=["step", "loss", "f1"]).astype({"step": int})
    return tables
