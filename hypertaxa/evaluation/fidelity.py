"""How well a tree fits its distances: the silhouette of every cut and the cophenetic correlation, in one pass."""

import numpy as np
from numpy.typing import NDArray

from hypertaxa.compiled import compiled
from hypertaxa.evaluation.ward import Tree


class Fidelity:
    """Give it every block of rows once, and then read its results."""

    def __init__(self, tree: Tree, rows: NDArray[np.int64], most_clusters: int) -> None:
        self._rows, self._positions = rows, tree.positions
        self._columns = rows[np.argsort(tree.positions)].astype(np.uint64)
        self._splits = tree.splits[: most_clusters - 1]
        # The height at which each leaf joins the one before it. Between two leaves, the highest of these counts.
        self._joins = np.zeros(len(rows))
        self._joins[tree.splits[:, 1]] = tree.linkage[::-1, 2]
        self._silhouette_sums = np.zeros(most_clusters + 1)
        self._moments = np.zeros(5)

    def add(self, start: int, block: NDArray[np.float32]) -> None:
        inside = slice(*np.searchsorted(self._rows, [start, start + len(block)]))
        lines, positions = self._rows[inside] - start, self._positions[inside]
        _add_silhouettes(block, lines, positions, self._columns, self._splits, self._silhouette_sums)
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
    block: NDArray, lines: NDArray, positions: NDArray, columns: NDArray, splits: NDArray, sums: NDArray
) -> None:
    """Clusters are runs of leaves, so a running sum along the leaves gives the distance to any of them.

    A cluster's mean distance lies between those of its two halves. So as the cut gets finer, the nearest other
    cluster is the old one or a new half.
    """
    running = np.zeros(len(columns) + 1)
    for index in range(len(lines)):
        line, position, total = block[lines[index]], positions[index], 0.0
        for leaf in range(len(columns)):
            total += line[columns[leaf]]
            running[leaf + 1] = total
        own, nearest, alone = 0.0, np.inf, False
        for split in range(len(splits)):
            for half in range(2):
                start, stop = splits[split, half], splits[split, half + 1]
                summed = running[stop] - running[start]
                if start <= position < stop:
                    own, alone = summed / (stop - start - 1), stop - start == 1
                else:
                    nearest = min(nearest, summed / (stop - start))
            if not alone and own != nearest:
                sums[split + 2] += (nearest - own) / max(nearest, own)


@compiled
def _add_moments(
    block: NDArray, lines: NDArray, positions: NDArray, columns: NDArray, joins: NDArray, moments: NDArray
) -> None:
    for index in range(len(lines)):
        line, later, heights = block[lines[index]], columns[positions[index] + 1 :], joins[positions[index] + 1 :]
        height = x = y = xx = yy = xy = 0.0
        for leaf in range(len(later)):
            distance, height = np.float64(line[later[leaf]]), max(height, heights[leaf])
            x, y = x + distance, y + height
            xx, yy, xy = xx + distance * distance, yy + height * height, xy + distance * height
        for slot, moment in enumerate((x, y, xx, yy, xy)):
            moments[slot] += moment
