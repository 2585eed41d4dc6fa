"""Products of float32 vectors with some rows of a table. BLAS's results would depend on its threads."""

import numpy as np
from numpy.typing import NDArray

from hypertaxa.compiled import compiled

Floats = NDArray[np.floating]  # Of 32 bits, which NumPy's annotations lose in a product with a Python float.


def weighted_sum(table: Floats, rows: NDArray[np.intp], weights: Floats) -> Floats:
    """`weights @ table[rows]`."""
    total = np.zeros(table.shape[1], np.float32)
    _add_weighted(table, rows, weights, total)
    return total


def products(table: Floats, rows: NDArray[np.intp], vector: Floats) -> Floats:
    """`table[rows] @ vector`."""
    found = np.empty(len(rows), np.float32)
    _fill_products(table, rows, vector, found)
    return found


@compiled
def _add_weighted(table: Floats, rows: NDArray[np.intp], weights: Floats, total: Floats) -> None:
    for index in range(len(rows)):
        row = np.uint64(rows[index])
        weight = weights[index]
        for column in range(len(total)):
            total[column] += weight * table[row, column]


@compiled(fastmath={"reassoc", "contract"})
def _fill_products(table: Floats, rows: NDArray[np.intp], vector: Floats, found: Floats) -> None:
    for index in range(len(rows)):
        row = np.uint64(rows[index])
        total = np.float32(0)
        for column in range(len(vector)):
            total += table[row, column] * vector[column]
        found[index] = total


@compiled(fastmath={"reassoc", "contract"})
def dot(left: Floats, right: Floats) -> float:
    total = np.float32(0)
    for index in range(len(left)):
        total += left[index] * right[index]
    return total  # type: ignore[return-value]
