"""How organisms descend from each other, by their tree or their taxonomy, and what that does to a trait."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hypertaxa.compiled import compiled
from hypertaxa.phylogeny import Phylogeny

# Share of the tree's depth that each tip gets as its own, for errors of annotation. It is 1 − λ in Pagel's terms.
TIP_NOISE = 0.02
_GAIN_SURCHARGE = 1e-6  # Of two histories with as many changes, the one with fewer origins is taken.
_JOINED_AT_ONCE = 1000  # A wider class is joined in batches, so that time stays linear.
_SHORTEST_JOIN = 1e-3  # Keeps a depth in the tree of identical organisms.


@dataclass(frozen=True, eq=False)
class Descent:
    """A tree in preorder, as in `Phylogeny`. `rows` has the cohort's row of each tip, in the order of the tips."""

    parents: NDArray[np.int32]
    lengths: NDArray[np.float64]
    rows: NDArray[np.intp]

    @classmethod
    def of_tree(cls, tree: Phylogeny, organisms: pd.Index) -> Descent:
        """A tree without branch lengths gets equal ones."""
        lengths = np.nan_to_num(tree.lengths).clip(0)
        lengths[0] = 0
        if not lengths.any():
            lengths[1:] = 1
        return cls(tree.parents, lengths, organisms.get_indexer(tree.organisms))

    @classmethod
    def of_taxonomy(cls, classes: NDArray[np.intp], rows: NDArray[np.intp]) -> Descent:
        """The tree of `classes[rows]`, as `nested_classes` gives them. Each level adds 1 to the depth."""
        rows = rows[np.lexsort(classes[rows].T[::-1])]
        lineages = np.column_stack([classes[rows], rows])
        is_new = np.ones(lineages.shape, bool)
        is_new[1:] = lineages[1:] != lineages[:-1]
        nodes = np.where(is_new, np.cumsum(is_new).reshape(is_new.shape), 0)
        nodes = np.maximum.accumulate(nodes)
        above = np.column_stack([np.zeros(len(rows), int), nodes[:, :-1]])
        parents = np.append(-1, above[is_new]).astype(np.int32)
        labels = np.full(len(parents), "", object)
        labels[nodes[:, -1]] = "tip"
        tree = Phylogeny(parents, np.ones(len(parents)), tuple(labels)).pruned(["tip"])
        assert tree is not None
        return cls(tree.parents, tree.lengths, rows)

    @cached_property
    def is_tip(self) -> NDArray[np.bool_]:
        return np.bincount(self.parents[1:], minlength=len(self.parents)) == 0

    @cached_property
    def first_tips(self) -> NDArray[np.intp]:
        """A node's tips are consecutive, and this is the first."""
        return np.cumsum(self.is_tip) - self.is_tip

    @cached_property
    def sizes(self) -> NDArray[np.intp]:
        """The number of tips below each node."""
        return self._summed_upwards(self.is_tip.astype(np.intp))

    @cached_property
    def depths(self) -> NDArray[np.float64]:
        """Each node's distance from the root."""
        depths = self.lengths.tolist()
        for node, parent in enumerate(self.parents[1:].tolist(), 1):
            depths[node] += depths[parent]
        return np.array(depths)

    @cached_property
    def heights(self) -> NDArray[np.float64]:
        """Each node's mean distance to its tips."""
        return self._summed_upwards(self.depths * self.is_tip) / self.sizes - self.depths

    def _summed_upwards(self, values: NDArray) -> NDArray:
        sums = values.tolist()
        parents = self.parents.tolist()
        for node in range(len(sums) - 1, 0, -1):
            sums[parents[node]] += sums[node]
        return np.array(sums)

    def states(self, trait: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Each node's state in the history with the fewest changes (Sankoff), given that of each tip."""
        absent = np.zeros(len(self.parents))
        absent[self.is_tip] = np.where(trait, np.inf, 0)
        present = np.zeros(len(self.parents))
        present[self.is_tip] = np.where(trait, 0, np.inf)
        return _cheapest_history(self.parents, absent, present)

    def changes(self, states: NDArray[np.bool_]) -> NDArray[np.intp]:
        """The nodes that differ from their parents."""
        return 1 + np.flatnonzero(states[1:] != states[self.parents[1:]])

    def contrasts(self, values: NDArray[np.float32]) -> NDArray[np.float32]:
        """Felsenstein's independent contrasts of each column of tips × columns, which is overwritten.

        They are the columns whitened with the tree's covariance and freed of their mean, in linear time.
        """
        _contrast_in_place(values, *self._joins)
        return values[1:]

    @cached_property
    def _joins(self) -> tuple[NDArray, ...]:
        """From the tips down to the root: the two rows that are joined, and the variance of each."""
        noisy_lengths = (self.lengths + self.is_tip * TIP_NOISE * self.heights[0]).tolist()
        parents = self.parents.tolist()
        first_tips = self.first_tips.tolist()
        joined: dict[int, tuple[int, float]] = {}
        joins = []
        for node in range(len(parents) - 1, 0, -1):
            row = first_tips[node]
            variance = noisy_lengths[node] + (joined[node][1] if node in joined else 0)
            if parents[node] in joined:
                other_row, other_variance = joined[parents[node]]
                joins.append((row, other_row, variance, other_variance))
                variance = variance * other_variance / (variance + other_variance)
            joined[parents[node]] = row, variance
        table = np.array(joins).reshape(-1, 4)
        return table[:, :2].astype(np.intp), table[:, 2:].copy()


def resolved(descent: Descent, present: csr_array) -> Descent:
    """A taxonomy's tree in which the members of each class are joined by their features, with average linkage.

    A taxonomy takes a class's members to be equally related. They are not, and their features show it.
    """
    tip_rows = descent.rows.tolist()
    counts = np.diff(present.indptr)
    parents = descent.parents.tolist()
    members: list[list[_Clade]] = [[] for _ in parents]
    for node in range(len(parents) - 1, -1, -1):
        if descent.is_tip[node]:
            clade = _Clade(0.0, tip_rows[descent.first_tips[node]], ())
        else:
            clade = _joined(members[node], descent.heights[node] - 1, present, counts)
        members[parents[node]].append(clade)

    nodes: list[tuple[int, float]] = []
    rows = []
    waiting = [(clade, -1, clade.height)]
    while waiting:
        clade, parent, parent_height = waiting.pop()
        waiting += [(child, len(nodes), clade.height) for child in clade.children]
        nodes.append((parent, max(parent_height - clade.height, 0)))
        if not clade.children:
            rows.append(clade.fullest)
    new_parents, lengths = zip(*nodes, strict=True)
    return Descent(np.array(new_parents, np.int32), np.array(lengths), np.array(rows))


class _Clade(NamedTuple):
    height: float
    fullest: int  # The row of the member with the most features, which stands for the clade.
    children: tuple[_Clade, ...]


def _joined(clades: list[_Clade], floor: float, present: csr_array, counts: NDArray) -> _Clade:
    """Join clades at `floor` plus their Jaccard distance."""
    import fastcluster  # It imports scipy.spatial, which is slow.

    if len(clades) > _JOINED_AT_ONCE:
        clades = sorted(clades, key=lambda clade: counts[clade.fullest])
        starts = range(0, len(clades), _JOINED_AT_ONCE)
        batches = [_joined(clades[start : start + _JOINED_AT_ONCE], floor, present, counts) for start in starts]
        return _joined(batches, floor, present, counts)
    if len(clades) == 1:
        return clades[0]
    rows = [clade.fullest for clade in clades]
    held = present[rows].toarray().astype(np.float32)
    shared = held @ held.T
    either = np.maximum(counts[rows, None] + counts[rows] - shared, 1)
    distances = 1 - (shared / either)[np.triu_indices(len(rows), 1)]
    clades = list(clades)
    for left, right, distance, _ in fastcluster.linkage(distances, "average"):
        pair = clades[int(left)], clades[int(right)]
        fullest = max((clade.fullest for clade in pair), key=counts.__getitem__)
        clades.append(_Clade(floor + max(distance, _SHORTEST_JOIN), fullest, pair))
    return clades[-1]


def nested_classes(taxonomy: pd.DataFrame) -> NDArray[np.intp]:
    """Organisms × levels: a number for each lineage down to that level.

    An organism that lacks a class, and all finer ones, is alone from there on.
    """
    is_known = (taxonomy.notna() & (taxonomy != "")).to_numpy(bool)
    has_finer = np.logical_or.accumulate(is_known[:, ::-1], axis=1)[:, ::-1]
    classes = np.zeros(taxonomy.shape, np.intp)
    above = np.zeros(len(taxonomy), np.intp)
    for level, (_, labels) in enumerate(taxonomy.items()):
        codes = np.where(has_finer[:, level], pd.factorize(labels)[0] + 1, -1 - np.arange(len(taxonomy)))
        above = np.unique(above * 3 * len(taxonomy) + codes, return_inverse=True)[1]
        classes[:, level] = above
    return classes


@compiled
def _cheapest_history(parents: NDArray, absent: NDArray, present: NDArray) -> NDArray[np.bool_]:
    """`absent` and `present` become the cost of each node's clade, given the node's state."""
    gain = 1 + _GAIN_SURCHARGE
    for node in range(len(parents) - 1, 0, -1):
        absent[parents[node]] += min(absent[node], present[node] + gain)
        present[parents[node]] += min(absent[node] + 1, present[node])
    states = np.empty(len(parents), np.bool_)
    states[0] = present[0] + _GAIN_SURCHARGE < absent[0]
    for node in range(1, len(parents)):
        if states[parents[node]]:
            states[node] = present[node] <= absent[node] + 1
        else:
            states[node] = present[node] + gain < absent[node]
    return states


@compiled
def _contrast_in_place(values: NDArray, rows: NDArray, variances: NDArray) -> None:
    """Each join leaves the ancestor's estimate in its first row, and the contrast in its second."""
    for join in range(len(rows)):
        first = values[rows[join, 0]]
        second = values[rows[join, 1]]
        total = variances[join, 0] + variances[join, 1]
        pull = np.float32(variances[join, 0] / total)
        scale = np.float32(total**-0.5)
        for column in range(len(first)):
            difference = second[column] - first[column]
            first[column] += pull * difference
            second[column] = scale * difference
