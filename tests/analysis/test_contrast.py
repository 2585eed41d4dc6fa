from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.stats import false_discovery_control

import hypertaxa
from hypertaxa.analysis import association, descent
from hypertaxa.analysis.contrast import ANALYSIS
from hypertaxa.analysis.descent import TIP_NOISE, Descent, nested_classes, resolved
from hypertaxa.glossary import Glossary
from tests.analysis.genomes import cohort_of, evolved, ids, paths_to_tips, random_tree, with_metadata

TREE = random_tree(150, np.random.default_rng(0))
HELD = np.hstack([evolved(TREE, 500, 6, np.random.default_rng(1)), np.ones((150, 150), bool)])


def of_the_trait(cohort, trait, features="kos"):
    table = hypertaxa.contrast(cohort, pd.Series(trait, cohort.organisms), features)
    return table[table["group"] == "True"].set_index("feature")


def discoveries(cohort, trait, features="kos"):
    return of_the_trait(cohort, trait, features).query("q < 0.05").index.tolist()


@pytest.mark.parametrize("seed", range(5))
def test_contrasts_whiten_with_the_covariance_of_the_tree(seed):
    generator = np.random.default_rng(seed)
    tree = random_tree(20, generator, widest=5)
    lineage = Descent.of_tree(tree, pd.Index(ids(20)))
    above = paths_to_tips(tree)
    covariance = (above * tree.lengths) @ above.T
    precision = np.linalg.inv(covariance + TIP_NOISE * covariance.diagonal().mean() * np.eye(20))
    without_mean = precision - np.outer(precision.sum(0), precision.sum(0)) / precision.sum()
    values = generator.normal(size=(20, 4))
    contrasts = lineage.contrasts(values[lineage.rows].astype(np.float32))
    assert contrasts.T @ contrasts == pytest.approx(values.T @ without_mean @ values, rel=1e-4, abs=1e-4)


@pytest.mark.parametrize("seed", range(10))
def test_the_history_has_the_fewest_changes(seed):
    generator = np.random.default_rng(seed)
    lineage = Descent.of_tree(random_tree(9, generator, widest=4), pd.Index(ids(9)))
    trait = generator.random(9) < 0.5
    best = lineage.states(trait)
    assert (best[lineage.is_tip] == trait).all()
    states = best.copy()
    counts = []
    for inner in product([False, True], repeat=int((~lineage.is_tip).sum())):
        states[~lineage.is_tip] = inner
        counts.append(len(lineage.changes(states)))
    assert len(lineage.changes(best)) == min(counts)


def test_a_taxonomy_keeps_namesakes_and_unknowns_apart():
    taxonomy = pd.DataFrame({"family": ["A", "B", "A", "A", "A"], "genus": ["x", "x", "x", None, None]})
    genera = nested_classes(taxonomy)[:, 1]
    assert pd.factorize(genera)[0].tolist() == [0, 1, 0, 2, 3]


@pytest.mark.parametrize("at_once", [4, 1000])
def test_a_resolved_taxonomy_keeps_its_classes_and_joins_the_alike(at_once, monkeypatch):
    monkeypatch.setattr(descent, "_JOINED_AT_ONCE", at_once)
    families = np.arange(24) % 2
    is_large = np.arange(24) >= 16
    cohort = cohort_of(np.column_stack([np.ones(24, bool), is_large, is_large]), taxonomy={"family": families})
    tree = resolved(Descent.of_taxonomy(nested_classes(cohort.taxonomy), np.arange(24)), cohort.ko_membership)
    assert sorted(tree.rows) == list(range(24))
    assert len(tree.changes(tree.states(families[tree.rows] == 1))) == 1
    assert len(tree.changes(tree.states(is_large[tree.rows]))) == 2


def test_q_is_benjamini_and_hochbergs():
    p = np.random.default_rng(0).random(200).round(2) ** 3
    assert association.q_values(p) == pytest.approx(false_discovery_control(p))


def test_traits_that_follow_only_descent_are_seldom_discovered():
    cohort = cohort_of(HELD, tree=TREE)
    traits = [trait for trait in evolved(TREE, 30, 12, np.random.default_rng(2)).T if 0.1 < trait.mean() < 0.9]
    tables = [of_the_trait(cohort, trait) for trait in traits]
    assert all((table["inside"] - table["outside"]).abs().max() > 0.3 for table in tables)
    assert sum((table["q"] < 0.05).any() for table in tables) <= 0.15 * len(traits)


@pytest.mark.parametrize("kept_cells", [0, 10**9])
def test_a_planted_gene_and_its_module_lead(kept_cells, monkeypatch):
    monkeypatch.setattr(association, "_KEPT_CELLS", kept_cells)
    trait = evolved(TREE, 1, 25, np.random.default_rng(3))[:, 0]
    modules = [(f"M{number:05}", f"Module {number}", "", f"K{number:05} K00600") for number in range(40)]
    cohort = cohort_of(np.column_stack([trait, HELD]), tree=TREE, glossary=Glossary.from_rows(modules=modules))
    table = of_the_trait(cohort, trait)
    assert list(table.reset_index()) == ["feature", "group", "name", "inside", "outside", "origins", "p", "q"]
    assert table.iloc[0][["inside", "outside"]].tolist() == [1, 0]
    assert discoveries(cohort, trait) == ["K00000"]
    assert discoveries(cohort, trait, "modules") == ["M00000"]
    summary = ANALYSIS.compute(cohort, pd.Series(trait, cohort.organisms), 0)["contrast_summary"]
    assert summary[["descent", "discoveries", "module_discoveries"]].values.tolist() == [["tree", 1, 1]] * 2


