from dataclasses import replace
from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hypertaxa
from hypertaxa.alignment import align, join
from hypertaxa.cohort import Cohort
from hypertaxa.errors import InputError
from hypertaxa.phylogeny import Phylogeny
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


KOS = {"a": ["K00001", "K00002"], "b": ["K00002", "K00009"], "c": ["K00003"]}
TREE = Phylogeny(np.array([-1, 0, 1, 1, 0], np.int32), np.array([0.0, 1, 2, 3, 4]), ("", "", "a", "b", "c"))


def test_arrays_carry_what_a_method_may_see_and_each_digest_follows_its_own_part():
    metadata = pd.DataFrame({"completeness": [90, None], "habitat": ["soil", "sea"]}, index=["a", "b"])
    cohort = Cohort.from_kos(KOS, metadata=metadata, covered_kos=("K00001", "K00002", "K00003"), tree=TREE)
    again = Cohort.from_arrays(cohort.to_arrays())
    assert [again.kos_of(id) for id in "abc"] == [["K00001", "K00002"], ["K00002"], ["K00003"]]
    assert (again.covered_kos, again.tree, list(again.metadata)) == (cohort.covered_kos, None, ["completeness"])
    np.testing.assert_array_equal(again.completeness, [90, np.nan, np.nan])
    assert (again.ko_digest, again.completeness_digest) == (cohort.ko_digest, cohort.completeness_digest)
    plain = Cohort.from_kos(KOS)
    assert plain.digest == cohort.digest
    assert plain.ko_digest != cohort.ko_digest
    assert plain.completeness_digest != cohort.completeness_digest


def test_the_digest_of_hypergraphs_is_that_of_stored_studies():
    stored = "b485c55f22eedc62d0ef908d334cc8f5642adedbcc9a3633db2499a51640b670"
    assert Cohort.from_sets({"a": [["x", "y"], ["z"]], "b": [["z"]]}).digest == stored


def test_joined_cohorts_keep_all_kos_and_are_compared_on_the_covered_ones():
    joined = join(Cohort.from_kos(KOS), Cohort.from_kos({"ab": ["K00002"]}, covered_kos=("K00002", "K00003")))
    assert {id: joined.kos_of(id) for id in joined.organisms} == KOS | {"ab": ["K00002"]}
    assert joined.on_covered_kos().ko_counts.tolist() == [1, 1, 1, 1]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Cohort.from_sets({"b": ["R00001"]}), "'R00001' is text, and a hyperedge is a collection"),
        (lambda: Cohort.from_kos({"b": "K00001"}), "'K00001' is text"),
        (lambda: Cohort.from_sets({7: [["x"]]}), "organisms must be text, unlike 7"),
        (lambda: Cohort.from_sets({"a": [[1, 2]]}), "compounds must be text"),
        (lambda: Cohort.from_sets({"a": [[]]}), "no compound"),
        (lambda: Cohort.from_pairs(["a", "a"], [["x"]], [0], [0]), "the same id"),
        (lambda: Cohort(("b", "a"), (("x",),), np.ones((2, 1))), "sorted and distinct"),
        (lambda: Cohort(("a",), (("x", "y"), ("z",)), np.ones((1, 2))), "sorted by size"),
        (lambda: Cohort(("a",), (("x",),), np.ones((2, 1))), r"shape \(2, 1\)"),
        (lambda: Cohort.from_kos(KOS, taxonomy=pd.DataFrame({"id": ["a"], "genus": ["G"]})), "No row of the taxonomy"),
        (lambda: Cohort.from_kos(KOS, metadata=pd.DataFrame({"x": [1, 2]}, ["a", "a"])), "several rows for a"),
        (lambda: Cohort.from_kos(KOS, metadata=pd.DataFrame({"completeness": [101]}, ["a"])), "between 0 and 100"),
        (lambda: Cohort.from_kos(KOS).select(["a", "d"]), "no organism 'd'"),
        (lambda: Cohort.from_kos(KOS).to_networkx("a"), "refresh --map-only"),
    ],
)
def test_a_cohort_checks_itself(build, message):
    with pytest.raises(InputError, match=message):
        build()


