"""Edit distances between organisms, exact and in linear time.

Both sequences increase over one alphabet, so one walk along their merge is enough. As a function of the
alignment's diagonal, the best score moves in steps of ±1. Two stacks hold its upward steps, left and right of the
current diagonal. A hyperedge of one organism alone moves the diagonal; a shared one pops both stacks.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hypertaxa.compiled import compiled
from hypertaxa.methods.kernels.lanes import LANES, Lanes, load, signed_min, splat, store, where_top_bit
from hypertaxa.methods.kernels.sets import jaccard
from hypertaxa.methods.method import Tile

_FAR = 1 << 29  # Beyond any diagonal.


def edit(a: csr_array, b: csr_array) -> Tile:
    """2L / (|A| + |B| + L), where L is the Levenshtein distance and a hyperedge is a symbol."""
    return _mean_over_strata(a, b, [(a, b)])


def stratified_edit(a: csr_array, b: csr_array) -> Tile:
    """The mean of `edit` per hyperedge size, over the sizes that either has. A block's values are the sizes."""
    strata = []
    for size in np.flatnonzero(np.bincount(np.concatenate([a.data, b.data]))).tolist():
        left = _of_size(a, size)
        strata.append((left, left if b is a else _of_size(b, size)))
    return _mean_over_strata(a, b, strata)


def levenshtein(a: csr_array, b: csr_array) -> NDArray[np.int32]:
    """L for each row of `a` and each row of `b`, a row being its strictly increasing indices."""
    order = _alike_together(jaccard(b, b), np.argsort(-np.diff(b.indptr)))
    return _levenshtein(a.indptr, a.indices, b.indptr, b.indices, order, a.shape[1], b is a)


def _of_size(block: csr_array, size: int) -> csr_array:
    kept = np.flatnonzero(block.data == size)
    indptr = np.searchsorted(kept, block.indptr).astype(block.indptr.dtype)
    return csr_array((block.data[kept], block.indices[kept], indptr), shape=block.shape)


def _mean_over_strata(a: csr_array, b: csr_array, strata: list[tuple[csr_array, csr_array]]) -> Tile:
    sums = np.zeros((a.shape[0], b.shape[0]))
    counts = np.zeros(sums.shape, np.int32)
    for left, right in strata:
        _add_stratum(sums, counts, levenshtein(left, right), np.diff(left.indptr), np.diff(right.indptr))
    return np.divide(sums, counts, out=sums).astype(np.float32)


@compiled(error_model="numpy")
def _add_stratum(sums: NDArray, counts: NDArray, edits: NDArray, a_sizes: NDArray, b_sizes: NDArray) -> None:
    for row in range(sums.shape[0]):
        for column in range(sums.shape[1]):
            whole = float(a_sizes[row]) + float(b_sizes[column]) + float(edits[row, column])
            sums[row, column] += 2.0 * edits[row, column] / max(whole, 1.0)
            counts[row, column] += whole > 0


@compiled
def _alike_together(distances: Tile, seeds: NDArray) -> NDArray[np.int64]:
    """Order organisms in groups of LANES that are alike, since a group walks the union of its hyperedges."""
    order, taken = np.empty(len(seeds), np.int64), np.zeros(len(seeds), np.float32)
    filled = 0
    for seed in seeds:
        if not taken[seed]:
            nearness = distances[seed] + taken
            for _ in range(min(LANES, len(seeds) - filled)):
                order[filled] = member = np.argmin(nearness)
                nearness[member] = taken[member] = np.inf
                filled += 1
    # A seed that ties with LANES identical organisms may be passed over.
    order[filled:] = np.flatnonzero(taken == 0)
    return order


