"""Hubs: compounds in so many hyperedges that a convolution would average their vectors away.

They are the cofactors of a genome-scale model. A convolution passes a hub's own vector on, in place of that mean.
"""

import numpy as np
from numpy.typing import NDArray

from hypertaxa.cohort import Cohort


def find_hubs(cohort: Cohort, hub_degree: int) -> NDArray[np.bool_]:
    """For each compound, whether some organism has it in more than `hub_degree` hyperedges. At 0 there is no hub."""
    is_hub = np.zeros(len(cohort.compounds), bool)
    if hub_degree:
        candidates = np.flatnonzero(np.bincount(cohort.incidence.indices) > hub_degree)
        degrees = cohort.membership @ cohort.incidence[:, candidates].astype(np.int32)
        is_hub[candidates[degrees.indices[degrees.data > hub_degree]]] = True
    return is_hub
