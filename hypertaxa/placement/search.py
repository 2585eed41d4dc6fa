"""Finding the reference organisms nearest to a query, by any method."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hypertaxa.cohort import Arrays, Cohort
from hypertaxa.methods.method import Method, Tile
from hypertaxa.methods.tiling import blocks
from hypertaxa.neighbours import Neighbours, nearest

_THREADS = 4  # For the reference's features, which take most of the time. Each holds a block in memory.


@dataclass(frozen=True)
class Found:
    neighbours: Neighbours
    proposed: NDArray[np.intp]  # Levels × queries: the nearest organism that has a class there, or −1.


def distance_rows(queries: Cohort, reference: Cohort, method: Method, state: Arrays) -> Iterator[Tile]:
    """The distances to the whole reference, for one block of queries after another. Both are on one vocabulary."""
    features = method.representation.features
    with ThreadPoolExecutor(_THREADS) as pool:
        reference_blocks = list(pool.map(lambda span: features(state, reference.take(span)), blocks(len(reference))))
    for span in blocks(len(queries)):
        query_block = features(state, queries.take(span))
        yield np.hstack([method.distances(query_block, block) for block in reference_blocks])


def search(rows: Iterable[Tile], classes: NDArray[np.intp], count: int) -> Found:
    """Go once through blocks of distances to the reference, whose `classes` are levels × organisms."""
    neighbours = []
    proposed = []
    for block in rows:
        neighbours.append(nearest(block, min(count, block.shape[1])))
        by_level = [nearest(block, 1, allowed=codes >= 0).positions for codes in classes]
        proposed.append(np.array(by_level, np.intp).reshape(len(classes), len(block)))
    return Found(Neighbours.stacked(neighbours), np.hstack(proposed))