@compiled
def _levenshtein(
    a_indptr: NDArray,
    a_indices: NDArray,
    b_indptr: NDArray,
    b_indices: NDArray,
    order: NDArray,
    width: int,
    symmetric: bool,
) -> NDArray[np.int32]:
    edits = np.empty((len(a_indptr) - 1, len(order)), np.int32)
    rows = order if symmetric else np.arange(len(edits))
    has = np.zeros((width + 1, LANES), np.uint8)
    in_union = np.zeros(width + 1, np.bool_)
    in_union[width] = True  # A sentinel that ends each walk.
    stacks = np.empty((2, width + 1), np.int32)
    outcome = np.empty((2, LANES), np.int32)
    for first in range(0, len(order), LANES):
        group = order[first : first + LANES]
        for lane, column in enumerate(group):
            for hyperedge in b_indices[b_indptr[column] : b_indptr[column + 1]]:
                has[hyperedge, lane] = in_union[hyperedge] = True
        union = np.flatnonzero(in_union)
        for row in rows[: first + LANES] if symmetric else rows:
            hyperedges = a_indices[a_indptr[row] : a_indptr[row + 1]]
            _walk_lanes(hyperedges, union, has, outcome)
            for lane, column in enumerate(group):
                if outcome[1, lane] < 0:
                    outcome[0, lane] = _walk(hyperedges, b_indices[b_indptr[column] : b_indptr[column + 1]], stacks)
                edits[row, column] = outcome[0, lane]
                if symmetric:
                    edits[column, row] = outcome[0, lane]
        for hyperedge in union[:-1]:
            has[hyperedge] = in_union[hyperedge] = False
    return edits


@compiled
def _walk(a: NDArray, b: NDArray, stacks: NDArray) -> int:
    """The walk for one pair. `stacks` is scratch space: two rows, longer than either sequence."""
    left, right = stacks[0], stacks[1]
    left[0] = right[0] = _FAR
    i = j = lefts = rights = diagonal = edits = 0
    while i < len(a) or j < len(b):
        in_a, in_b = a[i] if i < len(a) else _FAR, b[j] if j < len(b) else _FAR
        if in_a == in_b:
            lefts, rights = max(lefts - 1, 0), max(rights - 1, 0)
        elif in_a < in_b:
            if right[rights] == diagonal:
                rights -= 1
            else:
                lefts, edits = lefts + 1, edits + 1
                left[lefts] = diagonal
            diagonal += 1
        else:
            diagonal -= 1
            if left[lefts] == diagonal:
                lefts -= 1
            else:
                rights, edits = rights + 1, edits + 1
                right[rights] = diagonal
        i, j = i + (in_a <= in_b), j + (in_b <= in_a)
    return edits


@compiled
def _walk_lanes(a: NDArray, union: NDArray, has: NDArray, outcome: NDArray) -> None:
    """The walk of A against a group. Row 0 of `outcome` gets L, and row 1 is negative where L can't be trusted.

    A stack is a 32-bit window: bit k stands for k steps from the diagonal. When a set bit reaches a window's end, we
    note the diagonal. The bit may be lost, and matters only if the diagonal goes back by more than 31 from there.
    """
    left = right = edits = diagonal = retreat = splat(0)
    left_full_at, right_full_at = splat(-_FAR), splat(_FAR)
    at = np.uint64(0)
    for index in range(len(a) + 1):
        hyperedge = a[index] if index < len(a) else union[-1]
        while union[at] < hyperedge:
            right_full_at = where_top_bit(right, diagonal, right_full_at)
            only_b = load(has, union[at])
            right, left, edits = _move(only_b, right, left, edits)
            diagonal = diagonal - only_b
            at += np.uint64(1)
        to_left = diagonal - left_full_at
        if index == len(a):
            retreat = signed_min(retreat, to_left)
            break
        at += np.uint64(union[at] == hyperedge)
        left_full_at = where_top_bit(left, diagonal, left_full_at)
        both = load(has, hyperedge)
        only_a = both ^ splat(1)
        left, right, edits = _move(only_a, left & (left - both), right & (right - both), edits)
        diagonal = diagonal + only_a
        retreat = signed_min(retreat, signed_min(to_left, right_full_at - diagonal))
    store(outcome, 0, edits)
    store(outcome, 1, retreat + splat(31))


@compiled
def _move(moving: Lanes, behind: Lanes, ahead: Lanes, edits: Lanes) -> Lanes:
    """Step the diagonal in the lanes where `moving` is 1: pop the stack ahead, or else push on the one behind."""
    pushed = (ahead ^ splat(-1)) & moving
    return (behind << moving) | pushed, ahead >> moving, edits + pushed
