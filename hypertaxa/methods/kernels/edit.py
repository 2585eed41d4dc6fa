"""Edit distances between organisms, exact and in linear time.

Both sequences increase over one alphabet, so one walk along their merge is enough. As a function of the
alignment's diagonal, the best score moves in steps of ±1. Two stacks hold its upward steps, left and right of the
current diagonal. A hyperedge of one organism alone moves the diagonal; a shared one pops both stacks.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hypertaxa.compiled import compiled, subroutine
from hypertaxa.methods.kernels.lanes import HAS_AVX512, Lanes, load_of, signed_min, splat_of, store, where_top_bit
from hypertaxa.methods.kernels.sets import jaccard
from hypertaxa.methods.method import Tile

LANES = 64 if HAS_AVX512 else 16  # Pairs in one walk: as many as stay in registers.
load = load_of(LANES)
splat = splat_of(LANES)

_FAR = 1 << 29  # Beyond any diagonal.
_LAST_BIT = 31  # Of a lane's window.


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
    width = a.shape[1]
    order = np.empty(b.shape[0], np.int64)
    seeds = np.argsort(-np.diff(b.indptr))
    distances = np.nan_to_num(jaccard(b, b), copy=False)  # Two empty rows have none.
    _put_alike_together(distances, seeds, np.zeros(len(order), np.float32), order)
    rows = order if b is a else np.arange(a.shape[0])

    edits = np.empty((len(rows), len(order)), np.int32)
    has = np.zeros((width + 1, LANES), np.uint8)
    scratch = np.zeros((4, width + 1), np.int32)
    outcome = np.empty((2, LANES), np.int32)
    _levenshtein(a.indptr, a.indices, b.indptr, b.indices, rows, order, b is a, has, scratch, outcome, edits)
    return edits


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
            sums[row, column] += 2.0 * edits[row, column] / (whole if whole > 0 else 1.0)
            counts[row, column] += whole > 0


@compiled
def _put_alike_together(distances: Tile, seeds: NDArray, taken: NDArray, order: NDArray) -> None:
    """Order organisms in groups of LANES that are alike, since a group walks the union of its hyperedges.

    `taken` starts at 0, and becomes larger than any distance.
    """
    filled = 0
    for seed in seeds:
        if taken[seed] > 0:
            continue
        member = seed
        while True:
            order[filled] = member
            taken[member] = 2
            filled += 1
            if filled % LANES == 0 or filled == len(order):
                break
            least = np.float32(np.inf)
            for other in range(len(order)):
                distance = distances[seed, other] + taken[other]
                if distance < least:
                    member = other
                    least = distance


@compiled
def _levenshtein(
    a_indptr: NDArray,
    a_indices: NDArray,
    b_indptr: NDArray,
    b_indices: NDArray,
    rows: NDArray,
    columns: NDArray,
    symmetric: bool,
    has: NDArray,
    scratch: NDArray,
    outcome: NDArray,
    edits: NDArray,
) -> None:
    """Fill `edits`, for LANES columns at a time. The three arguments before it are scratch space, and start at 0."""
    in_union = scratch[0]
    union = scratch[1]
    sentinel = len(union) - 1  # It ends each walk.
    in_union[sentinel] = 1
    for first in range(0, len(columns), LANES):
        group = columns[first : first + LANES]
        for lane in range(len(group)):
            for entry in range(b_indptr[group[lane]], b_indptr[group[lane] + 1]):
                has[b_indices[entry], lane] = in_union[b_indices[entry]] = 1
        size = 0
        for hyperedge in range(len(union)):
            union[size] = hyperedge
            size += in_union[hyperedge]
        for row in rows[: first + LANES if symmetric else len(rows)]:
            hyperedges = a_indices[a_indptr[row] : a_indptr[row + 1]]
            _walk_lanes(hyperedges, union[:size], has, outcome)
            for lane in range(len(group)):
                column = group[lane]
                if outcome[1, lane] < 0:
                    others = b_indices[b_indptr[column] : b_indptr[column + 1]]
                    outcome[0, lane] = _walk(hyperedges, others, scratch[2], scratch[3])
                edits[row, column] = outcome[0, lane]
                if symmetric:
                    edits[column, row] = outcome[0, lane]
        for index in range(size - 1):
            in_union[union[index]] = 0
            for lane in range(LANES):
                has[union[index], lane] = 0


@subroutine
def _walk(a: NDArray, b: NDArray, left: NDArray, right: NDArray) -> int:
    """The walk for one pair. The stacks `left` and `right` are scratch space, longer than either sequence."""
    left[0] = right[0] = _FAR
    i = j = lefts = rights = diagonal = edits = 0
    while i < len(a) or j < len(b):
        in_a = a[i] if i < len(a) else _FAR
        in_b = b[j] if j < len(b) else _FAR
        if in_a == in_b:
            lefts -= lefts > 0
            rights -= rights > 0
        elif in_a < in_b:
            if right[rights] == diagonal:
                rights -= 1
            else:
                edits += 1
                lefts += 1
                left[lefts] = diagonal
            diagonal += 1
        else:
            diagonal -= 1
            if left[lefts] == diagonal:
                lefts -= 1
            else:
                edits += 1
                rights += 1
                right[rights] = diagonal
        i += in_a <= in_b
        j += in_b <= in_a
    return edits


@subroutine
def _walk_lanes(a: NDArray, union: NDArray, has: NDArray, outcome: NDArray) -> None:
    """The walk of A against a group. Row 0 of `outcome` gets L, and row 1 is negative where L can't be trusted.

    A stack is a 32-bit window: bit k stands for k steps from the diagonal. When a set bit reaches a window's end, we
    note the diagonal. The bit may be lost, and matters only if the diagonal goes back by more than 31 from there.
    """
    left = right = edits = diagonal = retreat = splat(0)
    left_full_at = splat(-_FAR)
    right_full_at = splat(_FAR)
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
    store(outcome, 1, retreat + splat(_LAST_BIT))


@subroutine
def _move(moving: Lanes, behind: Lanes, ahead: Lanes, edits: Lanes) -> Lanes:
    """Step the diagonal in the lanes where `moving` is 1: pop the stack ahead, or else push on the one behind."""
    pushed = (ahead ^ splat(-1)) & moving
    return (behind << moving) | pushed, ahead >> moving, edits + pushed
