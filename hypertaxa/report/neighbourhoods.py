"""Which of an organism's nearest neighbours mean something."""

import numpy as np
from numpy.typing import NDArray

from hypertaxa.report.organisms import marked_rows
from hypertaxa.study.study import Study


def neighbour_distances(study: Study, method: str) -> NDArray[np.float32]:
    """Organisms × ranks."""
    return study.results[method]["neighbours"]["distance"].to_numpy().reshape(len(study.cohort), -1)


def true_neighbour_counts(study: Study, method: str) -> NDArray[np.intp]:
    """How many neighbours each organism has before those that tie at the greatest distance of all.

    Those share nothing with it, and come in the order of their ids, which would pass for a result.
    """
    distances = neighbour_distances(study, method)
    greatest = study.results[method]["pairs"]["distance"].max()
    is_last = (distances == distances[:, -1:]) & (distances >= greatest) & (distances > 0)
    tied = is_last.sum(axis=1)
    return distances.shape[1] - np.where(tied > 1, tied, 0)


def unplaceable_rows(study: Study) -> NDArray[np.intp]:
    """The user's genomes that have too few genes, or share none with the reference, whatever the distances say."""
    marked = marked_rows(study.cohort)
    if "placement_neighbours" not in study.tables:
        return marked[:0]
    has_nearest = study.cohort.taxonomy.index[marked].isin(study.tables["placement_neighbours"]["organism"])
    return marked[~has_nearest]


def adrift_rows(study: Study, method: str) -> NDArray[np.intp]:
    """The organisms whose place among the others means nothing."""
    return np.union1d(np.flatnonzero(true_neighbour_counts(study, method) == 0), unplaceable_rows(study))
