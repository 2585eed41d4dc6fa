"""How well a tree fits its distances: the silhouette of every cut and the cophenetic correlation, in one pass."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hypertaxa.compiled import compiled, subroutine
from hypertaxa.evaluation.ward import Tree

# Sums over all pairs, of their distance x and of the height y at which they join.
_X, _Y, _XX, _YY, _XY = range(5)


class _Leaves(NamedTuple):
    """A tree along its leaves. Every leaf but the first starts the right half of exactly one split."""

    columns: NDArray[np.uint64]  # Each leaf's, in the matrix.
    splits: NDArray[np.int64]  # The highest few.
    stops: NDArray[np.int64]  # Where the half that a leaf starts ends.
    heights: NDArray[np.float64]  # Of that half's split.


class Fidelity:
    """Give it every block of rows once, and then read its results."""

    def __init__(self, tree: Tree, rows: NDArray[np.int64], most_clusters: int) -> None:
        self._rows = rows
        self._positions = tree.positions
        _, middles, stops = tree.splits.T
        columns = rows[np.argsort(tree.positions)].astype(np.uint64)
        self._leaves = _Leaves(columns, tree.splits[: most_clusters - 1], np.zeros_like(rows), np.zeros(len(rows)))
        self._leaves.stops[middles] = stops
        self._leaves.heights[middles] = tree.linkage[::-1, 2]
        self._silhouette_sums = np.zeros(most_clusters + 1)
        self._moments = np.zeros(5)

    def add(self, start: int, block: NDArray[np.float32]) -> None:
        inside = slice(*np.searchsorted(self._rows, [start, start + len(block)]))
        lines = self._rows[inside] - start
        positions = self._positions[inside]
        running = np.zeros(len(self._rows) + 1)
        _add_lines(block, lines, positions, self._leaves, running, self._silhouette_sums, self._moments)

    def silhouettes(self) -> NDArray[np.float64]:
        """The mean silhouette, indexed by the number of clusters. It is defined from 2 to n − 1."""
        means = self._silhouette_sums / len(self._rows)
        means[:2] = means[len(self._rows) :] = np.nan
        return means

    def cophenetic(self) -> float:
        """Pearson's correlation of distances with the heights at which pairs join; NaN if either is constant."""
        x, y, xx, yy, xy = self._moments / (len(self._rows) * (len(self._rows) - 1) / 2)
        if xx - x * x <= 1e-12 * xx or yy - y * y <= 1e-12 * yy:
            return float("nan")
        correlation = (xy - x * y) / np.sqrt((xx - x * x) * (yy - y * y))
        return float(np.clip(correlation, -1, 1))  # Rounding can take a perfect fit past 1.


@compiled
def _add_lines(
    block: NDArray,
    lines: NDArray,
    positions: NDArray,
    leaves: _Leaves,
    running: NDArray,
    silhouette_sums: NDArray,
    moments: NDArray,
) -> None:
    """Clusters are runs of leaves, so a running sum along the leaves gives the distance to any of them."""
    columns = leaves.columns
    for index in range(len(lines)):
        line = block[lines[index]]
        total = 0.0
        squares = 0.0
        for leaf in range(len(columns)):
            distance = np.float64(line[columns[leaf]])
            total += distance
            squares += distance * distance
            running[leaf + 1] = total
        moments[_X] += total / 2  # Each pair is in two lines.
        moments[_XX] += squares / 2
        _add_silhouettes(positions[index], leaves.splits, running, silhouette_sums)
        _add_heights(positions[index], leaves, running, moments)


@subroutine(error_model="numpy")
def _add_silhouettes(position: int, splits: NDArray, running: NDArray, sums: NDArray) -> None:
    """A cluster's mean distance lies between those of its two halves.

    So as the cut gets finer, the nearest other cluster is the old one or a new half.
    """
    own = 0.0
    nearest = np.inf
    alone = False
    for split in range(len(splits)):
        for half in range(2):
            start = splits[split, half]
            stop = splits[split, half + 1]
            summed = running[stop] - running[start]
            if start <= position < stop:
                own = summed / (stop - start - 1)
                alone = stop - start == 1
            else:
                nearest = min(nearest, summed / (stop - start))
        if not alone and own != nearest:
            sums[split + 2] += (nearest - own) / max(nearest, own)


@subroutine
def _add_heights(position: int, leaves: _Leaves, running: NDArray, moments: NDArray) -> None:
    """The leaves after this one are the right halves of ever higher splits, each of which joins it at one height."""
    start = position + 1
    while start < len(leaves.columns):
        stop = leaves.stops[start]
        height = leaves.heights[start]
        moments[_Y] += height * (stop - start)
        moments[_YY] += height * height * (stop - start)
        moments[_XY] += height * (running[stop] - running[start])
        start = stop