def test_a_table_may_name_its_organisms_in_a_column():
    table = pd.DataFrame({"organism": ["c", "a"], "genus": ["G2", "G1"], "depth": [5, 7]})
    cohort = Cohort.from_kos(KOS, taxonomy=table[["organism", "genus"]], metadata=table)
    assert cohort.taxonomy.to_dict("list") == {"genus": ["G1", None, "G2"]}
    assert cohort.metadata.genus.tolist() == ["G1", None, "G2"]
    np.testing.assert_array_equal(cohort.metadata.depth, [7, np.nan, 5])


def test_take_keeps_the_order_and_select_equals_building_anew():
    cohort = replace(Cohort.from_kos(KOS), tree=TREE, names={"a": "A", "b": "B"})
    assert cohort.take([2, 0, 0]).organisms == ("a", "c")
    assert cohort.take([]).organisms == ()
    part = cohort.select(["c", "a"])
    assert part.ko_digest == Cohort.from_kos({id: KOS[id] for id in "ac"}).ko_digest
    assert (part.tree.organisms, part.names) == (["a", "c"], {"a": "A"})


@given(cohorts)
def test_networkx_gets_each_hyperedge(cohort):
    organism = cohort.organisms[0]
    graph = cohort.to_networkx(organism)
    hyperedges = [node for node, side in graph.nodes(data="bipartite") if side == 1]
    assert [tuple(sorted(graph[node])) for node in hyperedges] == cohort.hyperedges_of(organism)


def test_pytorch_geometric_batches_the_hypergraphs():
    from torch_geometric.data import Batch

    cohort = Cohort.from_sets({"a": [["x", "y"], ["y", "z", "w"]], "b": [["v"], ["x", "y"]]})
    batch = Batch.from_data_list(cohort.to_pyg())
    nodes, edges = batch.edge_index
    found = [tuple(cohort.compounds[id] for id in batch.compound[nodes[edges == edge]]) for edge in range(4)]
    assert found == cohort.hyperedges_of("a") + cohort.hyperedges_of("b")
    assert found == [cohort.hyperedges[position] for position in batch.hyperedge]
    assert batch.organism == ["a", "b"]


def tip_distances(tree):
    graph = nx.Graph()
    graph.add_weighted_edges_from(zip(range(1, len(tree.parents)), tree.parents[1:], tree.lengths[1:], strict=True))
    tips = {label: node for node, label in enumerate(tree.labels) if label}
    return {(a, b): nx.dijkstra_path_length(graph, tips[a], tips[b]) for a, b in combinations(sorted(tips), 2)}


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 9)), min_size=1, max_size=14), st.data())
def test_pruning_keeps_the_distances_between_tips(steps, data):
    parents, path = [-1], [0]
    for climb, _ in steps:  # In preorder, each node hangs on the path to the one before it.
        path = path[: max(len(path) - climb, 1)]
        parents.append(path[-1])
        path.append(len(parents) - 1)
    labels = tuple("" if node in parents else f"t{node}" for node in range(len(parents)))
    tree = Phylogeny(np.array(parents, np.int32), np.array([0.0, *(length for _, length in steps)]), labels)
    kept = data.draw(st.sets(st.sampled_from(tree.organisms), min_size=1))
    pruned = tree.pruned([*kept, "stranger"])
    assert pruned.organisms == [tip for tip in tree.organisms if tip in kept]
    assert tip_distances(pruned) == {pair: d for pair, d in tip_distances(tree).items() if kept.issuperset(pair)}
    assert (pruned.parents < np.arange(len(pruned.parents))).all()
    assert 1 not in np.bincount(pruned.parents[1:])
    assert tree.pruned(["stranger"]) is None
