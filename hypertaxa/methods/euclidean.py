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
    tile = np.empty(gram.shape, np.float32)
    _fill_distances(gram, left_squares, right_squares, tile)
    return tile


def _on_grid(features: Features) -> tuple[Features, NDArray[np.float64]]:
    """The rounded rows, and their squared lengths."""
    squares = np.empty(features.shape[0])
    if isinstance(features, csr_array):
        values = features.data.astype(np.float64)
        _round_rows(values, features.indptr.astype(np.int64), squares)
        return csr_array((values, features.indices, features.indptr), shape=features.shape), squares
    dense = np.array(features, np.float64, order="C")
    _round_rows(dense.reshape(-1), np.arange(len(dense) + 1) * dense.shape[1], squares)
    return dense, squares


def sparse_gram(left: csr_array, right: csr_array) -> NDArray[np.float64]:
    """Common columns go through BLAS, and rare ones through a loop over the pairs that have them."""
    left_counts = np.bincount(left.indices, minlength=left.shape[1])
    right_counts = np.bincount(right.indices, minlength=right.shape[1])
    is_common = left_counts * right_counts > _DENSE_SHARE * left.shape[0] * right.shape[0]
    left_dense = _dense_columns(left, is_common)
    right_dense = left_dense if right is left else _dense_columns(right, is_common)
    gram = left_dense @ right_dense.T

    starts = np.concatenate([[0], np.cumsum(np.where(is_common, 0, right_counts))])
    holders = np.empty(starts[-1], np.uint32)
    values = np.empty(starts[-1])
    _list_by_column(right.indptr, right.indices, right.data, starts, starts.copy(), holders, values)
    _add_products(left.indptr, left.indices, left.data, starts, holders, values, gram)
    return gram


def _dense_columns(block: csr_array, is_wanted: NDArray[np.bool_]) -> NDArray[np.float64]:
    dense = np.zeros((block.shape[0], is_wanted.sum()))
    _scatter(block.indptr, block.indices, block.data, np.where(is_wanted, np.cumsum(is_wanted) - 1, -1), dense)
    return dense


@compiled
def _round_rows(values: NDArray[np.float64], indptr: NDArray[np.int64], squares: NDArray[np.float64]) -> None:
    """Round each row to its grid in place, and note its squared length."""
    for row in range(len(squares)):
        entries = values[indptr[row] : indptr[row + 1]]
        square = 0.0
        for index in range(len(entries)):
            square += entries[index] * entries[index]
        step = math.ldexp(1.0, math.frexp(math.sqrt(square))[1] - _GRID_BITS)
        inverse_step = 1 / step
        square = 0.0
        for index in range(len(entries)):
            entries[index] = np.rint(entries[index] * inverse_step) * step
            square += entries[index] * entries[index]
        squares[row] = square


@compiled
def _scatter(indptr: NDArray, indices: NDArray, data: NDArray, slots: NDArray, dense: NDArray) -> None:
    for row in range(len(dense)):
        for entry in range(indptr[row], indptr[row + 1]):
            if slots[indices[entry]] >= 0:
                dense[row, slots[indices[entry]]] = data[entry]


@compiled
def _list_by_column(
    indptr: NDArray,
    indices: NDArray,
    data: NDArray,
    starts: NDArray,
    next_free: NDArray,
    holders: NDArray,
    values: NDArray,
) -> None:
    """Fill `holders` and `values` with the entries of those columns that `starts` gives room to."""
    for row in range(len(indptr) - 1):
        for entry in range(indptr[row], indptr[row + 1]):
            column = indices[entry]
            if next_free[column] < starts[column + 1]:
                holders[next_free[column]] = row
                values[next_free[column]] = data[entry]
                next_free[column] += 1


@compiled
def _add_products(
    indptr: NDArray, indices: NDArray, data: NDArray, starts: NDArray, holders: NDArray, values: NDArray, gram: NDArray
) -> None:
    for row in range(len(gram)):
        sums = gram[row]
        for entry in range(indptr[row], indptr[row + 1]):
            column = indices[entry]
            value = data[entry]
            for other in range(np.uint64(starts[column]), np.uint64(starts[column + 1])):
                sums[holders[other]] += value * values[other]


@compiled
def _fill_distances(gram: NDArray, left_squares: NDArray, right_squares: NDArray, tile: Tile) -> None:
    for row in range(gram.shape[0]):
        for column in range(gram.shape[1]):
            shared = gram[row, column]
            square = (left_squares[row] - shared) + (right_squares[column] - shared)
            tile[row, column] = math.sqrt(0.0 if square < 0 else square)
