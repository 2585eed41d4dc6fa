import numpy as np
import pandas as pd
import pytest

from hypertaxa.analysis.markers import marker_features


@pytest.mark.parametrize("fixture", ["study", "gene_study"])
def test_markers_are_all_that_differs_in_prevalence_with_the_largest_difference_first(fixture, request):
    study = request.getfixturevalue(fixture)
    cohort = study.cohort
    tables = study.results[study.featured[0]]
    membership = cohort.membership if fixture == "study" else cohort.ko_membership
    held = pd.DataFrame(membership.toarray(), list(cohort.organisms), marker_features(cohort).ids)
    assert set(tables["all_markers"].level) == {*study.scored_levels, "all"}
    for (level, cluster), found in tables["all_markers"].groupby(["level", "cluster"], observed=True):
        assigned = tables["clusters"][tables["clusters"].level == level]
        inside = held.loc[assigned.organism[assigned.cluster == cluster]].mean()
        outside = held.loc[assigned.organism[assigned.cluster != cluster]].mean()
        np.testing.assert_allclose(found.inside, inside[found.hyperedge])
        np.testing.assert_allclose(found.outside, outside[found.hyperedge])
        differences = inside - outside
        commoner = differences[differences >= 0.1].sort_values(ascending=False)
        rarer = differences[differences <= -0.1].sort_values()
        np.testing.assert_allclose(found.inside - found.outside, [*commoner, *rarer])
        first = tables["markers"][(tables["markers"].level == level) & (tables["markers"].cluster == cluster)]
        np.testing.assert_allclose(first.inside - first.outside, [*commoner[:10], *rarer[:5]])


def test_the_markers_of_genes_have_their_names(gene_study):
    markers = gene_study.tables["markers"]
    assert len(markers)
    assert list(markers.description) == list(gene_study.cohort.glossary.kos.name[markers.hyperedge])
