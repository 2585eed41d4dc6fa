"""`predict_missing`: the KOs that a genome probably has, and its assembly lacks."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from hypertaxa.arguments import check_cohort
from hypertaxa.cohort import Cohort
from hypertaxa.errors import InputError
from hypertaxa.methods.genes.inventory import Inventory, with_kegg_complete
from hypertaxa.methods.genes.model import Model, fit
from hypertaxa.readers.rules import check_comparable, describe_rule


def predict_missing(queries: Cohort, reference: Cohort | None = None, min_probability: float = 0.5) -> pd.DataFrame:
    """The KOs that each genome probably has, and its assembly lacks.

    Parameters
    ----------
    queries
        The genomes. Their completeness comes from the metadata's column `completeness`, and is estimated where that
        has no value. KEGG's organisms count as complete.
    reference
        The genomes to learn from, such as `hypertaxa.read("kegg")`; by default, the queries themselves. If they are
        known only on some KOs, as KEGG's are, no other KO is predicted.
    min_probability
        From 0 to 1. A KO that nothing speaks for is left out even at 0.

    Returns
    -------
    DataFrame
        `organism`, `ko` and `probability`, with each organism's likeliest first. Unless both cohorts have KOs, `ko`
        names a hyperedge by its compounds. These are predictions: none of them was observed.

    Examples
    --------
    >>> kos = [f"K{number:05}" for number in range(1, 41)]
    >>> cohort = Cohort.from_kos({"whole": kos, "strain": [*kos, "K00099"], "bin": kos[:30]})
    >>> calls = predict_missing(cohort)
    >>> set(calls["organism"]), sorted(calls["ko"]) == kos[30:]
    ({'bin'}, True)
    """
    reference = queries if reference is None else reference
    check_cohort(queries, "queries")
    check_cohort(reference, "reference")
    if not 0 <= min_probability <= 1:
        raise InputError(f"min_probability must be from 0 to 1, and is {min_probability}.")
    asked, known = _inventories(with_kegg_complete(queries), with_kegg_complete(reference))
    if not known.sizes.any():
        raise InputError("The reference has no KO or hyperedge to learn from. Give one with the queries' kind of data.")
    model = Model(fit(known))
    if len(queries) and set(model.names).isdisjoint(asked.names):
        raise InputError("The queries share no KO or hyperedge with the reference. Annotate and read both in one way.")
    chances, _ = model.gaps(asked, min_probability)
    return as_calls(as_table(chances, queries.organisms, model.names))


def _inventories(queries: Cohort, reference: Cohort) -> tuple[Inventory, Inventory]:
    """Both cohorts on KOs, or on hyperedges if only those are known of all."""
    if queries.has_hyperedges and reference.has_hyperedges and not (queries.has_kos and reference.has_kos):
        check_comparable(map(describe_rule, (queries, reference)))
        return Inventory.of_hyperedges(queries), Inventory.of_hyperedges(reference)
    limits = [set(cohort.covered_kos) for cohort in (queries, reference) if cohort.covered_kos]
    covered = tuple(sorted(set.intersection(*limits))) if limits else ()
    asked = Inventory.of_kos(replace(queries, covered_kos=covered))
    known = Inventory.of_covered_kos(replace(reference, covered_kos=covered))
    return asked, known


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


def as_calls(table: pd.DataFrame) -> pd.DataFrame:
    """Such a table for users: in plain text, with each organism's likeliest first."""
    ordered = table.sort_values(["organism", "probability"], ascending=[True, False], ignore_index=True)
    return ordered.astype({"organism": str, "ko": str})
