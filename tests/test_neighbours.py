import numpy as np
import pytest

from hypertaxa.neighbours import Neighbours, nearest


@pytest.mark.parametrize("shape", [(9,), (9, 9)])
@pytest.mark.parametrize("count", [0, 3, 9])
def test_neighbours_are_the_head_of_a_stable_sort_of_the_allowed_others(shape, count):
    generator = np.random.default_rng(0)
    matrix = generator.integers(4, size=(9, 9)).astype(np.float32)
    allowed = generator.random(shape) < 0.7
    visible = np.where(allowed & ~np.eye(9, dtype=bool), matrix, np.inf)
    distances = np.sort(visible)[:, :count]
    positions = np.where(np.isinf(distances), -1, np.argsort(visible, kind="stable")[:, :count])

    found = Neighbours.stacked(
        nearest(matrix[rows], count, allowed=allowed[rows] if allowed.ndim == 2 else allowed, first_row=rows.start)
        for rows in (slice(0, 4), slice(4, 9))
    )
    np.testing.assert_array_equal(found.positions, positions)
    np.testing.assert_array_equal(found.distances, distances)
