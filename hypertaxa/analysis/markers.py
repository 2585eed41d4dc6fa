"""What sets a cluster apart: its hyperedges, or its KOs in a cohort that has none."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hypertaxa.analysis.analysis import Analysis, Tables
from hypertaxa.analysis.features import Features, hyperedge_features, ko_features, largest
from hypertaxa.cohort import Cohort

MORE_COMMON = 10
RARER = 5
MIN_DIFFERENCE = 0.1
_TYPES = {"cluster": np.int64, "hyperedge": np.intp, "inside": float, "outside": float, "is_first": bool}


def find_markers(cohort: Cohort, evaluation: Tables) -> Tables:
    """For each cluster, the features whose prevalence differs from that in the level's other clusters.

    `all_markers` has every one that differs by `MIN_DIFFERENCE`: those that are more common inside, and then those
    that are rarer, each with the largest difference first. `markers` has the first `MORE_COMMON` and `RARER` of these.
    """
    features = marker_features(cohort)
    parts = {}
    for level, assigned in evaluation["clusters"].groupby("level", sort=False):
        clusters = np.full(len(cohort), -1)
        clusters[cohort.taxonomy.index.get_indexer(assigned["organism"])] = assigned["cluster"].to_numpy() - 1
        parts[level] = _markers_of_level(features, clusters)
    table = pd.concat(parts.values(), ignore_index=True)
    # As categories, since there may be a million rows.
    levels = np.repeat(np.arange(len(parts)), [len(part) for part in parts.values()])
    table.insert(0, "level", pd.Categorical.from_codes(levels, list(parts)))
    table["hyperedge"] = pd.Categorical.from_codes(table["hyperedge"], features.ids)
    is_first = table.pop("is_first")
    first = table[is_first].astype({"level": object, "hyperedge": object}).reset_index(drop=True)
    return {"markers": first, "all_markers": table}


def marker_features(cohort: Cohort) -> Features:
    """What the column `hyperedge` can hold."""
    return hyperedge_features(cohort) if cohort.has_hyperedges else ko_features(cohort)


def _markers_of_level(features: Features, clusters: NDArray[np.intp]) -> pd.DataFrame:
    columns: dict[str, list[NDArray[np.generic]]] = {name: [np.empty(0, kind)] for name, kind in _TYPES.items()}
    for cluster, (inside, outside) in enumerate(features.prevalences(clusters), 1):
        for differences, n_first in (inside - outside, MORE_COMMON), (outside - inside, RARER):
            markers = largest(differences, len(differences), MIN_DIFFERENCE)
            columns["cluster"].append(np.full(len(markers), cluster))
            columns["hyperedge"].append(markers)
            columns["inside"].append(inside[markers])
            columns["outside"].append(outside[markers])
            columns["is_first"].append(np.arange(len(markers)) < n_first)
    return pd.DataFrame({name: np.concatenate(pieces) for name, pieces in columns.items()})


ANALYSIS = Analysis("markers", "featured", ("cohort", "evaluation"), find_markers, version=2)
