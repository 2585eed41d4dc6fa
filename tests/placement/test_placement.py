from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings

import hypertaxa
from benchmarks.placement_quality import measure, summarise
from hypertaxa import Cohort, InputError
from hypertaxa.cohort import Origin
from hypertaxa.methods import METHODS
from hypertaxa.methods.euclidean import euclidean
from hypertaxa.methods.method import Method, Representation
from hypertaxa.placement import place
from hypertaxa.simulate import simulate
from tests.cohorts import cohorts


@pytest.fixture(scope="module")
def simulated():
    return simulate(400, 1)


@pytest.fixture(scope="module")
def split(simulated):
    is_query = np.arange(len(simulated)) % 10 == 0
    return simulated.take(is_query), simulated.take(~is_query)


@settings(max_examples=25)
@given(cohorts, cohorts)
def test_neighbours_are_the_nearest_by_cosine_and_then_by_name(queries, reference):
    table = place(queries, reference, neighbours=3)
    for query in queries.organisms:
        own = set(queries.hyperedges_of(query))
        others = {name: set(reference.hyperedges_of(name)) for name in reference.organisms}
        far = {
            name: np.float32(1 - len(own & other) / np.sqrt(len(own) * len(other))) for name, other in others.items()
        }
        nearest = sorted(far, key=far.get)[:3]
        rows = table[table.organism == query]
        assert rows.neighbour.tolist() == nearest
        assert rows.distance.tolist() == [far[name] for name in nearest]
        assert rows["rank"].tolist() == list(range(1, len(nearest) + 1))


@pytest.mark.parametrize("method", [name for name, method in METHODS.items() if not method.representation.fit])
def test_any_method_gives_its_own_distances(simulated, method):
    few = simulated.take(slice(8))
    table = place(few.take(slice(2)), few.take(slice(2, 8)), method=method, neighbours=6)
    matrix = hypertaxa.distances(few, method)
    assert table.distance.tolist() == [matrix.loc[pair] for pair in zip(table.organism, table.neighbour, strict=True)]
    assert table.filter(like="support_").stack().between(0, 1).all()


def test_a_method_that_learns_is_fitted_on_the_reference(simulated):
    def fit(cohort, parameters, training):
        return {"largest": cohort.hyperedge_counts.max()}

    def features(state, organisms):
        return organisms.hyperedge_counts[:, None] / state["largest"]

    size = Method("size", "own", "", Representation("size", features, fit), euclidean)
    query, reference = simulated.take([0]), simulated.take([1])
    (row,) = place(query, reference, method=size).itertuples()
    assert row.distance == pytest.approx(abs(query.hyperedge_counts[0] / reference.hyperedge_counts[0] - 1), rel=1e-5)


def test_lineages_are_predicted_and_hang_together(split):
    queries, reference = split
    table = place(queries, reference, neighbours=1).set_index("organism")
    assert table.C4.tolist() == reference.taxonomy.C4[table.neighbour].tolist()
    for level in reference.taxonomy:
        called = table[f"predicted_{level}"].dropna()
        assert len(called) >= 0.7 * len(table)
        assert (called == queries.taxonomy[level][called.index]).mean() >= 0.9
    assert (np.diff(table.filter(like="support_"), axis=1) <= 0).all()


def test_a_placement_does_not_depend_on_the_other_queries(split):
    queries, reference = split
    first = queries.organisms[0]
    sets = {first: queries.hyperedges_of(first), "odd": [("no", "such"), *queries.hyperedges_of(first)[:50]]}
    beside_odd = place(Cohort.from_sets(sets, origin=queries.origin), reference)
    pd.testing.assert_frame_equal(beside_odd[5:].reset_index(drop=True), place(queries, reference)[:5])


def test_it_abstains_when_nothing_is_near(split):
    queries, reference = split
    rng = np.random.default_rng(0)
    strangers = {
        "random": [reference.hyperedges[column] for column in rng.choice(len(reference.hyperedges), 600)],
        "scrap": queries.hyperedges_of(queries.organisms[0])[::100],
        "alien": [("no", "such")],
    }
    table = place(Cohort.from_sets(strangers, origin=queries.origin), reference)
    assert table.filter(like="predicted_").isna().all(axis=None)


def test_a_reference_of_one_domain_does_not_claim_the_other(simulated):
    is_first = (simulated.taxonomy.C1.mode()[0] == simulated.taxonomy.C1).to_numpy()
    table = place(simulated, simulated.take(is_first), neighbours=1)
    assert table.predicted_C1[is_first].notna().mean() > 0.95
    assert table.predicted_C1[~is_first].isna().mean() > 0.95


def test_organisms_without_a_lineage_are_listed_but_do_not_vote(split):
    queries, reference = split
    closest = place(queries, reference, neighbours=1).neighbour
    table = place(queries, replace(reference, taxonomy=reference.taxonomy.drop(index=closest)), neighbours=1)
    assert table.neighbour.equals(closest)
    assert table.C1.isna().all()
    assert (table.predicted_C1.to_numpy() == queries.taxonomy.C1.to_numpy()).mean() > 0.9


def test_a_reference_of_one_organism_gives_no_support(simulated):
    table = place(simulated.take([0]), simulated.take([1]))
    assert len(table) == 1
    assert (table.filter(like="support_") == 0).all(axis=None)


def test_other_rules_are_refused(split):
    queries, reference = split
    with pytest.raises(InputError, match="different rules"):
        place(replace(queries, origin=Origin(rule="reactions in BiGG ids")), reference)


def test_support_is_calibrated_on_the_real_cohort(shared_data):
    cohort = hypertaxa.read(shared_data / "kegg/cohort.parquet", taxonomy=shared_data / "kegg/taxonomy.tsv")
    figures = summarise(measure(cohort, "C4")).sort_index()
    whole, half, novel = (figures.loc[trial] for trial in [("itself", 1.0), ("itself", 0.5), ("its genus", 1.0)])
    assert whole.nearest_right.C4 >= 0.93
    assert half.nearest_right.C4 >= 0.92
    assert min(whole.confident_right.min(), half.confident_right.min(), novel.confident_right.C3) >= 0.9
    assert whole.confident.C4 >= 0.7
    assert whole.confident.C3 >= 0.9
    assert novel.confident.C4 <= 0.15
