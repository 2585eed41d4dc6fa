"""How complete each genome is, and which KOs its assembly probably lacks."""

import numpy as np
import pandas as pd

from hypertaxa.analysis.analysis import Analysis, NotApplicable, Tables
from hypertaxa.cohort import Arrays, Cohort
from hypertaxa.methods.genes.inventory import Inventory, with_kegg_complete
from hypertaxa.methods.genes.model import Model, fit
from hypertaxa.methods.genes.prediction import as_calls, as_table

_CALLED = 0.5


def missing(cohort: Cohort, state: Arrays | None) -> Tables:
    """`missing` holds the calls, `missing_chances` the fainter gaps too, and `completeness` each genome's, in percent.

    `state` is that of `hypertaxa-ko`, if the study has fitted it.
    """
    if not cohort.has_kos:
        raise NotApplicable("Missing genes are predicted only when the KOs of every genome are known.")
    genomes = Inventory.of_kos(with_kegg_complete(cohort))
    if not genomes.sizes.any():
        raise NotApplicable("Missing genes are not predicted: no genome has a KO on which all can be compared.")
    model = Model(state or fit(Inventory.of_covered_kos(cohort)))
    chances, completeness = model.gaps(genomes)
    table = as_table(chances, cohort.organisms, model.names)
    estimated = np.isnan(cohort.completeness)
    return {
        "missing": as_calls(table[table["probability"] >= _CALLED]),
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
