"""The distances of a sample of pairs, the same for every method, by which methods are compared with each other."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hypertaxa.analysis.analysis import Analysis, Tables
from hypertaxa.evaluation.matrix import Matrix, row_blocks

SURVEYED_PAIRS = 20_000


def pairs(matrix: Matrix) -> Tables:
    left, right = _sampled_pairs(matrix.shape[0])
    distances = np.empty(len(left), np.float32)
    for start, block in row_blocks(matrix, upper=True):
        inside = (left >= start) & (left < start + len(block))
        distances[inside] = block[left[inside] - start, right[inside] - start]
    return {"pairs": pd.DataFrame({"distance": distances})}


def _sampled_pairs(organisms: int) -> tuple[NDArray[np.intp], ...]:
    if organisms * (organisms - 1) // 2 <= SURVEYED_PAIRS:
        return np.triu_indices(organisms, 1)
    generator = np.random.default_rng(0)
    one = generator.integers(organisms, size=SURVEYED_PAIRS)
    other = (one + generator.integers(1, organisms, size=SURVEYED_PAIRS)) % organisms
    return np.minimum(one, other), np.maximum(one, other)


ANALYSIS = Analysis("pairs", "method", ("matrix",), pairs, private=("pairs",))
