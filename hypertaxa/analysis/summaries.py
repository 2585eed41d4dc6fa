"""What the report takes from a distance matrix. Each function reads it once, in blocks of rows."""

import numpy as np
import pandas as pd
from numba import njit
from numpy.typing import NDArray

from hypertaxa.analysis import umap
from hypertaxa.analysis.markers import markers
from hypertaxa.cohort import Cohort
from hypertaxa.evaluation import Tables
from hypertaxa.evaluation.matrix import Matrix, row_blocks
from hypertaxa.evaluation.ward import Tree

NEIGHBOURS = 10
HEAT_MAP_BINS = 320
SURVEYED_PAIRS = 20_000
# An organism sits among another class when MISPLACED_VOTES of its VOTERS nearest neighbours belong to it.
VOTERS, MISPLACED_VOTES = 5, 4
_PIVOTS = 64


def survey(matrix: Matrix, cohort: Cohort) -> Tables:
    """`pairs`: the distances of a sample of pairs, the same for every method."""
    left, right = _sampled_pairs(len(cohort))
    distances = np.empty(len(left), np.float32)
    for start, block in row_blocks(matrix, upper=True):
        inside = (left >= start) & (left < start + len(block))
        distances[inside] = block[left[inside] - start, right[inside] - start]
    return {"pairs": pd.DataFrame({"distance": distances})}


def views(matrix: Matrix, cohort: Cohort, evaluation: Tables, seed: int) -> Tables:
    """`neighbours`, `references`, `misplaced`, `umap`, `heat_map`, `heat_map_bins` and `markers` of one method."""
    n = len(cohort)
    marked = cohort.taxonomy.index.isin(cohort.origin.marked)
    nearest = _Nearest(np.ones(n, bool), np.ones(n, bool), umap.N_NEIGHBOURS - 1)
    references = _Nearest(marked, ~marked, NEIGHBOURS)
    bins = _heat_map_bins(cohort, evaluation["linkage"])
    sums = np.zeros((bins.max() + 1,) * 2)
    pivots = np.linspace(0, n - 1, min(n, _PIVOTS)).astype(int)
    to_pivots = np.empty((n, len(pivots)), np.float32)
    for start, block in row_blocks(matrix):
        nearest.update(start, block)
        references.update(start, block)
        _add_to_bins(sums, block, bins[start:], bins)
        to_pivots[start : start + len(block)] = block[:, pivots]
    graph = umap.fuzzy_graph(nearest.columns, nearest.distances)
    x, y = umap.layout(graph, umap.principal_coordinates(to_pivots), seed).T
    return {
        "neighbours": nearest.table(cohort),
        "references": references.table(cohort),
        "misplaced": _misplaced(cohort, nearest),
        "umap": pd.DataFrame({"organism": cohort.organisms, "x": x, "y": y}),
        "heat_map": _mean_distances(sums, np.bincount(bins)),
        "heat_map_bins": pd.DataFrame({"organism": cohort.organisms, "bin": bins}),
        "markers": markers(cohort, evaluation["clusters"]),
    }


def leaf_positions(linkage: pd.DataFrame) -> NDArray[np.int64]:
    """Each organism's place along the leaves of the tree."""
    return Tree(np.ascontiguousarray(linkage[["left", "right", "height", "size"]], float)).positions


