"""How organisms are cut into blocks, and a symmetric matrix into the tiles of its upper triangle."""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hypertaxa.evaluation.matrix import mirrored
from hypertaxa.methods.method import Features, Tile

TILE_SIZE = 1024


def even_tile_size(organisms: int, largest: int) -> int:
    """Zarr stores an edge chunk at full size, so the blocks of a study are made even."""
    return math.ceil(organisms / math.ceil(organisms / largest))


def blocks(organisms: int, tile_size: int = TILE_SIZE) -> list[slice]:
    return [slice(start, min(start + tile_size, organisms)) for start in range(0, organisms, tile_size)]


def upper_tiles(block_count: int) -> Iterable[tuple[int, int]]:
    return combinations_with_replacement(range(block_count), 2)


def square_matrix(
    spans: Sequence[slice],
    features: Sequence[Features],
    distances: Callable[[Any, Any], Tile],
    apply: Callable[..., Iterable[None]] = map,
) -> NDArray[np.float32]:
    """The whole matrix, in memory, from the features of each block. `apply` may be a thread pool's `map`."""
    matrix = np.empty((spans[-1].stop if spans else 0,) * 2, np.float32)

    def fill(place: tuple[int, int]) -> None:
        row, column = place
        tile = distances(features[row], features[column])
        if row == column:
            tile = mirrored(tile)
        matrix[spans[row], spans[column]] = tile
        matrix[spans[column], spans[row]] = tile.T

    list(apply(fill, upper_tiles(len(spans))))
    return matrix
