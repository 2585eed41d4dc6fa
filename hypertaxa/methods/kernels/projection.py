"""An organism's clique projection: the simple graph that joins compounds which share a hyperedge."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hypertaxa.cohort import Cohort
from hypertaxa.compiled import compiled


class Projection(NamedTuple):
    """Node i is the cohort's compound `compounds[i]`, and is joined to `neighbours[indptr[i]:indptr[i + 1]]`."""

    compounds: NDArray[np.int32]  # Increasing.
    hyperedge_counts: NDArray[np.int32]  # How many of the organism's hyperedges hold each.
    indptr: NDArray[np.uint32]
    neighbours: NDArray[np.uint32]


def projections(cohort: Cohort) -> Iterator[Projection]:
    membership, incidence = cohort.membership, cohort.incidence
    for start, stop in zip(membership.indptr[:-1], membership.indptr[1:], strict=True):
        hyperedges = membership.indices[start:stop]
        yield Projection(*_project(hyperedges, incidence.indptr, incidence.indices, incidence.shape[1]))


@compiled
def _project(hyperedges: NDArray, starts: NDArray, members: NDArray, width: int) -> tuple[NDArray, ...]:
    counts, room = np.zeros(width, np.int32), np.zeros(width, np.uint32)
    for hyperedge in hyperedges:
        for entry in range(starts[hyperedge], starts[hyperedge + 1]):
            counts[members[entry]] += 1
            room[members[entry]] += starts[hyperedge + 1] - starts[hyperedge]
    compounds, node_of, nodes = np.empty(width + 1, np.int32), np.empty(width, np.uint32), 0
    for compound in range(width):
        compounds[nodes], node_of[compound] = compound, nodes
        nodes += counts[compound] > 0
    compounds = compounds[:nodes].copy()

    ends, total = np.empty(nodes, np.int64), 0
    for node in range(nodes):
        ends[node] = total
        total += room[compounds[node]]
    neighbours = np.empty(total, np.uint32)
    for hyperedge in hyperedges:
        for entry in range(starts[hyperedge], starts[hyperedge + 1]):
            node = node_of[members[entry]]
            for other in range(starts[hyperedge], starts[hyperedge + 1]):
                neighbours[ends[node]] = node_of[members[other]]
                ends[node] += 1

    # Squeeze out loops and repeats, in place.
    indptr, last_seen_by = np.zeros(nodes + 1, np.uint32), np.full(nodes, -1, np.int32)
    read = kept = 0
    for node in range(nodes):
        last_seen_by[node] = node
        while read < ends[node]:
            neighbours[kept] = neighbour = neighbours[read]
            kept += last_seen_by[neighbour] != node
            last_seen_by[neighbour] = node
            read += 1
        indptr[node + 1] = kept
    return compounds, counts[compounds], indptr, neighbours[:kept]
