"""`predict_missing`: the KOs that a genome probably has, and its assembly lacks."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from hypertaxa.cohort import Cohort
from hypertaxa.methods.genes import model
from hypertaxa.methods.genes.inventory import Inventory


def predict_missing(queries: Cohort, reference: Cohort | None = None, min_probability: float = 0.5) -> pd.DataFrame:
    """The KOs that each genome probably has, and its assembly lacks: `organism ko probability`."""
    reference = queries if reference is None else reference
    inventory = Inventory.of_kos if queries.has_kos and reference.has_kos else Inventory.of_hyperedges
    state = model.fit(inventory(reference))
    chances, _ = model.gaps(state, inventory(queries), min_probability)
    return as_table(chances, queries.organisms, model.Model(state).names).astype({"organism": str, "ko": str})


def as_table(chances: csr_array, organisms: Sequence[str], names: Sequence[str]) -> pd.DataFrame:
    """A row for each stored probability. Names are categories, since there may be millions of rows."""
    rows = np.repeat(np.arange(len(organisms), dtype=np.int32), np.diff(chances.indptr))
    return pd.DataFrame(
        {
            "organism": pd.Categorical.from_codes(rows, pd.Index(organisms)),
            "ko": pd.Categorical.from_codes(chances.indices, pd.Index(names)),
            "probability": chances.data,
        }
    )
