"""Euclidean distances from a Gram matrix that has no rounding error.

Each row is rounded to a grid of 2⁻²⁶ of its length, finer than float32's. Every partial sum of a dot product is
then an integer below 2⁵³ on the product of two grids, so float64 holds it exactly, in any order of summation.
Identical organisms are at exactly 0, and no result depends on the tile, the BLAS or its threads.
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse

from hypertaxa.compiled import compiled
from hypertaxa.methods.method import Features, Tile

_GRID_BITS = 26
# BLAS does a product in about this share of the time that the scattered loop takes.
_DENSE_SHARE = 0.04


def euclidean(a: Features, b: Features) -> Tile:
    """Distances between the rows of two blocks, both dense or both sparse."""
    left, left_squares = _on_grid(a)
    right, right_squares = (left, left_squares) if b is a else _on_grid(b)
    gram = sparse_gram(left, right) if issparse(left) else left @ right.T
    return _distances(gram, left_squares, right_squares)


def _on_grid(features: Features) -> tuple[Features, NDArray[np.float64]]:
    if isinstance(features, csr_array):
        values = features.data.astype(np.float64)
        squares = _round_rows(values, features.indptr.astype(np.int64))
        return csr_array((values, features.indices, features.indptr), shape=features.shape), squares
    dense = np.array(features, np.float64, order="C")
    return dense, _round_rows(dense.reshape(-1), np.arange(len(dense) + 1) * dense.shape[1])


def sparse_gram(left: csr_array, right: csr_array) -> NDArray[np.float64]:
    """Common columns go through BLAS, and rare ones through a loop over the pairs that have them."""
    counts = [np.bincount(block.indices, minlength=block.shape[1]) for block in (left, right)]
    common = counts[0] * counts[1] > _DENSE_SHARE * left.shape[0] * right.shape[0]
    slots = np.where(common, np.cumsum(common) - 1, -1)
    dense = _dense_columns(left.indptr, left.indices, left.data, slots)
    gram = dense @ (dense if right is left else _dense_columns(right.indptr, right.indices, right.data, slots)).T
    starts = np.concatenate([[0], np.cumsum(np.where(common, 0, counts[1]))])
    _add_rare(gram, left.indptr, left.indices, left.data, right.indptr, right.indices, right.data, starts)
    return gram


@compiled
def _round_rows(values: NDArray[np.float64], indptr: NDArray[np.int64]) -> NDArray[np.float64]:
    """Round each row to its grid in place, and return the squared lengths."""
    squares = np.zeros(len(indptr) - 1)
    for row in range(len(squares)):
        entries = values[indptr[row] : indptr[row + 1]]
        square = 0.0
        for value in entries:
            square += value * value
        step = math.ldexp(1.0, math.frexp(math.sqrt(square))[1] - _GRID_BITS)
        inverse, square = 1 / step, 0.0
        for index in range(len(entries)):
            entries[index] = np.rint(entries[index] * inverse) * step
            square += entries[index] * entries[index]
        squares[row] = square
    return squares


@compiled
def _dense_columns(indptr: NDArray, indices: NDArray, values: NDArray, slots: NDArray) -> NDArray[np.float64]:
    dense = np.zeros((len(indptr) - 1, slots.max() + 1))
    for row in range(len(dense)):
        for entry in range(indptr[row], indptr[row + 1]):
            if slots[indices[entry]] >= 0:
                dense[row, slots[indices[entry]]] = values[entry]
    return dense


@compiled
def _add_rare(
    gram: NDArray,
    left_indptr: NDArray,
    left_indices: NDArray,
    left_values: NDArray,
    right_indptr: NDArray,
    right_indices: NDArray,
    right_values: NDArray,
    starts: NDArray,
) -> None:
    """Add the products of the columns that `starts` gives room to: those of the right block, by column."""
    holders, values, filled = np.empty(starts[-1], np.uint32), np.empty(starts[-1]), starts[:-1].copy()
    for row in range(gram.shape[1]):
        for entry in range(right_indptr[row], right_indptr[row + 1]):
            column = right_indices[entry]
            if filled[column] < starts[column + 1]:
                holders[filled[column]], values[filled[column]] = row, right_values[entry]
                filled[column] += 1
    for row in range(gram.shape[0]):
        sums = gram[row]
        for entry in range(left_indptr[row], left_indptr[row + 1]):
            column, value = left_indices[entry], left_values[entry]
            for other in range(np.uint64(starts[column]), np.uint64(starts[column + 1])):
                sums[holders[other]] += value * values[other]


@compiled
def _distances(gram: NDArray, left_squares: NDArray, right_squares: NDArray) -> Tile:
    tile = np.empty(gram.shape, np.float32)
    for row in range(gram.shape[0]):
        for column in range(gram.shape[1]):
            shared = gram[row, column]
            tile[row, column] = math.sqrt(max((left_squares[row] - shared) + (right_squares[column] - shared), 0.0))
    return tile
