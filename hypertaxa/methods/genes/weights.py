"""What each KO tells of descent, and which KOs come and go together."""

import numpy as np
from scipy.sparse import csr_array

from hypertaxa.cohort import Arrays
from hypertaxa.methods.weighted_overlap import correlate, on_grid, scale_of_unseen, steadiness, tree_changes

_PARTNERS = 16
_FAINT_TIES = 0.1  # Partners whose ties add up to this get half a say.


def learn_weights(landmarks: csr_array) -> Arrays:
    """`scales` are the square roots of the columns' weights, and `unseen` is that of any other KO.

    The rest is a sparse square matrix: the say that the row's KO has about the column's, as one of its partners.
    """
    changes, holders = tree_changes(landmarks)
    seen = holders > 0
    counts = np.bincount(changes.indices, minlength=len(holders))
    # Up to a factor, the changes of a KO that is as common and is spread at random.
    chance_counts = holders * (1 - holders / changes.shape[0]) + 1
    heritability = steadiness(counts / chance_counts, counts.sum() / chance_counts[seen].sum())
    redundancies, ties = correlate(changes, _PARTNERS)
    weights = steadiness(counts, counts[seen].mean()) * heritability**2 / (redundancies * np.sqrt(redundancies))
    unseen = scale_of_unseen(np.sqrt(weights[seen]), holders[seen])

    say = csr_array((ties / (ties.sum(axis=1) + _FAINT_TIES)[:, None]).T)
    return {
        "scales": np.where(seen, on_grid(np.sqrt(weights)), unseen),
        "unseen": unseen,
        "partner_indptr": say.indptr,
        "partner_indices": say.indices,
        "partner_say": say.data.astype(np.float32),
    }
