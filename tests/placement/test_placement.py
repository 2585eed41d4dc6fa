from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import hypertaxa
from benchmarks.placement_quality import summarise, tasks
from hypertaxa import Cohort, InputError
from hypertaxa.analysis.analysis import NotApplicable
from hypertaxa.analysis.placement import ANALYSIS
from hypertaxa.cohort import Origin
from hypertaxa.methods import METHODS
from hypertaxa.methods.euclidean import euclidean
from hypertaxa.methods.method import Method, Representation
from hypertaxa.placement import place
from hypertaxa.placement.regression import Regression
from hypertaxa.placement.support import class_codes
from hypertaxa.placement.trials import draw_trials
from hypertaxa.simulate import simulate
from tests.cohorts import cohorts


@pytest.fixture(scope="module")
def simulated():
    return simulate(400, 1)


@pytest.fixture(scope="module")
def split(simulated):
    is_query = np.arange(len(simulated)) % 10 == 0
    return simulated.take(is_query), simulated.take(~is_query)


def as_kos(cohort):
    """Each hyperedge as a KO."""
    kos = tuple(f"K{column:05}" for column in range(len(cohort.hyperedges)))
    rows = cohort.membership.tolil().rows
    held = {organism: [kos[column] for column in row] for organism, row in zip(cohort.organisms, rows, strict=True)}
    return Cohort.from_kos(held, taxonomy=cohort.taxonomy)


@settings(max_examples=25)
@given(cohorts, cohorts)
def test_neighbours_are_the_nearest_by_cosine_and_then_by_name(queries, reference):
    table = place(queries, reference, method="histogram-cosine", neighbours=3)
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
    if not METHODS[method].representation.applies_to(few):
        few = as_kos(few)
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


@pytest.mark.parametrize("method", ["hypertaxa", "hypertaxa-ko"])
def test_a_placement_does_not_depend_on_the_other_queries(split, method):
    queries, reference = split
    first = queries.organisms[0]
    if method == "hypertaxa":
        build, genes, foreign = (
            partial(Cohort.from_sets, origin=queries.origin),
            queries.hyperedges_of(first),
            ("a", "b"),
        )
    else:
        build, genes, foreign = Cohort.from_kos, queries.kos_of(first), "K00001"
    beside_odd = place(build({first: genes, "odd": [foreign, *genes[:50]]}), reference, method=method)
    alone = place(build({first: genes}), reference, method=method)
    pd.testing.assert_frame_equal(beside_odd[5:].reset_index(drop=True), alone, check_dtype=False)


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
    reasons = table.set_index("organism").filter(like="reason_").stack().groupby("organism").agg(set).to_dict()
    assert reasons == {"random": {"nothing near"}, "scrap": {"too few genes"}, "alien": {"too few genes"}}


def test_it_abstains_between_two_classes_that_are_alike(split):
    queries, reference = split
    largest = reference.taxonomy.C3.mode()[0]
    taxonomy = reference.taxonomy[["C1", "C3"]].copy()
    taxonomy.loc[taxonomy.index[largest == taxonomy.C3][::2], "C3"] = "twin"
    table = place(queries, replace(reference, taxonomy=taxonomy), neighbours=1)
    assert table.predicted_C3.isna().equals(table.reason_C3.notna())
    assert (table.reason_C3[(largest == queries.taxonomy.C3).to_numpy()] == "two classes too close").mean() > 0.5


def test_the_default_compares_covered_kos_where_both_sides_have_them(split):
    queries, reference = (as_kos(cohort.take(slice(30))) for cohort in split)
    covered = replace(reference, covered_kos=reference.kos[::2]).on_covered_kos()
    table = place(queries, covered)
    cut_down = replace(queries, covered_kos=covered.covered_kos).on_covered_kos()
    pd.testing.assert_frame_equal(table, place(cut_down, covered, method="hypertaxa-ko"))
    with pytest.raises(InputError, match="one side has only KOs"):
        place(queries, Cohort.from_sets({"a": [["x", "y"]]}))


def test_covered_kos_that_no_organism_has_do_not_make_a_genome_new(split):
    reference = as_kos(split[1])
    unheld = [f"K9{number:04}" for number in range(2000)]
    snapshot = replace(reference, covered_kos=(*reference.kos, *unheld))
    known = reference.organisms[0]
    table = place(Cohort.from_kos({"a": [*reference.kos_of(known), *unheld], "b": unheld}), snapshot, neighbours=1)
    assert table.predicted_C3[0] == reference.taxonomy.C3[known]
    assert table.reason_C3[1] == "too few genes"


