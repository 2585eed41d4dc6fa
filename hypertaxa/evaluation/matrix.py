"""Reading a distance matrix in blocks of rows, whether it lies in NumPy or in Zarr."""

from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from hypertaxa.cohort import Cohort
from hypertaxa.errors import InputError

BLOCK_ROWS = 1024
MOST_ORGANISMS_HELD = 20_000


class Matrix(Protocol):
    """A symmetric float32 matrix that gives an array for `matrix[rows, columns]`, both being slices."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, selection: Any, /) -> Any: ...


class SizeDifferences:
    """The baseline that knows size alone: the difference in the count of hyperedges, or else of KOs."""

    def __init__(self, cohort: Cohort) -> None:
        self._sizes = (cohort.hyperedge_counts if cohort.has_hyperedges else cohort.ko_counts).astype(np.float32)
        self.shape = (len(cohort), len(cohort))

    def __getitem__(self, selection: tuple[slice, slice], /) -> NDArray[np.float32]:
        differences = self._sizes[selection[0], None] - self._sizes[selection[1]]
        return np.abs(differences, out=differences)


def held(matrix: Matrix) -> Matrix:
    """In memory, unless it is large. It takes as much there as Ward's condensed copy would, and clusters faster."""
    if matrix.shape[0] > MOST_ORGANISMS_HELD:
        return matrix
    return np.ascontiguousarray(matrix[:, :], np.float32)


def mirrored(square: NDArray[np.float32]) -> NDArray[np.float32]:
    """Exactly symmetric: the upper triangle stands for both."""
    return np.where(np.tri(len(square), dtype=bool), square.T, square)


def check_distances(distances: NDArray[np.float32], method: str) -> None:
    if not (distances.min() >= 0 and distances.max() < np.inf):
        raise InputError(f"{method} gave a distance that is negative or not a number. Check its parameters.")


def row_blocks(matrix: Matrix, *, upper: bool = False) -> Iterator[tuple[int, NDArray[np.float32]]]:
    """Yield (first row, block). With `upper`, a block's columns start at its first row."""
    rows = getattr(matrix, "chunks", [BLOCK_ROWS])[0]  # Whole chunks, so that none is read twice.
    for start in range(0, matrix.shape[0], rows):
        yield start, np.ascontiguousarray(matrix[start : start + rows, start if upper else 0 :], np.float32)
