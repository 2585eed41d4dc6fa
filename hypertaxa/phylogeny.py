"""A rooted tree whose tips are organisms."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray


@dataclass(frozen=True, eq=False, repr=False)
class Phylogeny:
    """Nodes are in preorder, so node 0 is the root and a parent comes before its children.

    `parents` is −1 at the root. `lengths` are those of the branches above the nodes. `labels` has the organism at
    each tip, and "" at an inner node. A node may have more than two children.
    """

    parents: NDArray[np.int32]
    lengths: NDArray[np.float64]
    labels: tuple[str, ...]

    def __repr__(self) -> str:
        return f"Phylogeny({len(self.organisms):,} tips)"

    @classmethod
    def from_linkage(cls, linkage: pd.DataFrame, organisms: Sequence[str]) -> Phylogeny:
        """From an evaluation's table `linkage`. A node lies as far above its tips as the height of its merge."""
        children = linkage[["left", "right"]].to_numpy(np.int64).tolist()
        heights = [0.0] * len(organisms) + linkage["height"].tolist()
        parents: list[int] = []
        lengths = []
        labels = []
        pending = [(len(heights) - 1, -1, heights[-1])]
        while pending:
            node, parent, parent_height = pending.pop()
            is_tip = node < len(organisms)
            if not is_tip:
                pending += [(child, len(parents), heights[node]) for child in reversed(children[node - len(organisms)])]
            parents.append(parent)
            lengths.append(max(parent_height - heights[node], 0.0))
            labels.append(organisms[node] if is_tip else "")
        return cls(np.array(parents, np.int32), np.array(lengths), tuple(labels))

    @property
    def organisms(self) -> list[str]:
        """The tips, in the order in which they are drawn."""
        return [label for label in self.labels if label]

    @property
    def tips(self) -> NDArray[np.intp]:
        """The nodes of `organisms`."""
        return np.flatnonzero([bool(label) for label in self.labels])

    def depths(self) -> NDArray[np.float64]:
        """Each node's distance from the root."""
        lengths = self.lengths.tolist()
        depths = [0.0]
        for node, parent in enumerate(self.parents[1:].tolist(), 1):
            depths.append(depths[parent] + lengths[node])
        return np.array(depths)

    def positions(self, of_tips: ArrayLike) -> NDArray[np.float64]:
        """Where each node is drawn, given where the tips are: midway between its outermost children."""
        positions = np.zeros(len(self.parents))
        positions[self.tips] = of_tips
        of_children: list[list[float]] = [[] for _ in self.labels]
        for node in reversed(range(len(positions))):
            if of_children[node]:
                positions[node] = (min(of_children[node]) + max(of_children[node])) / 2
            of_children[self.parents[node]].append(positions[node])
        return positions

    def pruned(self, organisms: Collection[str]) -> Phylogeny | None:
        """The tree of those tips, with their distances unchanged. None if it has none of them."""
        wanted = set(organisms) - {""}
        parents = self.parents.tolist()
        is_wanted = [label in wanted for label in self.labels]
        live_children = [0] * len(parents)
        for node in range(len(parents) - 1, 0, -1):
            if is_wanted[node] or live_children[node]:
                live_children[parents[node]] += 1
        kept = [node for node in range(len(parents)) if is_wanted[node] or live_children[node] > 1]
        if not kept:
            return None

        # Each node's nearest kept ancestor, and the length of the path to it.
        renumbered = {node: number for number, node in enumerate(kept)}
        ancestors = [-1] * len(parents)
        lengths = self.lengths.tolist()
        for node, parent in enumerate(parents[1:], 1):
            if parent in renumbered:
                ancestors[node] = renumbered[parent]
            else:
                ancestors[node] = ancestors[parent]
                lengths[node] += lengths[parent]
        lengths[kept[0]] = 0.0
        labels = tuple(self.labels[node] for node in kept)
        return Phylogeny(np.array(ancestors, np.int32)[kept], np.array(lengths)[kept], labels)
