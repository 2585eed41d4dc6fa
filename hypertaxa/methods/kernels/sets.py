"""Distances between sets of hyperedges or of KOs. All follow from the number that two organisms share."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hypertaxa.compiled import compiled, inlined
from hypertaxa.methods.kernels.lanes import HAS_AVX512, Lanes, load_of, splat_of, store
from hypertaxa.methods.method import Tile

LANES = 32 if HAS_AVX512 else 16
load = load_of(LANES)
splat = splat_of(LANES)

_GROUP = 32 * LANES  # Organisms in one vector, a bit each.
_STRIDE = 16  # Vectors that `_add_holders` takes at a time.


def jaccard(a: csr_array, b: csr_array) -> Tile:
    """1 − |A∩B| / |A∪B|."""
    return _jaccard(count_shared(a, b), _sizes(a), _sizes(b))


def manhattan(a: csr_array, b: csr_array) -> Tile:
    """|A| + |B| − 2|A∩B|."""
    tile = count_shared(a, b)
    tile *= -2
    tile += np.diff(a.indptr).astype(np.float32)[:, None]
    tile += np.diff(b.indptr).astype(np.float32)
    return tile


def cosine(a: csr_array, b: csr_array) -> Tile:
    """1 − |A∩B| / √(|A|·|B|)."""
    return _cosine(count_shared(a, b), _sizes(a), _sizes(b))


def count_shared(a: csr_array, b: csr_array) -> Tile:
    """|A∩B| for each row of `a` and each row of `b`. Stored entries count, whatever their values."""
    width = a.shape[1]
    tile = np.empty((a.shape[0], b.shape[0]), np.float32)
    padded = np.empty(width + _STRIDE, np.int32)
    planes = np.empty((32, LANES), np.uint32)
    counts = np.empty(_GROUP, np.int32)
    rows = _rows(a)
    indptr, indices = _rows(b)
    for first in range(0, b.shape[0], _GROUP):
        holders = np.zeros((width + 1, LANES), np.uint32)  # The last row stays empty, and pads A.
        _mark_holders(indptr[first : first + _GROUP + 1], indices, holders)
        _count_shared(*rows, holders, padded, planes, counts, tile, first)
    return tile


def _rows(sets: csr_array) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
    """In one pair of types, as every other pair would be compiled anew."""
    return sets.indptr.astype(np.int64), sets.indices.astype(np.int32, copy=False)


def _sizes(sets: csr_array) -> NDArray[np.int32]:
    return np.diff(sets.indptr).astype(np.int32)


@compiled
def _mark_holders(indptr: NDArray, indices: NDArray, holders: NDArray) -> None:
    """For each column, a vector of bits that says who in the group has it."""
    for member in range(len(indptr) - 1):
        lane = member % LANES
        bit = np.uint32(1 << (member // LANES))
        for entry in range(np.uint64(indptr[member]), np.uint64(indptr[member + 1])):
            holders[np.uint32(indices[entry]), lane] |= bit


@compiled
def _count_shared(
    indptr: NDArray,
    indices: NDArray,
    holders: NDArray,
    padded: NDArray,
    planes: NDArray,
    counts: NDArray,
    tile: Tile,
    first: int,
) -> None:
    """Add up, for the hyperedges of each A, the vectors of their holders, into the tile's columns from `first` on.

    The group's counters are bit-sliced: plane p holds bit p of each. So the cost follows the organism's size, and not
    the vocabulary's.
    """
    remaining = tile.shape[1] - first
    members = remaining if remaining < _GROUP else _GROUP
    for row in range(tile.shape[0]):
        start = indptr[row]
        size = indptr[row + 1] - start
        for index in range(size):
            padded[index] = indices[np.uint64(start + index)]
        for index in range(size, size + _STRIDE):
            padded[index] = len(holders) - 1
        _unslice(planes, _add_holders(holders, padded, size, planes), counts)
        for member in range(members):
            tile[row, np.uint64(first + member)] = counts[member]


@inlined
def _add_holders(holders: NDArray, hyperedges: NDArray, size: int, planes: NDArray) -> int:
    """Harley and Seal's tree of carry-save adders, on sixteen rows at a time. Returns the planes in use."""
    depth = 4
    while size >> depth:
        store(planes, depth, splat(0))
        depth += 1
    ones = twos = fours = eights = splat(0)
    for at in range(0, size, _STRIDE):
        ones, twos, fours, first = _add_eight(ones, twos, fours, holders, hyperedges, at)
        ones, twos, fours, second = _add_eight(ones, twos, fours, holders, hyperedges, at + 8)
        eights, carry = _add_bits(eights, first, second)
        for plane in range(4, depth):
            held = load(planes, plane)
            store(planes, plane, held ^ carry)
            carry = held & carry
    store(planes, 0, ones)
    store(planes, 1, twos)
    store(planes, 2, fours)
    store(planes, 3, eights)
    return depth


@inlined
def _add_eight(ones: Lanes, twos: Lanes, fours: Lanes, holders: NDArray, hyperedges: NDArray, at: int) -> Lanes:
    ones, twos, first = _add_four(ones, twos, holders, hyperedges, at)
    ones, twos, second = _add_four(ones, twos, holders, hyperedges, at + 4)
    fours, carry = _add_bits(fours, first, second)
    return ones, twos, fours, carry


@inlined
def _add_four(ones: Lanes, twos: Lanes, holders: NDArray, hyperedges: NDArray, at: int) -> Lanes:
    ones, first = _add_bits(ones, load(holders, hyperedges[at]), load(holders, hyperedges[at + 1]))
    ones, second = _add_bits(ones, load(holders, hyperedges[at + 2]), load(holders, hyperedges[at + 3]))
    twos, carry = _add_bits(twos, first, second)
    return ones, twos, carry


@inlined
def _add_bits(total: Lanes, first: Lanes, second: Lanes) -> Lanes:
    odd = first ^ second
    return total ^ odd, (first & second) | (total & odd)


@inlined
def _unslice(planes: NDArray, depth: int, counts: NDArray) -> None:
    """Turn bit planes into integers. A lane holds two 16-bit fields, so that one pass serves two counters."""
    for row in range(_GROUP // LANES):
        store(counts, row, splat(0))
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
