"""Finding the reference organisms nearest to a query, by any method."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hypertaxa.cohort import Cohort
from hypertaxa.methods import fit
from hypertaxa.methods.method import Method
from hypertaxa.methods.tiling import blocks

# Given some rows of the queries, the reference organisms that each may not see.
Hidden = Callable[[slice], NDArray[np.bool_]]

_QUERY_BLOCK = 512


@dataclass(frozen=True)
class Neighbours:
    """Queries × ranks, nearest first. Equal distances go by name. A hidden organism is infinitely far."""

    positions: NDArray[np.intp]
    distances: NDArray[np.float32]


class Search:
    """A reference's features. Queries must be on the same vocabulary."""

    def __init__(self, reference: Cohort, method: Method, seed: int = 0) -> None:
        self.reference = reference
        self.method = method
        self.state = fit(reference, method, seed=seed)
        features = method.representation.features
        self.features = [features(self.state, reference.take(span)) for span in blocks(len(reference))]

    def nearest(self, queries: Cohort, count: int, hidden: Hidden | None = None) -> Neighbours:
        count = min(count, len(self.reference))
        keys = np.empty((len(queries), count), np.int64)
        for span in blocks(len(queries), _QUERY_BLOCK):
            features = self.method.representation.features(self.state, queries.take(span))
            distances = np.hstack([self.method.distances(features, block) for block in self.features])
            if hidden:
                distances[hidden(span)] = np.inf
            # The bits of a positive float sort as it does, so one integer orders by distance and then by position.
            ordered = np.abs(distances, out=distances).view(np.int32).astype(np.int64)
            ordered <<= 32
            ordered |= np.arange(len(self.reference))
            ordered.partition(count - 1, axis=1)
            keys[span] = np.sort(ordered[:, :count], axis=1)
        return Neighbours((keys & 0xFFFFFFFF).astype(np.intp), (keys >> 32).astype(np.int32).view(np.float32))
