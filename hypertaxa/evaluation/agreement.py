"""How well a tree's cuts agree with classes."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hypertaxa.evaluation.ward import Tree


def homogeneities(tree: Tree, classes: NDArray[np.int64], most_clusters: int) -> NDArray[np.float64]:
    """1 − H(class | cluster) / H(class), indexed by the number of clusters. Each split changes one cluster's term."""
    along_leaves = classes[np.argsort(tree.positions)]

    def disorder(start: int, stop: int) -> float:
        counts = np.bincount(along_leaves[start:stop])
        counts = counts[counts > 0]
        return float(np.sum(counts * np.log((stop - start) / counts)))

    whole = disorder(0, len(classes))
    splits = tree.splits[: most_clusters - 1]
    gains = [disorder(start, stop) - disorder(start, middle) - disorder(middle, stop) for start, middle, stop in splits]
    explained = np.cumsum([0, *gains]) / whole if whole else np.ones(most_clusters)
    return np.concatenate([[np.nan], explained.clip(0, 1).round(12)])


def overlaps(first: NDArray[np.int64], second: NDArray[np.int64], rows: int) -> csr_array:
    """The contingency table of two labellings."""
    return csr_array((np.ones(len(first), np.int64), (first, second)), shape=(rows, second.max() + 1))


def best_matches(clusters: NDArray[np.int64], others: NDArray[np.int64], k: int) -> NDArray[np.float64]:
    """For each of k clusters, its Jaccard index with the most similar of `others`; NaN if it has no member."""
    shared = overlaps(clusters, others, k).tocoo()
    either = np.bincount(clusters)[shared.row] + np.bincount(others)[shared.col] - shared.data
    best = np.full(k, np.nan)
    np.fmax.at(best, shared.row, shared.data / either)
    return best
