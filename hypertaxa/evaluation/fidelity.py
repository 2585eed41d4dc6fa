"""How well a tree fits its distances: the silhouette of every cut and the cophenetic correlation, in one pass."""

import numpy as np
from numpy.typing import NDArray

from hypertaxa.compiled import compiled
from hypertaxa.evaluation.ward import Tree


class Fidelity:
    """Give it every block of rows once, and then read its results."""

    def __init__(self, tree: Tree, rows: NDArray[np.int64], most_clusters: int) -> None:
        self._rows = rows
        self._positions = tree.positions
        self._columns = rows[np.argsort(tree.positions)].astype(np.uint64)
        self._splits = tree.splits[: most_clusters - 1]
        # The height at which each leaf joins the one before it. Between two leaves, the highest of these counts.
        self._joins = np.zeros(len(rows))
        self._joins[tree.splits[:, 1]] = tree.linkage[::-1, 2]
        self._silhouette_sums = np.zeros(most_clusters + 1)
        self._moments = np.zeros(5)

    def add(self, start: int, block: NDArray[np.float32]) -> None:
        inside = slice(*np.searchsorted(self._rows, [start, start + len(block)]))
        lines = self._rows[inside] - start
        positions = self._positions[inside]
        running = np.zeros(len(self._columns) + 1)
        _add_silhouettes(block, lines, positions, self._columns, self._splits, running, self._silhouette_sums)
        _add_moments(block, lines, positions, self._columns, self._joins, self._moments)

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
        return float((xy - x * y) / np.sqrt((xx - x * x) * (yy - y * y)))


@compiled(error_model="numpy")
def _add_silhouettes(
    block: NDArray,
    lines: NDArray,
    positions: NDArray,
    columns: NDArray,
    splits: NDArray,
    running: NDArray,
    sums: NDArray,
) -> None:
    """Clusters are runs of leaves, so a running sum along the leaves gives the distance to any of them.

    A cluster's mean distance lies between those of its two halves. So as the cut gets finer, the nearest other
    cluster is the old one or a new half.
    """
    for index in range(len(lines)):
        line = block[lines[index]]
        position = positions[index]
        total = 0.0
        for leaf in range(len(columns)):
            total += line[columns[leaf]]
            running[leaf + 1] = total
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


@compiled
def _add_moments(
    block: NDArray, lines: NDArray, positions: NDArray, columns: NDArray, joins: NDArray, moments: NDArray
) -> None:
    for index in range(len(lines)):
        line = block[lines[index]]
        later = columns[positions[index] + 1 :]
        heights = joins[positions[index] + 1 :]
        height = x = y = xx = yy = xy = 0.0  # x is the distance, and y the height.
        for leaf in range(len(later)):
            distance = np.float64(line[later[leaf]])
            height = max(height, heights[leaf])
            x += distance
            y += height
            xx += distance * distance
            yy += height * height
            xy += distance * height
        for slot, moment in enumerate((x, y, xx, yy, xy)):
            moments[slot] += moment
