"""How well metabolism follows the phylogeny: Mantel's test between distances and path lengths in the tree."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hypertaxa.analysis.analysis import Tables
from hypertaxa.analysis.descent import Descent
from hypertaxa.analysis.permanova import PERMUTATIONS
from hypertaxa.cohort import Cohort
from hypertaxa.compiled import compiled
from hypertaxa.evaluation.matrix import Matrix, row_blocks

MIN_TIPS = 5
MAX_TIPS = 500  # Of a larger tree, a random sample is taken.
TREE_NEIGHBOURS = 5
CURVE_BINS = 20
CLOSELY = 0.6
PARTLY = 0.25
SIGNIFICANT = 0.05

_SIGNAL_TYPES = {
    "organisms": int,
    "correlation": float,
    "p": float,
    "permutations": int,
    "nearest_agree": float,
    "verdict": object,
}
_CURVE_COLUMNS = ["tree_distance", "low", "median", "high"]


def phylogeny_signal(cohort: Cohort, matrix: Matrix, seed: int) -> Tables:
    """`phylogeny_signal` and `phylogeny_curve`. They have no rows without a tree, or if either distance is constant."""
    if cohort.tree is None or len(cohort.tree.organisms) < MIN_TIPS:
        return _tables([], [])
    generator = np.random.default_rng(seed)
    descent = Descent.of_tree(cohort.tree, cohort.taxonomy.index)
    tips = np.sort(generator.permutation(len(descent.rows))[:MAX_TIPS])
    paths = path_lengths(descent, tips)
    distances = _among(matrix, descent.rows[tips])
    pairs = np.triu_indices(len(tips), 1)
    if not (np.ptp(paths[pairs]) and np.ptp(distances[pairs])):
        return _tables([], [])

    orders = np.tile(np.arange(len(tips), dtype=np.uint32), (1 + PERMUTATIONS, 1))
    generator.permuted(orders[1:], axis=1, out=orders[1:])
    correlation, *by_chance = _correlations(_standard_ranks(paths), _standard_ranks(distances), orders)
    p = (1 + np.sum(np.array(by_chance) >= correlation - 1e-6)) / (1 + PERMUTATIONS)
    signal = (len(tips), correlation, p, PERMUTATIONS, _nearest_agree(paths, distances), _verdict(correlation, p))
    return _tables([signal], _curve(paths[pairs], distances[pairs]))


def path_lengths(descent: Descent, tips: NDArray[np.intp]) -> NDArray[np.float64]:
    """Between some tips, given by increasing position."""
    # Two tips part at the shallowest of the forks between neighbouring tips that lie between them.
    tip_nodes = np.flatnonzero(descent.is_tip)
    forks = descent.depths[descent.parents[tip_nodes[:-1] + 1]]
    forks = np.minimum.reduceat(forks[: tips[-1]], tips[:-1])
    depths = descent.depths[tip_nodes[tips]]
    paths = np.zeros((len(tips), len(tips)))
    for tip in range(len(tips) - 1):
        paths[tip, tip + 1 :] = depths[tip] + depths[tip + 1 :] - 2 * np.minimum.accumulate(forks[tip:])
    return (paths + paths.T).round(9)


def _among(matrix: Matrix, rows: NDArray[np.intp]) -> NDArray[np.float32]:
    distances = np.empty((len(rows), len(rows)), np.float32)
    for start, block in row_blocks(matrix):
        inside = (rows >= start) & (rows < start + len(block))
        distances[inside] = block[np.ix_(rows[inside] - start, rows)]
    return distances


def _standard_ranks(square: NDArray) -> NDArray[np.float32]:
    """The ranks of the pairs, with mean 0 and a sum of squares of 1 over a triangle."""
    pairs = np.triu_indices(len(square), 1)
    ranks = pd.Series(square[pairs]).rank().to_numpy()
    centred = ranks - ranks.mean()
    standard = np.zeros(square.shape, np.float32)
    standard[pairs] = centred / np.linalg.norm(centred)
    return standard + standard.T


@compiled(fastmath=True)
def _correlations(fixed: NDArray, permuted: NDArray, orders: NDArray) -> NDArray[np.float64]:
    correlations = np.zeros(len(orders))
    for index, order in enumerate(orders):
        for row in range(len(fixed)):
            line = permuted[order[row]]
            total = np.float32(0)
            for column in range(row):
                total += fixed[row, column] * line[order[column]]
            correlations[index] += total
    return correlations


def _nearest_agree(paths: NDArray[np.float64], distances: NDArray[np.float32]) -> float:
    itself = np.diag(np.full(len(paths), np.inf))
    to_nearest = paths[np.arange(len(paths)), (distances + itself).argmin(axis=1)]
    closer = (paths + itself < to_nearest[:, None]).sum(axis=1)
    return float(np.mean(closer < TREE_NEIGHBOURS))


def _verdict(correlation: float, p: float) -> str:
    if p >= SIGNIFICANT or correlation < PARTLY:
        return "hardly"
    return "closely" if correlation >= CLOSELY else "partly"


def _curve(paths: NDArray[np.float64], distances: NDArray[np.float32]) -> list[tuple[float, ...]]:
    bins = np.digitize(paths, np.linspace(paths.min(), paths.max(), CURVE_BINS, endpoint=False))
    return [
        (paths[bins == each].mean(), *np.quantile(distances[bins == each], [0.25, 0.5, 0.75]))
        for each in np.unique(bins)
    ]


def _tables(signal: list[tuple], curve: list[tuple[float, ...]]) -> Tables:
    return {
        "phylogeny_signal": pd.DataFrame(signal, columns=list(_SIGNAL_TYPES)).astype(_SIGNAL_TYPES),
        "phylogeny_curve": pd.DataFrame(curve, columns=_CURVE_COLUMNS, dtype=float),
    }
