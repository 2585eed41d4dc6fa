"""The nearest neighbours in the rows of a distance matrix."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hypertaxa.compiled import compiled


class Neighbours(NamedTuple):
    """Rows × ranks, nearest first. Equal distances go by position. A rank that nobody fills is at −1 and infinity."""

    positions: NDArray[np.int32]
    distances: NDArray[np.float32]

    @classmethod
    def stacked(cls, blocks: Iterable["Neighbours"]) -> "Neighbours":
        """Those of consecutive blocks of rows, as one."""
        positions, distances = zip(*blocks, strict=True)
        return cls(np.vstack(positions), np.vstack(distances))


def nearest(
    block: NDArray[np.float32], count: int, *, allowed: NDArray[np.bool_] | None = None, first_row: int | None = None
) -> Neighbours:
    """The `count` nearest columns of each row of `block`.

    `allowed` marks the columns that may be chosen, for all rows at once or for each. If the block is part of a
    square matrix, `first_row` says where it starts, and no organism is then its own neighbour.
    """
    block = np.ascontiguousarray(block, np.float32)
    found = Neighbours(np.full((len(block), count), -1, np.int32), np.full((len(block), count), np.inf, np.float32))
    if allowed is None:
        allowed = np.ones(block.shape[1], bool)
    if count:
        diagonal = -len(block) if first_row is None else first_row
        _keep_nearest(block, np.ascontiguousarray(np.atleast_2d(allowed)), diagonal, *found)
    return found


@compiled
def _keep_nearest(block: NDArray, allowed: NDArray, diagonal: int, positions: NDArray, distances: NDArray) -> None:
    """An insertion sort into each row's short list, which few columns get to enter."""
    last = positions.shape[1] - 1
    for row in range(len(block)):
        candidates = allowed[row % len(allowed)]
        farthest = np.float32(np.inf)
        for column in range(block.shape[1]):
            distance = block[row, column]
            if distance < farthest and candidates[column] and column != diagonal + row:
                slot = last
                while slot > 0 and distances[row, slot - 1] > distance:
                    distances[row, slot] = distances[row, slot - 1]
                    positions[row, slot] = positions[row, slot - 1]
                    slot -= 1
                distances[row, slot] = distance
                positions[row, slot] = column
                farthest = distances[row, last]
