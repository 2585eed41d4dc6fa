import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hypertaxa
from hypertaxa.cohort import Cohort, align
from hypertaxa.simulate import simulate
from tests.cohorts import cohort_of, cohorts


@given(cohorts, st.randoms())
def test_order_and_repeats_change_nothing(cohort, random):
    def jumbled(items):
        return random.sample([*items, *items], 2 * len(items))

    sets = {name: map(jumbled, jumbled(cohort.hyperedges_of(name))) for name in jumbled(cohort.organisms)}
    assert Cohort.from_sets(sets).digest == cohort.digest


def test_hyperedges_are_sorted_by_size_and_then_by_compounds():
    cohort = cohort_of([[["b", "c", "a"], ["z"], ["c", "b"], ["z", "a"]]])
    assert cohort.labels == ("z", "a z", "b c", "a b c")


def test_names_survive_as_arrays():
    cohort = Cohort.from_sets({name: [[name, "x y"]] for name in ["nan", "NA", "007", "é\n"]})
    again = Cohort.from_arrays(cohort.to_arrays())
    assert again.organisms == ("007", "NA", "nan", "é\n")
    assert again.hyperedges_of("nan") == [("nan", "x y")]


@given(cohorts, cohorts)
def test_aligned_cohorts_keep_their_hyperedges_and_distances(first, second):
    wide, other = align(first, second)
    assert wide.hyperedges == other.hyperedges
    assert all(wide.hyperedges_of(name) == first.hyperedges_of(name) for name in first.organisms)
    np.testing.assert_array_equal(hypertaxa.distances(wide, "edit"), hypertaxa.distances(first, "edit"))


def test_the_simulated_cohort_is_like_keggs_and_says_that_it_is_simulated():
    cohort = simulate()
    assert len(cohort) == 600
    assert cohort.origin.simulated
    assert 600 < cohort.hyperedge_counts.mean() < 750
    assert cohort.taxonomy.nunique().tolist() == [2, 6, 13, 39]
    assert (cohort.taxonomy.groupby("C4").nunique() == 1).all(axis=None)
    assert simulate().digest == cohort.digest != simulate(seed=1).digest


@pytest.mark.parametrize("size", [2, 5, 7, 30])
def test_any_size_can_be_simulated(size):
    assert len(simulate(size)) == size
