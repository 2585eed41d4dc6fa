"""Ward's tree of some of a matrix's organisms, and its cuts."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hypertaxa.compiled import compiled
from hypertaxa.evaluation.chain import ward_linkage
from hypertaxa.evaluation.matrix import Matrix, row_blocks

# Small trees share one pass over the matrix, up to this many pairs (256 MB) between them.
SHARED_PASS_PAIRS = 32_000_000


class Tree:
    """A linkage in SciPy's form, laid out so that every cluster is a run of consecutive leaves.

    Row s of `splits` is (start, middle, stop): the run that is cut in two to go from s + 1 clusters to s + 2.
    """

    def __init__(self, linkage: NDArray[np.float64]) -> None:
        self.linkage = linkage
        self.splits = np.empty((len(linkage), 3), np.int64)
        starts = np.zeros(2 * len(linkage) + 1, np.int64)  # Of each node's run.
        _lay_out(linkage, starts, self.splits)
        self.positions = starts[: len(linkage) + 1]

    @classmethod
    def from_table(cls, linkage: pd.DataFrame) -> "Tree":
        """From an evaluation's table `linkage`."""
        return cls(np.ascontiguousarray(linkage[["left", "right", "height", "size"]], float))

    def cut(self, k: int) -> NDArray[np.int64]:
        """Each organism's cluster, numbered from 0 along the leaves."""
        return np.searchsorted(np.sort(self.splits[: k - 1, 1]), self.positions, side="right")


def ward_trees(matrix: Matrix, subsets: Sequence[NDArray[np.int64]]) -> list[Tree]:
    """A tree for each increasing array of two or more rows. Equal subsets share one."""
    distinct = {rows.tobytes(): rows for rows in subsets}
    if isinstance(matrix, np.ndarray):
        trees = {name: Tree(ward_linkage(matrix, rows)) for name, rows in distinct.items()}
    else:
        trees = _from_blocks(matrix, list(distinct.values()))
    return [trees[rows.tobytes()] for rows in subsets]


def _from_blocks(matrix: Matrix, waiting: list[NDArray[np.int64]]) -> dict[bytes, Tree]:
    trees: dict[bytes, Tree] = {}
    while waiting:
        pairs = np.cumsum([len(rows) * (len(rows) - 1) // 2 for rows in waiting])
        together = max(int(np.searchsorted(pairs, SHARED_PASS_PAIRS)), 1)
        trees |= _in_one_pass(matrix, waiting[:together])
        waiting = waiting[together:]
    return trees


def _in_one_pass(matrix: Matrix, subsets: Sequence[NDArray[np.int64]]) -> dict[bytes, Tree]:
    condensed = [np.empty(len(rows) * (len(rows) - 1) // 2) for rows in subsets]
    for start, block in row_blocks(matrix, upper=True):
        for rows, distances in zip(subsets, condensed, strict=True):
            first, stop = np.searchsorted(rows, [start, start + len(block)])
            _condense(block, (rows - start).astype(np.uint64), first, stop, distances)
    return {rows.tobytes(): _in_place(len(rows), each) for rows, each in zip(subsets, condensed, strict=True)}


def _in_place(organisms: int, condensed: NDArray[np.float64]) -> Tree:
    import fastcluster

    # `fastcluster.linkage` copies its input even with preserve_input=False, which would double the memory.
    linkage = np.empty((organisms - 1, 4))
    fastcluster.linkage_wrap(organisms, condensed, linkage, fastcluster.mthidx["ward"])
    return Tree(linkage)


@compiled
def _condense(block: NDArray[np.float32], columns: NDArray, start: int, stop: int, condensed: NDArray) -> None:
    """Copy the pairs of the members from `start` to before `stop`. `columns` has each member's place in the block."""
    count = len(columns)
    for first in range(start, stop):
        line = block[columns[first]]
        later = columns[first + 1 :]
        target = condensed[first * (2 * count - first - 1) // 2 :]
        for second in range(len(later)):
            target[second] = line[later[second]]


@compiled
def _lay_out(linkage: NDArray[np.float64], starts: NDArray[np.int64], splits: NDArray[np.int64]) -> None:
    leaves = len(linkage) + 1
    for split in range(leaves - 1):
        merge = leaves - 2 - split
        left = int(linkage[merge, 0])
        start = starts[leaves + merge]
        middle = start + (1 if left < leaves else int(linkage[left - leaves, 3]))
        starts[left] = start
        starts[int(linkage[merge, 1])] = middle
        splits[split, 0] = start
        splits[split, 1] = middle
        splits[split, 2] = start + int(linkage[merge, 3])
