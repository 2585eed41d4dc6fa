from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from hypertaxa.analysis.changes import SCORES, compare_studies, moved_organisms
from hypertaxa.cohort import Cohort


def clusters(*groups, method="edit"):
    rows = [
        (method, "C1", organism, number, "upper" if organism.isupper() else "lower")
        for number, group in enumerate(groups, 1)
        for organism in group
    ]
    return pd.DataFrame(rows, columns=["method", "level", "organism", "cluster", "class"])


def study(*groups, homogeneity, extra=None):
    sets = {organism: [["x", "y"]] for group in groups for organism in group} | (extra or {})
    scores = pd.DataFrame({"method": list(homogeneity), "level": "C1"} | dict.fromkeys(SCORES, np.nan))
    return SimpleNamespace(
        cohort=Cohort.from_sets(sets, names={"c": "Organism c"}),
        scores=scores.assign(homogeneity=list(homogeneity.values())),
        clusters=clusters(*groups),
        provenance={"created": "2026-03-02T03:00:00+00:00"},
    )


@pytest.mark.parametrize(
    ("after", "moved"),
    [
        (["ABCD", "abcde"], ""),  # Renumbered.
        (["abc", "de", "ABCD"], ""),  # Split.
        (["abcdeABCD"], ""),  # Merged.
        (["abcde", "ABC", "xyz"], ""),  # Some left, and some came.
        (["ABCDc", "abde"], "c"),
        (["abdeA", "BCDc"], "Ac"),
    ],
)
def test_only_an_organism_that_leaves_its_companions_has_moved(after, moved):
    assert "".join(moved_organisms(clusters("abcde", "ABCD"), clusters(*after))["organism"]) == moved


def test_two_studies_are_compared_in_organisms_scores_and_clusters():
    previous = study("abcde", "ABC", homogeneity={"edit": 1.0, "old": 0.5})
    current = study("ABCc", "abdf", homogeneity={"edit": 0.75}, extra={"a": [["x", "y"], ["z"]]})
    tables = compare_studies(previous, current)
    organisms = tables["changed_organisms"]
    assert set(zip(organisms.change, organisms.organism, strict=True)) == {
        ("added", "f"),
        ("withdrawn", "e"),
        ("gained", "a"),
    }
    assert tables["changed_scores"].fillna(-9).to_numpy().tolist() == [
        ["edit", "C1", "homogeneity", 1.0, 0.75, -0.25],
        ["old", "C1", "homogeneity", 0.5, -9, -9],
    ]
    assert tables["moved_organisms"].to_numpy().tolist() == [
        ["edit", "C1", "c", "Organism c", "lower", 1, 1, "lower", "upper"]
    ]
    text = " ".join(tables["change_summary"].sentence)
    for phrase in "study of 2026-03-02", "no longer run: old", "from 1.000 to 0.750", "1 organism moved":
        assert phrase in text


def test_a_study_does_not_differ_from_itself():
    same = study("abc", "AB", homogeneity={"edit": 1.0})
    tables = compare_studies(same, same)
    assert tables["changed_organisms"].empty
    assert tables["moved_organisms"].empty
    assert "No homogeneity score has changed." in set(tables["change_summary"].sentence)
