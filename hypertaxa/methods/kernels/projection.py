"""An organism's clique projection: the simple graph that joins compounds which share a hyperedge."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hypertaxa.cohort import Cohort
from hypertaxa.compiled import compiled
from hypertaxa.errors import InputError

_LARGEST_HYPEREDGE = 10_000
_MOST_PAIRS = _LARGEST_HYPEREDGE**2  # Of one organism. They take 400 MB to list, and more for any use.


class Projection(NamedTuple):
    """Node i is the cohort's compound `compounds[i]`, and is joined to `neighbours[indptr[i]:indptr[i + 1]]`."""

    compounds: NDArray[np.int32]  # Increasing.
    hyperedge_counts: NDArray[np.int32]  # How many of the organism's hyperedges hold each.
    indptr: NDArray[np.uint32]
    neighbours: NDArray[np.uint32]


def projections(cohort: Cohort) -> Iterator[Projection]:
    """Each organism's in turn. Raises InputError for one whose hyperedges are too large."""
    starts = cohort.incidence.indptr.astype(np.int64)
    members = cohort.incidence.indices.astype(np.uint32)
    width = len(cohort.compounds)
    for organism, (start, stop) in zip(cohort.organisms, pairwise(cohort.membership.indptr), strict=True):
        hyperedges = cohort.membership.indices[start:stop].astype(np.uint32)
        counts = np.zeros(width, np.int32)
        room = np.zeros(width, np.int64)
        _count(hyperedges, starts, members, counts, room)
        compounds = np.flatnonzero(counts > 0).astype(np.int32)

        node_of = np.empty(width, np.uint32)
        node_of[compounds] = np.arange(len(compounds))
        room = room[compounds]
        ends = room.cumsum()
        pairs = int(ends[-1]) if len(ends) else 0
        if pairs > _MOST_PAIRS:
            raise _too_large(organism, pairs)
        neighbours = np.empty(pairs, np.uint32)
        _list_pairs(hyperedges, starts, members, node_of, ends - room, neighbours)
        indptr = np.zeros(len(compounds) + 1, np.uint32)
        _drop_loops_and_repeats(ends, np.full(len(compounds), -1), indptr, neighbours)
        yield Projection(compounds, counts[compounds], indptr, neighbours[: indptr[-1]])


def _too_large(organism: str, pairs: int) -> InputError:
    return InputError(
        f"The hyperedges of {organism} are too large for the bon- methods and graph2vec, which join each two compounds "
        f"of a hyperedge. The squares of their sizes add up to {pairs:,}, and the limit is {_MOST_PAIRS:,} (one "
        f"hyperedge of {_LARGEST_HYPEREDGE:,} compounds). Leave out its largest hyperedges, or choose other methods."
    )


@compiled
def _count(hyperedges: NDArray, starts: NDArray, members: NDArray, counts: NDArray, room: NDArray) -> None:
    """For each compound, the hyperedges that hold it, and the sum of their sizes."""
    for hyperedge in hyperedges:
        for entry in range(starts[hyperedge], starts[hyperedge + 1]):
            counts[members[entry]] += 1
            room[members[entry]] += starts[hyperedge + 1] - starts[hyperedge]


@compiled
def _list_pairs(
    hyperedges: NDArray, starts: NDArray, members: NDArray, node_of: NDArray, next_free: NDArray, neighbours: NDArray
) -> None:
    for hyperedge in hyperedges:
        for entry in range(starts[hyperedge], starts[hyperedge + 1]):
            node = node_of[members[entry]]
            for other in range(starts[hyperedge], starts[hyperedge + 1]):
                neighbours[next_free[node]] = node_of[members[other]]
                next_free[node] += 1


@compiled
def _drop_loops_and_repeats(ends: NDArray, last_seen_by: NDArray, indptr: NDArray, neighbours: NDArray) -> None:
    """In place. Each node's neighbours end at `ends` before, and at `indptr` after."""
    read = kept = 0
    for node in range(len(ends)):
        last_seen_by[node] = node
        while read < ends[node]:
            neighbours[kept] = neighbour = neighbours[read]
            kept += last_seen_by[neighbour] != node
            last_seen_by[neighbour] = node
            read += 1
        indptr[node + 1] = kept
