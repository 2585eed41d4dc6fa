import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.manifold import trustworthiness

from hypertaxa.analysis import heat_map, neighbours, pairs, umap
from hypertaxa.cohort import Cohort, Origin
from hypertaxa.evaluation import assess
from hypertaxa.evaluation import matrix as blocks


def on_a_line(positions, classes=None, marked=()):
    """A cohort whose distances are those of points on a line."""
    ids = [f"o{row:03}" for row in range(len(positions))]
    taxonomy = pd.DataFrame({"genus": classes} if classes else {}, ids)
    origin = Origin(marked=tuple(ids[row] for row in marked))
    cohort = Cohort.from_sets({organism: [("a", "b")] for organism in ids}, taxonomy=taxonomy, origin=origin)
    return cohort, np.abs(np.subtract.outer(positions, positions)).astype(np.float32)


def views_of(cohort, matrix, seed=0):
    binned = heat_map.heat_map(matrix, cohort, assess(matrix, cohort.taxonomy))
    return neighbours.neighbours(matrix, cohort) | umap.umap(matrix, cohort, seed) | binned


@settings(max_examples=15)
@given(st.lists(st.integers(0, 12), min_size=2, max_size=25), st.integers(1, 9), st.integers(0, 25))
def test_neighbours_are_the_nearest_with_ties_by_id(positions, block_rows, n_marked):
    n = len(positions)
    marked = range(min(n_marked, n))
    cohort, matrix = on_a_line(positions, marked=marked)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(blocks, "BLOCK_ROWS", block_rows)
        tables = views_of(cohort, matrix)
    for name, queries, candidates in ("neighbours", range(n), range(n)), ("references", marked, range(len(marked), n)):
        expected = [
            (cohort.organisms[row], rank, cohort.organisms[other], distance)
            for row in queries
            for rank, (distance, other) in enumerate(
                sorted((matrix[row, c], c) for c in candidates if c != row)[:10], 1
            )
        ]
        assert list(tables[name].itertuples(index=False, name=None)) == expected
    assert np.isfinite(tables["umap"][["x", "y"]]).all(axis=None)


def test_heat_map_cells_are_means_over_bins_in_taxonomy_order(monkeypatch):
    monkeypatch.setattr(heat_map, "HEAT_MAP_BINS", 4)
    monkeypatch.setattr(blocks, "BLOCK_ROWS", 5)
    cohort, matrix = on_a_line(np.random.default_rng(0).random(12), ["B", None, "A", "C"] * 3)
    tables = views_of(cohort, matrix)
    bins = tables["heat_map_bins"].bin.to_numpy()
    assert bins.tolist() == [1, 3, 0, 2] * 3
    np.fill_diagonal(matrix, np.nan)
    for row, column, distance in tables["heat_map"].itertuples(index=False):
        assert distance == pytest.approx(np.nanmean(matrix[bins == row][:, bins == column]), rel=1e-5)


def test_without_a_taxonomy_the_heat_map_follows_the_tree():
    bins = views_of(*on_a_line([0, 100, 1, 101, 2, 102]))["heat_map_bins"].bin
    assert {frozenset(bins[::2]), frozenset(bins[1::2])} == {frozenset({0, 1, 2}), frozenset({3, 4, 5})}


def test_only_an_organism_amid_another_class_is_misplaced():
    positions = [0, 1, 2, 3, 4, 5, 100, 101, 102, 103, 104, 2.4, 2.5, 20, 21, 50]
    classes = [*"AAAAAA", *"BBBBB", "B", None, "pair", "pair", "alone"]
    (found,) = views_of(*on_a_line(positions, classes))["misplaced"].itertuples(index=False, name=None)
    assert found == ("genus", "o011", "B", "A", 5, "o002", pytest.approx(0.4))


@pytest.mark.parametrize("n", [7, 300])
def test_the_survey_reads_the_same_distinct_pairs_of_any_matrix(n, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_ROWS", 3)
    _, matrix = on_a_line(np.arange(n))
    rows = np.arange(n, dtype=np.float32)
    differences, sums = (pairs.pairs(each)["pairs"].distance for each in (matrix, np.add.outer(rows, rows)))
    left, right = (sums - differences) / 2, (sums + differences) / 2
    assert len(left) == min(n * (n - 1) // 2, pairs.SURVEYED_PAIRS)
    assert (left < right).all() and (left % 1 == 0).all() and (left.min(), right.max()) == (0, n - 1)


UMAP_LEARN = """
import sys, numpy as np
from umap.umap_ import find_ab_params, fuzzy_simplicial_set
matrix = np.load(sys.argv[1])
nearest = np.argsort(matrix, axis=1)[:, :15]
graph, *_ = fuzzy_simplicial_set(
    matrix, 15, np.random.RandomState(0), "precomputed",
    knn_indices=nearest, knn_dists=np.take_along_axis(matrix, nearest, 1),
)
np.savez(sys.argv[2], graph=graph.toarray(), curve=find_ab_params(1.0, float(sys.argv[3])))
"""


def test_the_graph_and_the_curve_are_those_of_umap_learn(tmp_path):
    points = np.random.default_rng(0).normal(size=(60, 5))
    matrix = cdist(points, points).astype(np.float32)
    np.save(tmp_path / "matrix.npy", matrix)
    # Uncompiled, umap-learn imports in a few seconds.
    arguments = [tmp_path / "matrix.npy", tmp_path / "theirs.npz", str(umap.MIN_DIST)]
    subprocess.run(
        [sys.executable, "-c", UMAP_LEARN, *arguments], env={**os.environ, "NUMBA_DISABLE_JIT": "1"}, check=True
    )
    theirs = np.load(tmp_path / "theirs.npz")
    nearest = np.argsort(matrix, axis=1)[:, 1:15]
    ours = umap.fuzzy_graph(nearest, np.take_along_axis(matrix, nearest, 1))
    np.testing.assert_allclose(ours.toarray(), theirs["graph"], atol=1e-3)
    np.testing.assert_allclose(theirs["curve"], [umap._A, 1], atol=5e-3)


def test_the_layout_unrolls_a_curve_that_its_start_folds_and_follows_the_seed():
    generator = np.random.default_rng(0)
    along = np.linspace(0, 1, 300)
    points = np.column_stack([np.sin(2 * np.pi * (turns * along + generator.random())) for turns in range(1, 9)])
    matrix = cdist(points, points).astype(np.float32)
    cohort, _ = on_a_line(along)
    first, again, other = (views_of(cohort, matrix, seed)["umap"][["x", "y"]] for seed in (0, 0, 1))
    start = umap.principal_coordinates(matrix)
    assert trustworthiness(matrix, first, metric="precomputed") > 0.99
    assert trustworthiness(matrix, start, metric="precomputed") < 0.97
    assert first.equals(again) and not first.equals(other)
