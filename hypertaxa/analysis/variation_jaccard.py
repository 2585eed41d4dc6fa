"""What each variable explains of plain Jaccard distances: the figures that papers report, and that vegan gives."""

import numpy as np
from numpy.typing import NDArray

from hypertaxa.analysis.analysis import Analysis, NotApplicable, Tables
from hypertaxa.analysis.variables import variables
from hypertaxa.analysis.variation import explained_by
from hypertaxa.cohort import Cohort
from hypertaxa.methods import METHODS

METHOD = "ko-jaccard"
MOST_ORGANISMS = 20_000  # One job computes every distance.


class _Jaccard:
    """A `Matrix` whose blocks are computed as they are read, so the study need not have the method."""

    def __init__(self, cohort: Cohort) -> None:
        self._method = METHODS[METHOD]
        self._features = self._method.representation.features({}, cohort.on_covered_kos())
        self.shape = (len(cohort), len(cohort))

    def __getitem__(self, selection: tuple[slice, slice], /) -> NDArray[np.float32]:
        rows, columns = selection
        return self._method.distances(self._features[rows], self._features[columns])


def _compute(cohort: Cohort, seed: int) -> Tables:
    if not cohort.has_kos:
        raise NotApplicable("The KOs of these organisms are not known.")
    if len(cohort) > MOST_ORGANISMS:
        raise NotApplicable(f"Beyond {MOST_ORGANISMS:,} organisms, run a study with {METHOD} alone for its variation.")
    table, _ = explained_by(variables(cohort), _Jaccard(cohort), seed)
    return {"variation_jaccard": table}


ANALYSIS = Analysis("variation_jaccard", "cohort", ("cohort", "seed"), _compute)
