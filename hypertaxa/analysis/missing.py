"""How complete each genome is, and which KOs its assembly probably lacks."""

import numpy as np
import pandas as pd

from hypertaxa.analysis.analysis import Analysis, NotApplicable, Tables
from hypertaxa.cohort import Arrays, Cohort
from hypertaxa.methods.genes import model
from hypertaxa.methods.genes.inventory import Inventory
from hypertaxa.methods.genes.prediction import as_table

_CALLED = 0.5


def missing(cohort: Cohort, state: Arrays | None) -> Tables:
    """The tables `missing`, `missing_chances` and `completeness`."""
    if not cohort.has_kos:
        raise NotApplicable("Missing genes are predicted only when the KOs of every genome are known.")
    genomes = Inventory.of_kos(cohort)
    state = state or model.fit(genomes)
    chances, completeness = model.gaps(state, genomes)
    table = as_table(chances, cohort.organisms, model.Model(state).names)
    calls = table[table["probability"] >= _CALLED].astype({"organism": str, "ko": str})
    estimated = np.isnan(cohort.completeness)
    return {
        "missing": calls.reset_index(drop=True),
        "missing_chances": table,
        "completeness": pd.DataFrame(
            {
                "organism": cohort.organisms,
                "completeness": np.where(estimated, (100 * completeness).round(1), cohort.completeness),
                "source": np.where(estimated, "estimated", "given"),
            }
        ),
    }


ANALYSIS = Analysis(
    "missing",
    "cohort",
    ("cohort", "state"),
    missing,
    files=("missing",),
    private=("missing_chances",),
    fitted="hypertaxa-ko",
)
