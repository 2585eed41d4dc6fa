"""Bags of nodes: one number per compound, and 0 where the organism lacks it."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hypertaxa.cohort import Arrays, Cohort
from hypertaxa.compiled import compiled
from hypertaxa.methods.euclidean import euclidean
from hypertaxa.methods.kernels.betweenness import betweenness
from hypertaxa.methods.kernels.projection import Projection, projections
from hypertaxa.methods.method import Embedding, Method, Representation

Measure = Callable[[Projection], NDArray[Any]]

_DAMPING = 0.85
_CHEBYSHEV_STEPS = 36  # Each shrinks the error by 0.557 on any graph: 10⁻⁹ in all.


def pagerank(indptr: NDArray[np.uint32], neighbours: NDArray[np.uint32]) -> NDArray[np.float64]:
    """Of an undirected graph, whose walk has a real spectrum, so that Chebyshev's acceleration applies.

    It solves x = 1 + damping · A D⁻¹ x. Isolated nodes spread their rank evenly, which only rescales x.
    """
    degrees = np.diff(indptr)
    tails = np.repeat(np.arange(len(degrees), dtype=np.uint32), degrees)
    rank = np.full(len(degrees), 1 / (1 - _DAMPING))
    _iterate(tails, neighbours, _DAMPING / np.maximum(degrees, 1.0), np.zeros((3, len(degrees))), rank)
    return rank


@compiled(error_model="numpy")
def _iterate(tails: NDArray, heads: NDArray, passed_on: NDArray, scratch: NDArray, rank: NDArray) -> None:
    previous = scratch[0]
    given = scratch[1]
    received = scratch[2]
    weight = 1.0
    for step in range(_CHEBYSHEV_STEPS):
        for node in range(len(rank)):
            given[node] = rank[node] * passed_on[node]
            received[node] = 1.0
        for edge in range(len(heads)):
            received[heads[edge]] += given[tails[edge]]
        for node in range(len(rank)):
            updated = previous[node] + weight * (received[node] - previous[node])
            previous[node] = rank[node]
            rank[node] = updated
        weight = 1 / (1 - _DAMPING * _DAMPING * (weight / 4 if step > 0 else 0.5))
    total = 0.0
    for node in range(len(rank)):
        total += rank[node]
    for node in range(len(rank)):
        rank[node] /= total


def _degree(graph: Projection) -> NDArray[Any]:
    return graph.hyperedge_counts


def _degree_centrality(graph: Projection) -> NDArray[Any]:
    others = len(graph.compounds) - 1
    return np.diff(graph.indptr) / others if others else np.ones(1)  # NetworkX gives a lone node 1.


def _betweenness(graph: Projection) -> NDArray[Any]:
    return betweenness(graph.indptr, graph.neighbours)


def _pagerank(graph: Projection) -> NDArray[Any]:
    return pagerank(graph.indptr, graph.neighbours)


def _bag(measure: Measure, state: Arrays, organisms: Cohort) -> csr_array:
    compounds, values = zip(*((graph.compounds, measure(graph)) for graph in projections(organisms)), strict=True)
    indptr = np.cumsum([0, *map(len, values)], dtype=np.int32)
    arrays = np.concatenate(values, dtype=np.float32), np.concatenate(compounds), indptr
    bag = csr_array(arrays, shape=(len(organisms), len(organisms.compounds)))
    bag.eliminate_zeros()
    return bag


def _by_compound(features: csr_array, organisms: Cohort) -> Embedding:
    return features, organisms.compounds


def _method(name: str, summary: str, measure: Measure) -> Method:
    return Method(
        name, "bags", summary, Representation(name, partial(_bag, measure), embedding=_by_compound), euclidean
    )


METHODS = (
    _method("bon-degree", "Hyperedges that hold each compound; Euclidean", _degree),
    _method("bon-degree-centrality", "Degree centrality in the clique projection; Euclidean", _degree_centrality),
    _method("bon-betweenness", "Betweenness in the clique projection; Euclidean", _betweenness),
    _method("bon-pagerank", "PageRank in the clique projection; Euclidean", _pagerank),
)
