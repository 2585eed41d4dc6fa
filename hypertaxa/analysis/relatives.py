"""Who each organism's relatives are, and how far its features lie from theirs."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hypertaxa.analysis.descent import Descent, nested_classes
from hypertaxa.cohort import Cohort
from hypertaxa.compiled import compiled

MIN_RELATIVES = 3
TREE_CUTS = 0.5 ** np.arange(7)  # The heights at which a tree is cut into clades, as shares of the root's.


@dataclass(frozen=True, eq=False)
class Circle:
    """One way to choose relatives.

    An organism's relatives are those of its class in `classes` that are not of its class in `subclasses`, or else
    its row of `neighbours`. Leaving out the subclass makes the lone genus of a family comparable to the others.
    `distances` are 1 − Σ shared / Σ either over the relatives, and NaN for an organism with too few.
    """

    basis: str
    level: str
    distances: NDArray[np.float64]
    classes: NDArray[np.intp]
    subclasses: NDArray[np.intp] | None = None
    neighbours: NDArray[np.int32] | None = None

    def relatives_of(self, row: int) -> NDArray:
        if self.neighbours is not None:
            return self.neighbours[row]
        assert self.subclasses is not None
        return np.flatnonzero((self.classes == self.classes[row]) & (self.subclasses != self.subclasses[row]))


def circles(cohort: Cohort, present: csr_array, neighbours: NDArray[np.int32]) -> Iterator[Circle]:
    """From the best to the worst: the taxonomy from its finest level up, the tree, and the most similar organisms."""
    levels = [str(level) for level in cohort.taxonomy]
    yield from _nested_circles("taxonomy", levels, nested_classes(cohort.taxonomy), present)
    if cohort.tree is not None:
        clades = _clades(Descent.of_tree(cohort.tree, cohort.taxonomy.index), len(cohort))
        yield from _nested_circles("tree", [""] * len(TREE_CUTS), clades, present)
    counts = np.diff(present.indptr)
    shared = np.zeros(len(cohort))
    _add_shared_with(present.indptr, present.indices, neighbours, np.zeros(present.shape[1], np.int32), shared)
    distances = _pooled_distances(shared, counts * neighbours.shape[1] + counts[neighbours].sum(axis=1))
    yield Circle("neighbours", "", distances, np.zeros(len(cohort), np.intp), neighbours=neighbours)


def _nested_circles(basis: str, levels: list[str], nested: NDArray[np.intp], present: csr_array) -> Iterator[Circle]:
    counts = np.diff(present.indptr)
    subclasses = np.arange(len(counts))
    finer = np.array([np.ones(len(counts)), counts, counts])
    for level, classes in zip(levels[::-1], nested.T[::-1], strict=True):
        # For each organism, over its class: the members, their features, and the features that it shares with them.
        sums = np.array([np.bincount(classes)[classes], np.bincount(classes, counts)[classes], np.zeros(len(counts))])
        order = np.argsort(classes, kind="stable")
        bounds = np.append(0, np.cumsum(np.bincount(classes)))
        holders = np.zeros(present.shape[1], np.int32)
        _add_shared_in_classes(present.indptr, present.indices, order, bounds, holders, sums[2])
        relatives, theirs, shared = sums - finer
        distances = _pooled_distances(shared, counts * relatives + theirs)
        yield Circle(basis, level, np.where(relatives >= MIN_RELATIVES, distances, np.nan), classes, subclasses)
        subclasses = classes
        finer = sums


def _pooled_distances(shared: NDArray, both_counts: NDArray) -> NDArray[np.float64]:
    return (both_counts - 2 * shared) / np.maximum(both_counts - shared, 1)


def _clades(descent: Descent, organisms: int) -> NDArray[np.intp]:
    """Organisms × cuts, as `nested_classes` gives them. An organism that is not in the tree is alone."""
    clades = np.full((organisms, len(TREE_CUTS)), np.nan)
    for cut, share in enumerate(TREE_CUTS):
        starts_clade = np.zeros(len(descent.rows), bool)
        is_cut_off = descent.heights[descent.parents[1:]] > share * descent.heights[0]
        starts_clade[descent.first_tips[1:][is_cut_off]] = True
        clades[descent.rows, cut] = np.cumsum(starts_clade)
    return nested_classes(pd.DataFrame(clades))


@compiled
def _add_shared_in_classes(
    indptr: NDArray, indices: NDArray, order: NDArray, bounds: NDArray, holders: NDArray, shared: NDArray
) -> None:
    """The rows of class c are `order[bounds[c]:bounds[c + 1]]`. `holders` is scratch space, all 0."""
    for each in range(len(bounds) - 1):
        rows = order[bounds[each] : bounds[each + 1]]
        for row in rows:
            for column in indices[indptr[row] : indptr[row + 1]]:
                holders[column] += 1
        for row in rows:
            total = 0
            for column in indices[indptr[row] : indptr[row + 1]]:
                total += holders[column]
            shared[row] += total
        for column in range(len(holders)):
            holders[column] = 0


@compiled
def _add_shared_with(indptr: NDArray, indices: NDArray, others: NDArray, holder: NDArray, shared: NDArray) -> None:
    """The features that each row shares with its `others`. `holder` is scratch space, all 0."""
    for row in range(len(others)):
        for column in indices[indptr[row] : indptr[row + 1]]:
            holder[column] = row + 1
        total = 0
        for other in others[row]:
            for column in indices[indptr[other] : indptr[other + 1]]:
                total += holder[column] == row + 1
        shared[row] += total
