"""Predicting a genome's lineage, or saying why not. `place` and the study's report both do it here."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hypertaxa.cohort import Cohort
from hypertaxa.methods.kernels.sets import cosine
from hypertaxa.methods.tiling import blocks
from hypertaxa.neighbours import Neighbours, nearest
from hypertaxa.placement.support import Calibration, class_codes

LEAST_SUPPORT = 0.8

TOO_FEW_GENES = "too few genes"
NOTHING_NEAR = "nothing near"
TOO_CLOSE = "two classes too close"

_LEAST_RELATIVE_SIZE = 0.25  # A little below the least complete trial: support knows nothing of smaller scraps.


@dataclass(frozen=True)
class Genes:
    """Of queries and a reference, on the same columns."""

    queries: csr_array
    reference: csr_array

    @classmethod
    def of(cls, queries: Cohort, reference: Cohort) -> "Genes":
        """The KOs of two aligned cohorts if both have them, and otherwise their hyperedges."""
        queries = queries.on_covered_kos()
        reference = reference.on_covered_kos()
        if not (queries.has_kos and reference.has_kos):
            return cls(queries.membership, reference.membership)
        if not reference.covered_kos:
            return cls(queries.ko_membership, reference.ko_membership)
        # If no organism of a snapshot has a KO, that is a gap in its annotation, and no sign of a new class.
        held = np.flatnonzero(np.bincount(reference.ko_membership.indices))
        return cls(queries.ko_membership[:, held], reference.ko_membership[:, held])

    def faults(self) -> NDArray[np.object_]:
        """For each query, why its nearest neighbour means nothing, or None."""
        spans = blocks(self.queries.shape[0])
        closest = Neighbours.stacked(nearest(cosine(self.queries[span], self.reference), 1) for span in spans)
        relative_size = np.diff(self.queries.indptr) / np.diff(self.reference.indptr)[closest.positions[:, 0]]
        faults = np.full(len(relative_size), None, object)
        faults[closest.distances[:, 0] >= 1] = NOTHING_NEAR
        faults[relative_size < _LEAST_RELATIVE_SIZE] = TOO_FEW_GENES
        return faults


def calibrate(genes: Genes, taxonomy: pd.DataFrame, seed: int) -> Calibration | None:
    """None if no organism of the reference has a class."""
    classes = class_codes(taxonomy)
    return Calibration(genes.reference, classes, seed) if (classes >= 0).any() else None


def predict_lineages(
    genes: Genes,
    taxonomy: pd.DataFrame,
    calibration: Calibration | None,
    proposed: NDArray[np.intp],
    min_support: float,
) -> dict[str, pd.DataFrame]:
    """For each level of the reference's `taxonomy`, a row a query: `predicted`, `support` and `reason`.

    Exactly one of `predicted` and `reason` is None. There is no level without a calibration.
    """
    if calibration is None:
        return {}
    support = calibration.support(genes.queries, proposed)
    faults = genes.faults()
    is_faulty = pd.notna(faults)
    lineages = {}
    for index, level in enumerate(taxonomy):
        chance = np.where(is_faulty, 0, support.chance[index].round(3))
        is_called = (chance >= min_support) & (chance > 0)
        reasons = np.where(is_faulty, faults, np.where(support.is_contested[index], TOO_CLOSE, NOTHING_NEAR))
        predicted = taxonomy[level].to_numpy()[proposed[index]]
        lineages[str(level)] = pd.DataFrame(
            {
                "predicted": text_or_none(np.where(is_called, predicted, np.array(None))),
                "support": chance,
                "reason": text_or_none(np.where(is_called, np.array(None), reasons)),
            }
        )
    return lineages


def text_or_none(values: NDArray[np.object_]) -> pd.Series:
    """Left to itself, pandas 3 turns None into NaN, but only in a column that also has some text."""
    return pd.Series(values, dtype=object)
