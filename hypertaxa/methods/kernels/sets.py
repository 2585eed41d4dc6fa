"""Distances between sets of hyperedges or of KOs. All follow from the number that two organisms share."""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hypertaxa.compiled import compiled
from hypertaxa.methods.kernels.lanes import LANES, Lanes, load, splat, store
from hypertaxa.methods.method import Tile

_GROUP = 32 * LANES  # Organisms in one vector, a bit each.


def jaccard(a: csr_array, b: csr_array) -> Tile:
    """1 − |A∩B| / |A∪B|."""
    return _jaccard(count_shared(a, b), np.diff(a.indptr), np.diff(b.indptr))


def manhattan(a: csr_array, b: csr_array) -> Tile:
    """|A| + |B| − 2|A∩B|."""
    tile = count_shared(a, b)
    tile *= -2
    tile += np.diff(a.indptr).astype(np.float32)[:, None]
    tile += np.diff(b.indptr).astype(np.float32)
    return tile


def cosine(a: csr_array, b: csr_array) -> Tile:
    """1 − |A∩B| / √(|A|·|B|)."""
    return _cosine(count_shared(a, b), np.diff(a.indptr), np.diff(b.indptr))


def count_shared(a: csr_array, b: csr_array) -> Tile:
    """|A∩B| for each row of `a` and each row of `b`. Stored entries count, whatever their values."""
    return _count_shared(a.indptr, a.indices, b.indptr, b.indices, a.shape[1])


@compiled
def _count_shared(a_indptr: NDArray, a_indices: NDArray, b_indptr: NDArray, b_indices: NDArray, width: int) -> Tile:
    """Add up, for the hyperedges of A, the bit vectors that say who in a group of B has each.

    The 512 counters are bit-sliced: plane p holds bit p of each. So the cost follows the organism's size, and not
    the vocabulary's.
    """
    tile = np.empty((len(a_indptr) - 1, len(b_indptr) - 1), np.float32)
    holders = np.empty((width + 1, LANES), np.uint32)  # The last row stays empty, and pads A.
    padded = np.empty(width + 16, np.int32)
    planes = np.empty((32, LANES), np.uint32)
    counts = np.empty(_GROUP, np.int32)
    for first in range(0, tile.shape[1], _GROUP):
        members = min(_GROUP, tile.shape[1] - first)
        holders[:] = 0
        for member in range(members):
            lane = member % LANES
            bit = np.uint32(1 << (member // LANES))
            for hyperedge in b_indices[b_indptr[first + member] : b_indptr[first + member + 1]]:
                holders[np.uint32(hyperedge), lane] |= bit
        for row in range(tile.shape[0]):
            hyperedges = a_indices[a_indptr[row] : a_indptr[row + 1]]
            size = len(hyperedges)
            for index in range(size):
                padded[index] = hyperedges[index]
            padded[size : size + 16] = width
            _unslice(planes, _add_holders(holders, padded, size, planes), counts)
            line = tile[row, first:]
            for member in range(members):
                line[member] = counts[member]
    return tile


@njit(inline="always")
def _add_holders(holders: NDArray, hyperedges: NDArray, size: int, planes: NDArray) -> int:
    """Harley and Seal's tree of carry-save adders, on sixteen rows at a time. Returns the planes in use."""
    depth = 4
    while size >> depth:
        store(planes, depth, splat(0))
        depth += 1
    ones = twos = fours = eights = splat(0)
    for at in range(0, size, 16):
        ones, twos, fours, first = _add_eight(ones, twos, fours, holders, hyperedges, at)
        ones, twos, fours, second = _add_eight(ones, twos, fours, holders, hyperedges, at + 8)
        eights, carry = _add_bits(eights, first, second)
        for plane in range(4, depth):
            held = load(planes, plane)
            store(planes, plane, held ^ carry)
            carry = held & carry
    for plane, value in enumerate((ones, twos, fours, eights)):
        store(planes, plane, value)
    return depth


@njit(inline="always")
def _add_eight(ones: Lanes, twos: Lanes, fours: Lanes, holders: NDArray, hyperedges: NDArray, at: int) -> Lanes:
    ones, twos, first = _add_four(ones, twos, holders, hyperedges, at)
    ones, twos, second = _add_four(ones, twos, holders, hyperedges, at + 4)
    fours, carry = _add_bits(fours, first, second)
    return ones, twos, fours, carry


@njit(inline="always")
def _add_four(ones: Lanes, twos: Lanes, holders: NDArray, hyperedges: NDArray, at: int) -> Lanes:
    ones, first = _add_bits(ones, load(holders, hyperedges[at]), load(holders, hyperedges[at + 1]))
    ones, second = _add_bits(ones, load(holders, hyperedges[at + 2]), load(holders, hyperedges[at + 3]))
    twos, carry = _add_bits(twos, first, second)
    return ones, twos, carry


@njit
def _add_bits(total: Lanes, first: Lanes, second: Lanes) -> Lanes:
    odd = first ^ second
    return total ^ odd, (first & second) | (total & odd)


@njit(inline="always")
def _unslice(planes: NDArray, depth: int, counts: NDArray) -> None:
    """Turn bit planes into integers. A lane holds two 16-bit fields, so that one pass serves two counters."""
    counts[:] = 0
    for lowest in range(0, depth, 16):
        for bit in range(16):
            pair = splat(0)
            for plane in range(min(depth, lowest + 16) - 1, lowest - 1, -1):
                pair = (pair + pair) | ((load(planes, plane) >> splat(bit)) & splat(0x10001))
            store(counts, bit, load(counts, bit) | ((pair & splat(0xFFFF)) << splat(lowest)))
            store(counts, bit + 16, load(counts, bit + 16) | ((pair >> splat(16)) << splat(lowest)))


@compiled(error_model="numpy")
def _jaccard(tile: Tile, a_sizes: NDArray, b_sizes: NDArray) -> Tile:
    for row in range(tile.shape[0]):
        line = tile[row]
        size = np.float32(a_sizes[row])
        for column in range(len(line)):
            either = size + np.float32(b_sizes[column]) - line[column]
            line[column] = (either - line[column]) / max(either, np.float32(1))
    return tile


@compiled(error_model="numpy")
def _cosine(tile: Tile, a_sizes: NDArray, b_sizes: NDArray) -> Tile:
    for row in range(tile.shape[0]):
        line = tile[row]
        size = float(a_sizes[row])
        for column in range(len(line)):
            line[column] = 1 - line[column] / math.sqrt(size * b_sizes[column])
    return tile
