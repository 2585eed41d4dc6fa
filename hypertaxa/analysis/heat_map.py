"""The distance matrix in the taxonomy's order, reduced to what a picture can show."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hypertaxa.analysis.analysis import Analysis, Tables
from hypertaxa.cohort import Cohort
from hypertaxa.compiled import compiled
from hypertaxa.evaluation.matrix import Matrix, row_blocks
from hypertaxa.evaluation.ward import Tree

HEAT_MAP_BINS = 320


def heat_map(matrix: Matrix, cohort: Cohort, evaluation: Tables) -> Tables:
    """`heat_map_bins` has each organism's row, and `heat_map` the mean distance in each cell."""
    bins = _bins(cohort, evaluation["linkage"])
    sums = np.zeros((bins.max() + 1,) * 2)
    for start, block in row_blocks(matrix):
        _add_to_bins(sums, block, bins[start:], bins)
    return {
        "heat_map": _mean_distances(sums, np.bincount(bins)),
        "heat_map_bins": pd.DataFrame({"organism": cohort.organisms, "bin": bins}),
    }


def leaf_positions(linkage: pd.DataFrame) -> NDArray[np.int64]:
    """Each organism's place along the leaves of the tree."""
    return Tree.from_table(linkage).positions


def _bins(cohort: Cohort, linkage: pd.DataFrame) -> NDArray[np.int32]:
    """By lineage, and within one as in the tree. In a large cohort, several organisms share a bin."""
    lineages = cohort.taxonomy.reset_index(drop=True).iloc[np.argsort(leaf_positions(linkage))]
    order = lineages.sort_values(list(lineages), kind="stable").index.to_numpy()
    bin_count = min(len(cohort), HEAT_MAP_BINS)
    return (np.argsort(order) * bin_count // len(cohort)).astype(np.int32)


def _mean_distances(sums: NDArray[np.float64], sizes: NDArray[np.intp]) -> pd.DataFrame:
    """The mean over the pairs of different organisms in each cell."""
    means = sums / np.maximum(np.outer(sizes, sizes) - np.diag(sizes), 1)
    rows, columns = np.indices(means.shape, np.int32).reshape(2, -1)
    return pd.DataFrame({"row_bin": rows, "column_bin": columns, "distance": means.astype(np.float32).ravel()})


@compiled
def _add_to_bins(sums: NDArray, block: NDArray, row_bins: NDArray, column_bins: NDArray) -> None:
    for row in range(len(block)):
        totals = sums[row_bins[row]]
        for column, distance in enumerate(block[row]):
            totals[np.uint32(column_bins[column])] += distance


ANALYSIS = Analysis("heat_map", "featured", ("matrix", "cohort", "evaluation"), heat_map)
