"""Each of the ten deterministic methods against its plain definition."""

from collections import Counter
from itertools import combinations
from math import sqrt

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from rapidfuzz.distance import Levenshtein
from scipy.spatial.distance import cdist

import hypertaxa
from hypertaxa.methods import METHODS
from hypertaxa.methods.tiling import blocks
from hypertaxa.simulate import simulate
from tests.cohorts import AWKWARD, cohort_of, cohorts


def projection(edges):
    graph = nx.Graph()
    for edge in edges:
        graph.add_nodes_from(edge)
        graph.add_edges_from(combinations(edge, 2))
    return graph


def edit(a, b):
    a, b = (sorted(edges, key=lambda edge: (len(edge), edge)) for edges in (a, b))
    edits = Levenshtein.distance(a, b)
    return 2 * edits / (len(a) + len(b) + edits)


def stratified_edit(a, b):
    sizes = {len(edge) for edge in a | b}
    return np.mean([edit(*({edge for edge in edges if len(edge) == size} for edges in (a, b))) for size in sizes])


BAGS = {
    "bon-degree": lambda edges: Counter(compound for edge in edges for compound in edge),
    "bon-degree-centrality": lambda edges: nx.degree_centrality(projection(edges)),
    "bon-betweenness": lambda edges: nx.betweenness_centrality(projection(edges)),
    "bon-pagerank": lambda edges: nx.pagerank(projection(edges), tol=1e-13, max_iter=1000),
}
PAIRWISE = {
    "boh-jaccard": lambda a, b: 1 - len(a & b) / len(a | b),
    "boh-manhattan": lambda a, b: len(a ^ b),
    "histogram-cosine": lambda a, b: 1 - len(a & b) / sqrt(len(a) * len(b)),
    "jaccard-kernel": lambda a, b: 1 - len(a & b) / len(a | b),
    "edit": edit,
    "stratified-edit": stratified_edit,
}


@pytest.mark.parametrize("method", BAGS)
@settings(max_examples=30)
@given(cohort=cohorts)
@example(cohort=AWKWARD)
@example(cohort=simulate(2, hyperedges=500))
def test_bags_of_nodes_equal_networkx(method, cohort):
    plain = pd.DataFrame([BAGS[method](cohort.hyperedges_of(organism)) for organism in cohort.organisms])
    plain = plain.reindex(columns=cohort.compounds).fillna(0).to_numpy(float)
    np.testing.assert_allclose(hypertaxa.embed(cohort, method), plain, rtol=1e-6, atol=1e-12)
    np.testing.assert_allclose(hypertaxa.distances(cohort, method), cdist(plain, plain), rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize("method", PAIRWISE)
@settings(max_examples=30)
@given(cohort=cohorts)
@example(cohort=AWKWARD)
@example(cohort=simulate(20))
def test_set_and_edit_methods_equal_their_formulas(method, cohort):
    sets = [set(cohort.hyperedges_of(organism)) for organism in cohort.organisms]
    plain = [[PAIRWISE[method](a, b) for b in sets] for a in sets]
    np.testing.assert_allclose(hypertaxa.distances(cohort, method), plain, rtol=1e-6)


@pytest.mark.parametrize("method", [*BAGS, *PAIRWISE])
@pytest.mark.parametrize("tile_size", [7, 17])
def test_ragged_tiles_give_the_same_bits(method, tile_size):
    cohort, definition = simulate(40, seed=1), METHODS[method]
    features = [definition.representation.features({}, cohort.take(span)) for span in blocks(40, tile_size)]
    tiled = np.block([[definition.distances(a, b) for b in features] for a in features])
    np.testing.assert_array_equal(tiled, hypertaxa.distances(cohort, method))
    np.testing.assert_array_equal(tiled, tiled.T)


@pytest.mark.parametrize("method", [*BAGS, *PAIRWISE])
def test_identical_organisms_are_at_exactly_zero(method):
    large = simulate(2)
    first, second = map(large.hyperedges_of, large.organisms)
    matrix = hypertaxa.distances(cohort_of([second] + [first] * 40), method).to_numpy()
    assert not matrix[1:, 1:].any()
    assert matrix[0, 1:].all()


def test_distances_equal_those_of_the_published_code(shared_data):
    cohort = hypertaxa.read(shared_data / "expected/cohort_60.tsv.gz")
    expected = pd.read_csv(shared_data / "expected/distances_60.tsv", sep="\t", keep_default_na=False)
    for method in [*BAGS, *PAIRWISE]:
        found = hypertaxa.distances(cohort, method).rename_axis(columns=None).stack()
        pairs = list(zip(expected.a, expected.b, strict=True))
        np.testing.assert_allclose(found[pairs], expected[method], rtol=2e-3 if method == "bon-pagerank" else 1e-5)


def test_the_library_names_what_is_wrong():
    with pytest.raises(hypertaxa.InputError, match="edit is a kernel"):
        hypertaxa.embed(AWKWARD, "edit")
    with pytest.raises(hypertaxa.InputError, match="Did you mean boh-jaccard"):
        hypertaxa.distances(AWKWARD, "boh-jacard")
    with pytest.raises(hypertaxa.InputError, match=r"edit: steps: .* Its parameters: none"):
        hypertaxa.distances(AWKWARD, "edit", steps=3)
    with pytest.raises(hypertaxa.InputError, match=r"no hyperedge.*o001"):
        hypertaxa.distances(cohort_of([[["a"]], []]), "edit")


def test_a_bag_of_hyperedges_is_labelled_by_hyperedge():
    row = hypertaxa.embed(AWKWARD, "boh-jaccard").loc["o006"]
    assert row[row > 0].to_dict() == {"a b": 1, "a b c d e": 1}
