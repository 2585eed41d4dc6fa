"""The vectorised kernels, on inputs large enough to cross their lanes, windows and bit planes."""

import os
import subprocess
import sys

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

import hypertaxa
from hypertaxa.methods.euclidean import euclidean
from hypertaxa.methods.kernels.betweenness import betweenness
from hypertaxa.methods.kernels.edit import levenshtein
from hypertaxa.methods.kernels.lanes import HAS_AVX512
from hypertaxa.methods.kernels.sets import count_shared

seeds = st.integers(0, 2**32)


def patchy(rng, rows, width):
    """Rows with long empty and full stretches, which drive the edit walk's stacks far beyond their windows."""
    stretch = rng.integers(1, 90)
    densities = rng.choice([0, 0.05, 0.5, 0.9, 1], (rows, width // stretch + 1)).repeat(stretch, axis=1)
    return csr_array(rng.random((rows, width)) < densities[:, :width])


def sequences(block):
    return [row.tolist() for row in np.split(block.indices, block.indptr[1:-1])]


@given(seeds, st.integers(1, 20), st.sampled_from([1, 15, 17, 63, 64, 65, 130]), st.integers(1, 700))
def test_levenshtein_equals_rapidfuzz(seed, rows, columns, width):
    rng = np.random.default_rng(seed)
    a, b = patchy(rng, rows, width), patchy(rng, columns, width)
    for left, right in (a, b), (b, b):
        plain = [[Levenshtein.distance(x, y) for y in sequences(right)] for x in sequences(left)]
        np.testing.assert_array_equal(levenshtein(left, right), plain)


@given(
    seeds, st.integers(1, 9), st.sampled_from([1, 15, 17, 33, 511, 513, 1023, 1024, 1025, 2100]), st.integers(1, 600)
)
def test_shared_counts_equal_a_matrix_product(seed, rows, columns, width):
    rng = np.random.default_rng(seed)
    a, b = patchy(rng, rows, width), patchy(rng, columns, width)
    np.testing.assert_array_equal(count_shared(a, b), a.toarray().astype(float) @ b.toarray().T)


@pytest.mark.skipif(not HAS_AVX512, reason="the tests above have the narrow lanes here")
def test_the_narrow_lanes_of_other_processors_give_the_same():
    tests = ["-k", "test_levenshtein or test_shared_counts", __file__]
    generic = os.environ | {"NUMBA_CPU_NAME": "generic"}
    subprocess.run([sys.executable, "-m", "pytest", "-p", "no:cacheprovider", *tests], env=generic, check=True)


def test_shared_counts_go_past_sixteen_bits():
    block = csr_array(np.arange(70_000) < np.array([[70_000], [65_536], [65_535]]))
    np.testing.assert_array_equal(count_shared(block, block)[0], [70_000, 65_536, 65_535])


@given(seeds, st.integers(1, 45), st.floats(0.3, 2.5))
def test_betweenness_equals_networkx_on_graphs_of_many_blocks(seed, nodes, edges_per_node):
    graph = nx.gnm_random_graph(nodes, int(nodes * edges_per_node), seed)
    adjacency = nx.to_scipy_sparse_array(graph)
    found = betweenness(adjacency.indptr.astype(np.uint32), adjacency.indices.astype(np.uint32))
    np.testing.assert_allclose(found, list(nx.betweenness_centrality(graph).values()), atol=1e-12)


@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
@given(seed=seeds)
def test_euclidean_equals_scipy_whether_dense_or_sparse(scale, seed):
    rng = np.random.default_rng(seed)
    points = (scale * rng.normal(size=(30, 50)) * (rng.random((30, 50)) < rng.random(50) ** 2)).astype(np.float32)
    dense = euclidean(points[:20], points)
    np.testing.assert_allclose(dense, cdist(points[:20], points), rtol=1e-6)
    np.testing.assert_array_equal(euclidean(csr_array(points[:20]), csr_array(points)), dense)


def test_euclidean_keeps_small_distances_between_long_vectors():
    points = (100 + np.random.default_rng(0).normal(size=(20, 400))).astype(np.float32)
    np.testing.assert_allclose(euclidean(points, points), cdist(points, points), rtol=1e-5)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("nodes", "pairs", "largest"), [(70, 25, 52), (110, 250, 72)], ids=["twins", "few twins"])
def test_betweenness_equals_networkx_with_large_hyperedges(seed, nodes, pairs, largest):
    rng = np.random.default_rng(seed)
    graph = nx.gnm_random_graph(nodes, pairs, seed)
    for size in largest, *rng.integers(2, 30, 2):
        graph.add_edges_from(nx.complete_graph(rng.choice(nodes, size, replace=False).tolist()).edges)
    adjacency = nx.to_scipy_sparse_array(graph)
    found = betweenness(adjacency.indptr.astype(np.uint32), adjacency.indices.astype(np.uint32))
    np.testing.assert_allclose(found, list(nx.betweenness_centrality(graph).values()), atol=1e-12)


@pytest.mark.parametrize("method", ["bon-betweenness", "bon-pagerank", "graph2vec"])
def test_a_projection_past_the_limit_is_refused_before_it_is_built(method):
    cohort = hypertaxa.Cohort.from_sets({"small": [["a", "b"]], "huge": [list(map(str, range(10_001)))]})
    with pytest.raises(hypertaxa.InputError, match=r"of huge are too large.*100,020,001, and the limit"):
        hypertaxa.embed(cohort, method)
