"""UMAP, from exact nearest neighbours.

umap-learn compiles for many seconds in each process that imports it. These kernels are compiled once, and cached.
"""

import math

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hypertaxa.analysis.analysis import Analysis, Tables
from hypertaxa.cohort import Cohort
from hypertaxa.compiled import compiled
from hypertaxa.evaluation.matrix import Matrix, row_blocks
from hypertaxa.neighbours import Neighbours, nearest

N_NEIGHBOURS = 15  # Counting the organism itself, as umap-learn does.
MIN_DIST = 0.2
# Similarity in the plane is 1 / (1 + a·d²ᵇ). This MIN_DIST gives b = 1.00, which spares a power in every step.
_A = 1.262
_NEGATIVE_SAMPLES = 5
_LARGEST_PUSH = 4.0
_BISECTIONS = 32
# umap-learn's defaults.
_EPOCHS = 500
_EPOCHS_OF_LARGE = 200
_LARGE_COHORT = 10_000
# Of the linear congruential generator that draws the random points.
_MULTIPLIER = np.uint64(6364136223846793005)
_INCREMENT = np.uint64(1442695040888963407)
_PIVOTS = 64  # The layout starts from the distances to this many organisms.


def umap(matrix: Matrix, cohort: Cohort, seed: int) -> Tables:
    """Each organism's place on a map."""
    pivots = np.linspace(0, len(cohort) - 1, min(len(cohort), _PIVOTS)).astype(int)
    neighbours = []
    to_pivots = []
    for start, block in row_blocks(matrix):
        neighbours.append(nearest(block, min(N_NEIGHBOURS, len(cohort)) - 1, first_row=start))
        to_pivots.append(block[:, pivots])
    graph = fuzzy_graph(*Neighbours.stacked(neighbours))
    x, y = layout(graph, principal_coordinates(np.ascontiguousarray(np.vstack(to_pivots))), seed).T
    return {"umap": pd.DataFrame({"organism": cohort.organisms, "x": x, "y": y})}


def fuzzy_graph(neighbours: NDArray[np.int32], distances: NDArray[np.float32]) -> csr_array:
    """The symmetric edge weights. Both arguments are organisms × others, nearest first."""
    n, k = neighbours.shape
    weights = np.ones((n, k))
    _fill_memberships(distances.astype(np.float64), weights)
    directed = csr_array((weights.ravel(), neighbours.ravel(), np.arange(n + 1) * k), shape=(n, n))
    return csr_array(directed + directed.T - directed * directed.T)


def layout(graph: csr_array, start: NDArray[np.float64], seed: int) -> NDArray[np.float32]:
    """Positions in the plane, from rough ones."""
    generator = np.random.default_rng(seed)
    positions = 10 * (start - start.min(axis=0)) / (np.ptp(start, axis=0).max() or 1)
    # Identical organisms start at one point, where no force could part them.
    positions += generator.normal(scale=1e-2, size=positions.shape)
    epochs = _EPOCHS if len(start) <= _LARGE_COHORT else _EPOCHS_OF_LARGE
    edges = graph.tocoo()
    heads, tails = (ends.astype(np.int64) for ends in edges.coords)
    state = generator.integers(1, 2**63, dtype=np.uint64)
    _descend(positions, heads, tails, edges.data / edges.data.max(), np.zeros(edges.nnz), epochs, state)
    return positions.astype(np.float32)


def principal_coordinates(to_pivots: NDArray[np.float32]) -> NDArray[np.float64]:
    """Two rough coordinates, from each organism's distances to a few (pivot MDS)."""
    squares = to_pivots.astype(np.float64) ** 2
    squares -= squares.mean(axis=0)
    squares -= squares.mean(axis=1, keepdims=True)
    axes, lengths, _ = np.linalg.svd(squares, full_matrices=False)
    coordinates = axes[:, :2] * np.sqrt(lengths[:2])
    # The descent is chaotic: fix the signs, and round off what differs between one BLAS and another.
    coordinates *= np.sign(coordinates[np.abs(coordinates).argmax(axis=0), [0, 1]])
    return np.round(coordinates / (np.abs(coordinates).max() or 1), 4)


@compiled
def _fill_memberships(distances: NDArray[np.float64], weights: NDArray[np.float64]) -> None:
    """exp(−(d − nearest) / σ), with each row's σ found by bisection so that it sums to log₂ of the neighbours."""
    n, k = distances.shape
    target = math.log2(k + 1)
    for row in range(n):
        nearest = 0.0
        total = 0.0
        for distance in distances[row]:
            nearest = nearest if nearest > 0 else distance
            total += distance
        if nearest == 0:
            continue
        low = 1e-3 * total / (k + 1)
        high = 1e3 * total
        for _ in range(_BISECTIONS):
            width = math.sqrt(low * high)
            mass = 0.0
            for column in range(k):
                weights[row, column] = math.exp(-max(distances[row, column] - nearest, 0.0) / width)
                mass += weights[row, column]
            if mass > target:
                high = width
            else:
                low = width


@compiled(error_model="numpy")
def _descend(
    positions: NDArray, heads: NDArray, tails: NDArray, rates: NDArray, credit: NDArray, epochs: int, state: np.uint64
) -> None:
    """Pull an edge's ends together as often as its weight says, and each time push its head from random points."""
    n = np.uint64(len(positions))
    for epoch in range(epochs):
        step = 1 - epoch / epochs
        for edge in range(len(rates)):
            credit[edge] += rates[edge]
            if credit[edge] < 1:
                continue
            credit[edge] -= 1
            head = heads[edge]
            tail = tails[edge]
            dx = positions[head, 0] - positions[tail, 0]
            dy = positions[head, 1] - positions[tail, 1]
            pull = step * 2 * _A / (1 + _A * (dx * dx + dy * dy))
            positions[tail, 0] += pull * dx
            positions[tail, 1] += pull * dy
            x = positions[head, 0] - pull * dx
            y = positions[head, 1] - pull * dy
            moved_x = 0.0
            moved_y = 0.0
            for _ in range(_NEGATIVE_SAMPLES):
                state = state * _MULTIPLIER + _INCREMENT
                other = ((state >> np.uint64(32)) * n) >> np.uint64(32)
                dx = x - positions[other, 0]
                dy = y - positions[other, 1]
                square = dx * dx + dy * dy
                push = 0.0 if other == head else 2 / ((0.001 + square) * (1 + _A * square))
                moved_x += min(max(push * dx, -_LARGEST_PUSH), _LARGEST_PUSH)
                moved_y += min(max(push * dy, -_LARGEST_PUSH), _LARGEST_PUSH)
            positions[head, 0] = x + step * moved_x
            positions[head, 1] = y + step * moved_y


ANALYSIS = Analysis("umap", "featured", ("matrix", "cohort", "seed"), umap)
