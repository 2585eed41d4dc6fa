"""The hyperedges that set a cluster apart."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hypertaxa.analysis.analysis import Analysis, Tables
from hypertaxa.cohort import Cohort

MORE_COMMON, RARER = 10, 5
MIN_DIFFERENCE = 0.1


def markers(cohort: Cohort, clusters: pd.DataFrame) -> pd.DataFrame:
    """For each cluster, the hyperedges whose prevalence differs most from that in the level's other clusters.

    Those that are more common inside come first, and then those that are rarer; the largest difference leads each.
    """
    found = []
    for level, assigned in clusters.groupby("level", sort=False):
        rows = cohort.taxonomy.index.get_indexer(assigned.organism)
        holders = _holders(cohort, rows)
        for cluster, members in assigned.groupby("cluster").indices.items():
            within = _holders(cohort, rows[members])
            if len(members) < len(rows):
                inside, outside = within / len(members), (holders - within) / (len(rows) - len(members))
                for edge in (*_largest(inside - outside, MORE_COMMON), *_largest(outside - inside, RARER)):
                    found.append((level, cluster, cohort.labels[edge], inside[edge], outside[edge]))
    table = pd.DataFrame(found, columns=["level", "cluster", "hyperedge", "inside", "outside"])
    return table.astype({"cluster": np.int64, "inside": float, "outside": float})


def _holders(cohort: Cohort, rows: NDArray[np.intp]) -> NDArray[np.intp]:
    return np.bincount(cohort.membership[rows].indices, minlength=len(cohort.hyperedges))


def _largest(differences: NDArray[np.float64], count: int) -> NDArray[np.intp]:
    candidates = np.flatnonzero(differences >= MIN_DIFFERENCE)
    return candidates[np.argsort(-differences[candidates], kind="stable")[:count]]


def _of_clusters(cohort: Cohort, evaluation: Tables) -> Tables:
    return {"markers": markers(cohort, evaluation["clusters"])}


ANALYSIS = Analysis("markers", "featured", ("cohort", "evaluation"), _of_clusters)