@pytest.mark.parametrize("is_given", [True, False])
def test_less_complete_genomes_fool_nobody_and_hide_no_real_gene(is_given):
    generator = np.random.default_rng(4)
    trait = generator.random(150) < 0.4
    kept = np.where(trait, 0.6, 1)
    held = np.column_stack([trait, ~trait, HELD]) & (generator.random((150, 652)) < kept[:, None])
    modules = [
        (f"M{first:05}", "", "", " ".join(f"K{first + step:05}" for step in range(8))) for first in range(510, 640, 8)
    ]
    cohort = cohort_of(held, tree=TREE, glossary=Glossary.from_rows(modules=modules))
    assert len(discoveries(with_metadata(cohort, completeness=np.full(150, 100.0)), trait)) > 100
    if is_given:
        cohort = with_metadata(cohort, completeness=100 * kept)
    assert discoveries(cohort, trait) == ["K00001", "K00000"]
    assert discoveries(cohort, trait, "modules") == []


def summary_of(cohort, trait):
    tables = ANALYSIS.compute(cohort, pd.Series(trait, cohort.organisms), 0)
    summary = tables["contrast_summary"].set_index("group").loc["True"]
    assert tables["contrasts"][["p", "q"]].notna().all(axis=None) == summary["tested"]
    assert len(tables["contrast_markers"])
    return summary


def test_a_trait_with_one_origin_is_only_described():
    above = paths_to_tips(TREE)
    clade = above[:, np.abs(above.sum(axis=0) - 30).argmin()]
    for trait in clade, ~clade:
        summary = summary_of(cohort_of(HELD, tree=TREE), trait)
        assert summary[["origins", "tested", "reason"]].tolist() == [1, False, "one origin"]


def test_without_a_tree_the_taxonomy_tells_descent():
    genera = np.arange(150) // 5
    trait = genera % 6 == 0
    cohort = cohort_of(HELD, taxonomy={"domain": ["Bacteria"] * 150, "genus": genera.astype(str)})
    assert summary_of(cohort, trait)[["descent", "origins", "tested"]].tolist() == ["taxonomy", 5, True]
    for taxonomy in pd.DataFrame(), cohort.taxonomy[["domain"]]:
        assert summary_of(replace(cohort, taxonomy=taxonomy), trait)["reason"] == "no tree or taxonomy"


def test_organisms_without_a_value_or_a_lineage_are_left_out():
    genera = pd.Series(np.arange(150) // 5).astype(str).mask(np.arange(150) < 20)
    trait = pd.Series(np.arange(150) % 2 == 0).mask(np.arange(150) >= 140)
    cohort = cohort_of(HELD, taxonomy={"domain": ["Bacteria"] * 150, "genus": genera})
    assert summary_of(cohort, trait.to_numpy())[["size", "others", "placed", "left_out"]].tolist() == [70, 70, 120, 10]


@pytest.mark.parametrize(
    ("by", "message"),
    [
        ("habitat", "no such column. They have: site, lab, ph, name"),
        ("lab", "only the value 'x'"),
        ("ph", "a measurement"),
        ("name", "20 values for 20 organisms"),
        (pd.Series(["a", "b"]), "Index it by organism"),
        (pd.Series(["a", "b"], ["g0000"] * 2), "twice"),
        (["a", "b"], "name of a column"),
    ],
)
def test_a_bad_column_gets_a_clear_error(by, message):
    metadata = {"site": [1.0, 2.0] * 10, "lab": ["x"] * 20, "ph": np.linspace(5, 8, 20), "name": ids(20)}
    cohort = cohort_of(HELD[:20], metadata=metadata)
    assert set(hypertaxa.contrast(cohort, "Site")["group"]) == {"1", "2"}
    with pytest.raises(hypertaxa.InputError, match=message):
        hypertaxa.contrast(cohort, by)


@pytest.mark.parametrize("features", ["genes", "modules", "hyperedges"])
def test_features_that_the_cohort_lacks_are_refused(features):
    with pytest.raises(hypertaxa.InputError, match=features):
        of_the_trait(cohort_of(HELD), HELD[:, 0], features)


def test_real_aerobes_differ_in_many_hyperedges(shared_data):
    folder = shared_data / "kegg"
    cohort = hypertaxa.read(
        folder / "cohort.parquet",
        taxonomy=folder / "taxonomy.tsv",
        metadata=folder / "traits.tsv",
        tree=folder / "tree_bacteria.nwk",
    )
    table = hypertaxa.contrast(cohort, "oxygen", "hyperedges")
    assert len(table.query("group == 'aerobe' and q < 0.05")) >= 150
