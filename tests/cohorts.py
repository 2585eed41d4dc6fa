"""Small cohorts for property tests."""

from hypothesis import strategies as st

from hypertaxa.cohort import Cohort

compounds = st.integers(0, 13).map("c{:02}".format)
hyperedges = st.frozensets(compounds, min_size=1, max_size=4)
organisms = st.frozensets(hyperedges, min_size=1, max_size=25)


def cohort_of(sets):
    return Cohort.from_sets({f"o{number:03}": edges for number, edges in enumerate(sets)})


cohorts = st.lists(organisms, min_size=1, max_size=20).map(cohort_of)

AWKWARD = cohort_of(
    [
        [["a", "b"]],  # A single hyperedge.
        [["a"]],  # A single compound.
        [["a"], ["b"], ["c"]],
        [["a", "b"], ["b", "c"], ["c", "d"], ["d", "a"], ["x", "y"], ["y", "z"], ["q"]],  # Several components.
        [["a", "b"], ["b", "c"], ["c", "d"], ["d", "a"], ["x", "y"], ["y", "z"], ["q"]],  # Its twin.
        [["m", "n"], ["n", "o", "p"]],  # Disjoint from all others.
        [["a", "b"], ["a", "b", "c", "d", "e"]],  # A size that nobody else has.
    ]
)
