"""The ten deterministic methods, written plainly on the best libraries."""

from itertools import combinations

import igraph
import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from hypertaxa.cohort import Cohort


def graphs(cohort: Cohort) -> list[tuple[np.ndarray, igraph.Graph]]:
    """Each organism's compounds, and its clique projection."""
    incidence = cohort.incidence
    built = []
    pairs = [list(combinations(members, 2)) for members in np.split(incidence.indices, incidence.indptr[1:-1])]
    for hyperedges in np.split(cohort.membership.indices, cohort.membership.indptr[1:-1]):
        compounds = np.unique(incidence[hyperedges].indices)
        edges = np.searchsorted(compounds, [pair for hyperedge in hyperedges for pair in pairs[hyperedge]])
        built.append((compounds, igraph.Graph(len(compounds), edges.reshape(-1, 2)).simplify()))
    return built


def betweenness(graph: igraph.Graph) -> np.ndarray:
    nodes = graph.vcount()
    return 2 * np.array(graph.betweenness()) / max((nodes - 1) * (nodes - 2), 1)


def pagerank(graph: igraph.Graph) -> np.ndarray:
    return np.array(graph.pagerank(damping=0.85))


def degree_centrality(graph: igraph.Graph) -> np.ndarray:
    return np.array(graph.degree()) / max(graph.vcount() - 1, 1)


def words(cohort: Cohort, size: int | None = None) -> list[str]:
    """Each organism as a string with a character per hyperedge, which RapidFuzz reads fastest."""
    sizes = np.diff(cohort.incidence.indptr)
    rows = np.split(cohort.membership.indices, cohort.membership.indptr[1:-1])
    return ["".join(map(chr, row if size is None else row[sizes[row] == size])) for row in rows]


def strata(cohort: Cohort) -> list[list[str]]:
    return [words(cohort, size) for size in np.unique(np.diff(cohort.incidence.indptr))]


def edit(left: list[list[str]], right: list[list[str]], workers: int = 1) -> np.ndarray:
    """The mean over strata. The plain edit kernel has one."""
    sums = 0.0
    counts = 0
    for first, second in zip(left, right, strict=True):
        edits = process.cdist(first, second, scorer=Levenshtein.distance, workers=workers)
        whole = np.add.outer([len(word) for word in first], [len(word) for word in second]) + edits
        sums = sums + 2 * edits / np.maximum(whole, 1)
        counts = counts + (whole > 0)
    return sums / counts
