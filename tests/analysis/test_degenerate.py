"""Whatever the cohort, the statistics give tables or say why not."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from hypertaxa.analysis import contrast, odd, variation
from hypertaxa.analysis.analysis import NotApplicable
from tests.analysis.genomes import cohort_of, grouped, ids, jaccard, random_tree
from tests.cohorts import AWKWARD

GENES = {
    "identical": lambda n, generator: np.ones((n, 3), bool),
    "disjoint": lambda n, generator: np.eye(n, dtype=bool),
    "two kinds": lambda n, generator: np.eye(2, dtype=bool)[np.arange(n) % 2],
    "random": lambda n, generator: np.column_stack([np.ones(n, bool), generator.random((n, 8)) < 0.5]),
}


def check(cohort, generator):
    matrix = jaccard(cohort)
    groups = {}
    with suppress(NotApplicable):
        groups = grouped(cohort, generator.choice([None, 2, len(cohort)]))
        assert groups["group_summary"]["size"].sum() == len(cohort)
    with suppress(NotApplicable):
        table = variation.ANALYSIS.compute(cohort, matrix, 0, groups, {})["variation"]
        assert table["r2"].between(-1e-5, 1.1).all()
        assert table["p"].between(0.001, 1).all()
    with suppress(NotApplicable):
        assert odd.ANALYSIS.compute(cohort, matrix)["odd"]["score"].notna().all()
    by = pd.Series(np.arange(len(cohort)) % 2, cohort.organisms)
    assert contrast.ANALYSIS.compute(cohort, by, 0)["contrasts"]["q"].dropna().between(0, 1).all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("genes", GENES)
@pytest.mark.parametrize("n", [2, 3, 5, 12])
def test_tiny_cohorts(n, genes, seed=0):
    generator = np.random.default_rng([n, seed])
    held = GENES[genes](n, generator)
    check(cohort_of(held), generator)
    tree = random_tree(n, generator)
    taxonomy = {"phylum": generator.choice(["a", "b", None], n), "class": [None] * n, "genus": ids(n)}
    metadata = {
        "completeness": generator.choice([0, 70, 100, np.nan], n),
        "annotation_tool": generator.choice(["x", "y", None], n),
        "contamination": np.full(n, np.nan),
    }
    for each in None, tree.pruned(ids(n)[: n // 2]), replace(tree, lengths=0 * tree.lengths):
        check(cohort_of(held, taxonomy=taxonomy, metadata=metadata, tree=each), generator)


def test_hyperedges_without_kos():
    check(AWKWARD, np.random.default_rng(0))
