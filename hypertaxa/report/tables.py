"""Every table behind the report, in long form."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from hypertaxa.analysis import ranking
from hypertaxa.analysis.markers import marker_features
from hypertaxa.cohort import Cohort
from hypertaxa.study.study import Study


def agreement(study: Study) -> pd.DataFrame:
    square = ranking.agreement(study).rename_axis("method").reset_index()
    return square.melt("method", var_name="other", value_name="spearman")


def organisms(cohort: Cohort) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "organism": cohort.organisms,
            "name": [cohort.names.get(organism) for organism in cohort.organisms],
            "hyperedges": cohort.hyperedge_counts,
            "kos": cohort.ko_counts,
            "marked": cohort.taxonomy.index.isin(cohort.origin.marked),
        }
    )


def taxonomy(cohort: Cohort) -> pd.DataFrame:
    """A row per organism and level at which it has a class."""
    levels = np.array(cohort.taxonomy.columns, object)
    columns, rows = np.nonzero(cohort.taxonomy.notna().to_numpy(bool).T)
    labels = cohort.taxonomy.to_numpy(object)[rows, columns]
    return pd.DataFrame({"organism": cohort.taxonomy.index[rows], "level": levels[columns], "class": labels})


def classes(cohort: Cohort) -> pd.DataFrame:
    """Each class with its size and its members' hyperedge counts. Within a level, the largest comes first."""
    members = taxonomy(cohort)
    members["count"] = cohort.hyperedge_counts[cohort.taxonomy.index.get_indexer(members["organism"])]
    groups = members.groupby(["level", "class"])["count"]
    table = groups.agg(organisms="size", min_hyperedges="min", median_hyperedges="median", max_hyperedges="max")
    table = table.reset_index()
    table["depth"] = cohort.taxonomy.columns.get_indexer(table["level"])
    return table.sort_values(["depth", "organisms"], ascending=[True, False]).drop(columns="depth")


def composition(study: Study) -> pd.DataFrame:
    """How many organisms of each class each cluster holds."""
    groups = study.stacked("clusters").groupby(["method", "level", "cluster", "class"], dropna=False, sort=False)
    table = groups.size().reset_index(name="organisms")
    return table.astype({"class": object})


def described_markers(study: Study) -> pd.DataFrame:
    """The strongest markers of the featured methods, with what the cohort knows of each."""
    markers = study.stacked("markers").reindex(columns=["method", "level", "cluster", "hyperedge", "inside", "outside"])
    return markers.join(described_features(study.cohort), on="hyperedge")


def described_features(cohort: Cohort) -> pd.DataFrame:
    """By hyperedge, or by KO in a cohort that has none: `reactions`, `description`, `pathways` and `kos`."""
    known = cohort.annotations if cohort.has_hyperedges else cohort.glossary.kos.rename(columns={"name": "description"})
    columns = ["reactions", "description", "pathways", "kos"]
    return known.reindex(index=marker_features(cohort).ids, columns=columns).astype(object)


# The tables of `study.tables` that are worked out from the others.
DERIVED: dict[str, Callable[[Study], pd.DataFrame]] = {
    "organisms": lambda study: organisms(study.cohort),
    "taxonomy": lambda study: taxonomy(study.cohort),
    "classes": lambda study: classes(study.cohort),
    "leaderboard": ranking.leaderboard,
    "comparisons": ranking.comparisons,
    "agreement": agreement,
    "composition": composition,
    "markers": described_markers,
}
