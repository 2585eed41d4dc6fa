from dataclasses import replace

import numpy as np
import pytest

import hypertaxa
from hypertaxa.analysis import odd
from hypertaxa.analysis.relatives import circles
from hypertaxa.glossary import Glossary
from tests.analysis.genomes import clumps, cohort_of, evolved, jaccard, random_tree


def judged(cohort):
    return odd.ANALYSIS.compute(cohort, jaccard(cohort))


def test_distances_to_relatives_are_pooled_jaccard_distances():
    generator = np.random.default_rng(0)
    held, labels = clumps([12, 9, 2], generator, noise=0.2)
    taxonomy = {"family": labels.astype(str), "genus": generator.choice(["a", "b", None], 23)}
    cohort = cohort_of(held, taxonomy=taxonomy, tree=random_tree(20, generator))
    neighbours = jaccard(cohort).argsort(axis=1)[:, 1:4].astype(np.int32)
    bases = set()
    for circle in circles(cohort, cohort.ko_membership, neighbours):
        for row, distance in enumerate(circle.distances):
            theirs = held[circle.relatives_of(row)]
            expected = (theirs ^ held[row]).sum() / (theirs | held[row]).sum() if len(theirs) >= 3 else np.nan
            assert distance == pytest.approx(expected, nan_ok=True)
        bases.add(circle.basis)
    assert bases == {"taxonomy", "tree", "neighbours"}


def test_each_kind_of_odd_genome_gets_its_explanation():
    generator = np.random.default_rng(1)
    held, labels = clumps([12] * 6, generator, kos=800, noise=0.02)
    completeness = np.full(72, 99.0)
    contamination = np.zeros(72)
    held[[0, 12, 24]] &= generator.random((3, 800)) < 0.55
    completeness[[0, 24]] = 55, np.nan
    held[36] |= held[1] & (generator.random(800) < 0.6)
    contamination[36] = 30
    held[48] = held[2]
    metadata = {"completeness": completeness, "contamination": contamination}
    cohort = cohort_of(held, taxonomy={"genus": labels.astype(str)}, metadata=metadata)
    tables = judged(cohort)
    found = tables["odd"].set_index("organism")
    assert found["explanation"].to_dict() == {
        "g0000": "incomplete",
        "g0012": "different",
        "g0024": "may be incomplete",
        "g0036": "contaminated",
        "g0048": "resembles another class",
    }
    assert found.loc["g0048", ["class", "nearest", "nearest_class"]].tolist() == ["4", "g0002", "0"]
    assert found.loc["g0000", "lacks"] == pytest.approx(found.loc["g0000", "expected_lacks"], rel=0.2)
    assert tables["odd_summary"].values.tolist() == [[72, 5, 1]]

    features = tables["odd_features"].query("organism == 'g0048'")
    columns = features["feature"].str[1:].astype(int)
    assert features["has"].tolist() == held[48, columns].tolist() == [True] * 10 + [False] * 10
    assert features["relatives"].to_numpy() == pytest.approx(held[49:60, columns].mean(axis=0))


def test_without_a_taxonomy_the_tree_or_the_neighbours_serve():
    generator = np.random.default_rng(2)
    tree = random_tree(80, generator)
    held = evolved(tree, 800, 1, generator)
    held[7] = generator.random(800) < 0.5
    cohort = cohort_of(held, tree=tree)
    assert judged(cohort)["odd"].loc[0, ["organism", "basis"]].tolist() == ["g0007", "tree"]
    assert judged(replace(cohort, tree=None))["odd"].loc[0, ["organism", "basis"]].tolist() == ["g0007", "neighbours"]


def test_ordinary_genomes_are_not_odd():
    held, labels = clumps([10] * 5, np.random.default_rng(3))
    assert judged(cohort_of(held, taxonomy={"genus": labels.astype(str)}))["odd"].empty


def test_two_genomes_are_compared_in_modules_and_genes():
    glossary = Glossary.from_rows(
        modules=[("M00001", "Whole in one", "", "K00000 K00001 K00002"), ("M00002", "In neither", "", "K00003 K00009")]
    )
    held = np.array([[1, 1, 1, 0], [1, 0, 0, 1]], bool)
    cohort = cohort_of(held, glossary=glossary, metadata={"completeness": [90.0, 60.0]})
    table = hypertaxa.compare(cohort, "g0000", "g0001")
    assert table["feature"].tolist() == ["M00001", "K00001", "K00002", "K00003"]
    assert table["only_in"].tolist() == ["g0000", "g0000", "g0000", "g0001"]
    assert table["chance_missed"].tolist() == pytest.approx([0.16, 0.4, 0.4, 0.1])
    assert table.loc[0, ["name", "steps", "steps_a", "steps_b"]].tolist() == ["Whole in one", 3, 3, 1]
    assert hypertaxa.compare(cohort, "g0000", "g0000").empty
    with pytest.raises(hypertaxa.InputError, match=r"no organism 'g001'\. It has g0001"):
        hypertaxa.compare(cohort, "g0000", "g001")


def test_without_kos_hyperedges_are_compared():
    cohort = hypertaxa.Cohort.from_sets({"a": [["x", "y"], ["y", "z"]], "b": [["x", "y"]]})
    table = hypertaxa.compare(cohort, "b", "a")
    assert table[["kind", "feature", "only_in"]].values.tolist() == [["hyperedge", "y z", "a"]]
