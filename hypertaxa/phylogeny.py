"""A rooted tree whose tips are organisms."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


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

    @property
    def organisms(self) -> list[str]:
        """The tips, in the order in which they are drawn."""
        return [label for label in self.labels if label]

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
