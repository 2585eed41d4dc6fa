"""Ward's linkage of a square matrix in memory, by the nearest-neighbour chain (Murtagh, 1983).

On a condensed matrix, half of every row lies in a column, and each of those entries costs a cache miss. Here an
organism's row is loaded only when the chain reaches it, and a merge writes one row and no column: a row catches up
with the merges that it has missed when it is next read. The merges and their heights are fastcluster's, to the bit.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hypertaxa.compiled import compiled, subroutine

WARD_SHARE = 0.5  # Its memory, as a share of the matrix's: up to a quarter of the rows are in use, in float64.

_NOT_LOADED = -1
_STRETCH = 256
_FARTHEST = np.iinfo(np.int64).max


class _Clusters(NamedTuple):
    """All by position. A merged cluster takes the higher position of its two halves."""

    rows: NDArray[np.float64]  # Of squared distances, by slot. The system gives memory only to the few that are used.
    slots: NDArray[np.int64]
    sizes: NDArray[np.float64]
    floors: NDArray[np.int64]  # 0, or `_FARTHEST` once the position is given up.
    formed: NDArray[np.int64]  # The merge that made the cluster.
    seen: NDArray[np.int64]  # How many merges its row has caught up with.


def ward_linkage(matrix: NDArray[np.float32], members: NDArray[np.int64]) -> NDArray[np.float64]:
    """In SciPy's form, for two or more increasing rows of a matrix that is exactly symmetric."""
    count = len(members)
    clusters = _Clusters(
        rows=np.empty((count, count)),
        slots=np.full(count, _NOT_LOADED),
        sizes=np.ones(count),
        floors=np.zeros(count, np.int64),
        formed=np.zeros(count, np.int64),
        seen=np.zeros(count, np.int64),
    )
    chain = np.empty(count, np.int64)
    merged = np.empty(count, np.int64)
    free_slots = np.arange(count)[::-1].copy()
    pairs = np.empty((count - 1, 2), np.int64)
    squared_heights = np.empty(count - 1)
    _merge_all(matrix, members.astype(np.uint64), clusters, chain, merged, free_slots, pairs, squared_heights)

    heights = np.sqrt(squared_heights)
    order = np.argsort(heights, kind="stable")
    linkage = np.empty((count - 1, 4))
    linkage[:, 2] = heights[order]
    _number_nodes(pairs[order], np.arange(2 * count - 1), linkage)
    return linkage


@compiled
def _merge_all(
    matrix: NDArray,
    members: NDArray,
    clusters: _Clusters,
    chain: NDArray,
    merged: NDArray,
    free_slots: NDArray,
    pairs: NDArray,
    heights: NDArray,
) -> None:
    """`merged` lists the clusters of two or more organisms, oldest first. No position before `first` is in use."""
    rows, slots, sizes, floors, formed, seen = clusters
    free_count = len(members)
    merged_count = 0
    length = 0
    first = 0
    for merge in range(len(pairs)):
        while floors[first]:
            first += 1
        if length > 3:
            length -= 2
        else:
            chain[0] = first
            length = 1

        while True:
            tip = chain[length - 1]
            if slots[tip] == _NOT_LOADED:
                free_count -= 1
                slots[tip] = free_slots[free_count]
                _load(matrix[members[tip]], members[first:], rows[slots[tip]][first:])
                rows[slots[tip], tip] = np.inf
            _catch_up(tip, merge, clusters, merged[:merged_count])
            row = rows[slots[tip]]
            bits = row.view(np.int64)  # They sort as the distances do, and their minimum vectorises.
            least = _least(bits[first:], floors[first:])
            if length > 1 and bits[chain[length - 2]] == least:
                break
            chain[length] = first + _first_equal(bits[first:], floors[first:], least)
            length += 1

        previous = chain[length - 2]
        _catch_up(previous, merge, clusters, merged[:merged_count])
        low = min(tip, previous)
        high = max(tip, previous)
        pairs[merge, 0] = low
        pairs[merge, 1] = high
        heights[merge] = row[previous]
        low_row = rows[slots[low]][first:]
        high_row = rows[slots[high]][first:]
        _join(low_row, high_row, heights[merge], sizes[low], sizes[high], sizes[first:])
        sizes[high] += sizes[low]
        floors[low] = _FARTHEST
        formed[high] = merge
        seen[high] = merge + 1
        free_slots[free_count] = slots[low]
        free_count += 1

        kept = 0
        for position in merged[:merged_count]:
            merged[kept] = position
            kept += position != low and position != high
        merged[kept] = high
        merged_count = kept + 1


@subroutine
def _load(distances: NDArray, members: NDArray, row: NDArray) -> None:
    for position in range(len(members)):
        distance = np.float64(distances[members[position]])
        row[position] = distance * distance


@subroutine
def _catch_up(position: int, merges: int, clusters: _Clusters, merged: NDArray) -> None:
    """Copy its distances from the rows of the clusters that have formed since it was last read."""
    row = clusters.rows[clusters.slots[position]]
    for index in range(len(merged) - 1, -1, -1):
        other = np.uint64(merged[index])
        if clusters.formed[other] < clusters.seen[position]:
            break
        row[other] = clusters.rows[clusters.slots[other], position]
    clusters.seen[position] = merges


@subroutine
def _least(bits: NDArray, floors: NDArray) -> int:
    least = _FARTHEST
    for position in range(len(bits)):
        least = min(least, max(bits[position], floors[position]))
    return least


@subroutine
def _first_equal(bits: NDArray, floors: NDArray, least: int) -> int:
    """It searches a stretch at a time, since a loop that can stop at any step does not vectorise."""
    nowhere = np.int64(len(bits))
    found = nowhere
    for start in range(0, len(bits), _STRETCH):
        for position in range(np.uint64(start), np.uint64(min(start + _STRETCH, len(bits)))):
            is_equal = max(bits[position], floors[position]) == least
            found = min(found, np.int64(position) if is_equal else nowhere)
        if found < nowhere:
            break
    return int(found)


@subroutine(error_model="numpy")
def _join(low: NDArray, high: NDArray, between: float, low_size: float, high_size: float, sizes: NDArray) -> None:
    """Lance and Williams's formula, into `high`."""
    for position in range(len(high)):
        size = sizes[position]
        weighted = (size + low_size) * low[position] - size * between + (size + high_size) * high[position]
        high[position] = weighted / (low_size + high_size + size)


@compiled
def _number_nodes(pairs: NDArray, parents: NDArray, linkage: NDArray) -> None:
    """Name the two clusters of each merge as SciPy does: an organism by its position, a cluster by its merge."""
    count = len(pairs) + 1
    for merge in range(count - 1):
        linkage[merge, 3] = 0
        for side in range(2):
            node = pairs[merge, side]
            while parents[node] != node:
                parents[node] = parents[parents[node]]
                node = parents[node]
            parents[node] = count + merge
            linkage[merge, side] = node
            linkage[merge, 3] += 1 if node < count else linkage[node - count, 3]
        if linkage[merge, 0] > linkage[merge, 1]:
            linkage[merge, 0], linkage[merge, 1] = linkage[merge, 1], linkage[merge, 0]