def _heat_map_bins(cohort: Cohort, linkage: pd.DataFrame) -> NDArray[np.int32]:
    """Each organism's row: by lineage, and within one as in the tree. In a large cohort, several share a row."""
    n, lineages = len(cohort), cohort.taxonomy.reset_index(drop=True).iloc[np.argsort(leaf_positions(linkage))]
    order = lineages.sort_values(list(lineages), kind="stable").index.to_numpy()
    return (np.argsort(order) * min(n, HEAT_MAP_BINS) // n).astype(np.int32)


class _Nearest:
    """The nearest candidates of each query, nearest first, with ties in the order of ids."""

    def __init__(self, queries: NDArray[np.bool_], candidates: NDArray[np.bool_], k: int) -> None:
        self.queries, self.candidates = queries, candidates
        shape = len(queries), min(k, int(candidates.sum()) - int((queries & candidates).any()))
        self.columns, self.distances = np.zeros(shape, np.int32), np.full(shape, np.inf, np.float32)

    def update(self, start: int, block: NDArray[np.float32]) -> None:
        if self.columns.size:
            _keep_nearest(block, start, self.queries, self.candidates, self.columns, self.distances)

    def table(self, cohort: Cohort) -> pd.DataFrame:
        ids = cohort.taxonomy.index.to_numpy()
        columns, distances = self.columns[self.queries, :NEIGHBOURS], self.distances[self.queries, :NEIGHBOURS]
        return pd.DataFrame(
            {
                "organism": np.repeat(ids[self.queries], columns.shape[1]),
                "rank": np.tile(np.arange(1, columns.shape[1] + 1), len(columns)),
                "neighbour": ids[columns.ravel()],
                "distance": distances.ravel(),
            }
        )


def _misplaced(cohort: Cohort, nearest: _Nearest) -> pd.DataFrame:
    """Organisms among another class. Neighbours without a class have no vote."""
    found = []
    for level, labels in cohort.taxonomy.items():
        codes, classes = pd.factorize(labels)
        # In a smaller class, even an organism whose classmates are its nearest would be outvoted.
        large = np.flatnonzero(np.bincount(codes[codes >= 0]) > VOTERS - MISPLACED_VOTES + 1)
        around = codes[nearest.columns]
        votes = np.where(np.cumsum(around >= 0, axis=1) <= VOTERS, around, -1)
        against = (votes >= 0) & (votes != codes[:, None])
        support = (votes[:, :, None] == votes[:, None, :]).sum(axis=2) * against
        for row in np.flatnonzero((support.max(axis=1) >= MISPLACED_VOTES) & np.isin(codes, large)):
            first = support[row].argmax()
            organism, neighbour = cohort.organisms[row], cohort.organisms[nearest.columns[row, first]]
            own, among = classes[codes[row]], classes[votes[row, first]]
            found.append((level, organism, own, among, support[row, first], neighbour, nearest.distances[row, first]))
    table = pd.DataFrame(found, columns=["level", "organism", "class", "among", "votes", "neighbour", "distance"])
    return table.astype({"votes": np.int64, "distance": np.float32})


def _mean_distances(sums: NDArray[np.float64], sizes: NDArray[np.intp]) -> pd.DataFrame:
    """The mean over the pairs of different organisms in each cell."""
    means = sums / np.maximum(np.outer(sizes, sizes) - np.diag(sizes), 1)
    rows, columns = np.indices(means.shape, np.int32).reshape(2, -1)
    return pd.DataFrame({"row_bin": rows, "column_bin": columns, "distance": means.astype(np.float32).ravel()})


def _sampled_pairs(n: int) -> tuple[NDArray[np.intp], ...]:
    if n * (n - 1) // 2 <= SURVEYED_PAIRS:
        return np.triu_indices(n, 1)
    generator = np.random.default_rng(0)
    one = generator.integers(n, size=SURVEYED_PAIRS)
    other = (one + generator.integers(1, n, size=SURVEYED_PAIRS)) % n
    return np.minimum(one, other), np.maximum(one, other)


@njit(cache=True, nogil=True)
def _keep_nearest(
    block: NDArray, start: int, queries: NDArray, candidates: NDArray, columns: NDArray, distances: NDArray
) -> None:
    last = columns.shape[1] - 1
    for row in range(start, start + len(block)):
        if not queries[row]:
            continue
        farthest = np.float32(np.inf)
        for column, distance in enumerate(block[row - start]):
            if distance < farthest and candidates[column] and column != row:
                slot = last
                while slot > 0 and distances[row, slot - 1] > distance:
                    distances[row, slot], columns[row, slot] = distances[row, slot - 1], columns[row, slot - 1]
                    slot -= 1
                distances[row, slot], columns[row, slot] = distance, column
                farthest = distances[row, last]


@njit(cache=True, nogil=True)
def _add_to_bins(sums: NDArray, block: NDArray, row_bins: NDArray, column_bins: NDArray) -> None:
    for row in range(len(block)):
        totals = sums[row_bins[row]]
        for column, distance in enumerate(block[row]):
            totals[np.uint32(column_bins[column])] += distance