def test_a_fitted_state_is_used_and_checked(split):
    queries, reference = split
    reference = replace(reference, taxonomy=pd.DataFrame())
    fitted = place(queries, reference, method="hypertaxa")
    state = hypertaxa.fit(reference, "hypertaxa")
    pd.testing.assert_frame_equal(place(queries, reference, method="hypertaxa", state=state), fitted)
    assert not place(queries, reference, method="hypertaxa", state=hypertaxa.fit(queries, "hypertaxa")).equals(fitted)
    with pytest.raises(InputError, match="not for graph2vec"):
        place(queries, reference, method="graph2vec", state=state)
    with pytest.raises(InputError, match="neighbors"):
        place(queries, reference, method="hypertaxa", state=state, neighbors=1)


def test_the_studys_analysis_gives_what_place_gives(split):
    queries, reference = split
    sets = {name: cohort.hyperedges_of(name) for cohort in split for name in cohort.organisms}
    sets["scrap"] = [("no", "such")]
    marked = (*queries.organisms, "scrap")
    cohort = Cohort.from_sets(sets, taxonomy=reference.taxonomy, origin=Origin(marked=marked))
    tables = ANALYSIS.compute(cohort=cohort, matrix=hypertaxa.distances(cohort, "boh-jaccard").to_numpy(), seed=1)
    own = replace(cohort.select(marked), origin=reference.origin)
    expected = place(own, reference, method="boh-jaccard", seed=1)

    neighbours = expected[expected.organism != "scrap"].iloc[:, :4].reset_index(drop=True)
    pd.testing.assert_frame_equal(tables["placement_neighbours"], neighbours)
    for level, calls in tables["placement"].groupby("level"):
        for column in "predicted", "support", "reason":
            assert calls[column].tolist() == expected[f"{column}_{level}"][::5].fillna("").tolist()
    assert set(tables["placement"].query("organism == 'scrap'").reason) == {"too few genes"}
    with pytest.raises(NotApplicable):
        ANALYSIS.compute(cohort=reference, matrix=None, seed=1)


def test_a_reference_of_one_domain_does_not_claim_the_other(simulated):
    is_first = (simulated.taxonomy.C1.mode()[0] == simulated.taxonomy.C1).to_numpy()
    table = place(simulated, simulated.take(is_first), neighbours=1)
    assert table.predicted_C1[is_first].notna().mean() > 0.95
    assert table.predicted_C1[~is_first].isna().mean() > 0.95


@pytest.mark.parametrize("seed", range(3))
def test_the_regression_is_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    figures = np.column_stack([rng.normal(3, 5, (300, 3)), np.full(300, 0.1)])
    observed = (figures[:, :3] + rng.normal(0, 4, (300, 3))).argmax(axis=1)
    peer = make_pipeline(StandardScaler(), LogisticRegression(C=0.25, tol=1e-9, max_iter=1000)).fit(figures, observed)
    found = Regression.fit(figures, observed, ridge=4).chances(figures)
    np.testing.assert_allclose(found, peer.predict_proba(figures), atol=1e-5)


def test_a_trial_sees_a_classmate_unless_all_are_hidden(simulated):
    classes = class_codes(simulated.taxonomy)
    classes[-1, ::7] = -1
    trials = draw_trials(simulated.membership, classes, np.arange(0, 400, 5), seed=0)
    visible = ~trials.hidden(slice(None))
    for codes in classes:
        expected = ((codes == codes[trials.sources, None]) & visible).any(axis=1)
        assert np.array_equal(trials.sees_classmate(codes), expected)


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
        place(replace(queries, origin=Origin(rule="reactions in BiGG ids")), reference, method="hypertaxa")


def test_support_is_true_on_real_genomes(shared_data):
    known = tasks(shared_data)
    hidden, archaea, fox = (summarise(known[name](None, 0)) for name in ("hidden", "archaea", "fox"))
    assert summarise(known["other-domain"](None, 0)).called.domain <= 0.005
    assert hidden.nearest_right.C4 >= 0.93
    assert hidden.confident.C3 >= 0.9
    assert hidden.confident.C4 >= 0.55
    assert abs(hidden.middle_right.C4 - hidden.middle_support.C4) <= 0.05
    assert (archaea.right >= archaea.support - 0.05).all()
    assert fox.called.phylum >= 0.7
    assert fox.right.phylum >= 0.95


def test_a_path_in_place_of_a_cohort_is_refused():
    with pytest.raises(InputError, match="queries must be a Cohort"):
        place("genomes/", "kegg")
