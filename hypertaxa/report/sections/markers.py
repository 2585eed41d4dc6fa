"""What sets each cluster apart, and who is in it."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hypertaxa.analysis import markers
from hypertaxa.cohort import Cohort
from hypertaxa.glossary import HOW_TO_GET
from hypertaxa.report.section import Content, Section
from hypertaxa.report.tables import described_features
from hypertaxa.study.study import Study

MOST_ROWS = 1_000_000  # About 2.3 MB of the page. Past this, each cluster keeps its strongest markers.
_SHARE_STEPS = 1000
_KEGG_ID = r"(?:K|cpd:C|gl:G)\d{5}"


def build(study: Study) -> Content:
    cohort = study.cohort
    tables = {method: study.results[method]["all_markers"] for method in study.featured}
    features = _features(cohort)
    names = pd.Index(features["id"])

    def data(share_kept: float) -> dict[str, Any]:
        limit = _rows_per_cluster(list(tables.values()), share_kept * MOST_ROWS)
        return {
            "features": features,
            "ofReactions": cohort.has_hyperedges,
            "shareSteps": _SHARE_STEPS,
            "opening": {"commoner": markers.MORE_COMMON, "rarer": markers.RARER},
            "methods": [(method, _packed(table, names, limit)) for method, table in tables.items()],
        }

    # A refresh names only what has KEGG's ids.
    lacks_names = not any(features["description"].dropna()) and features["id"].str.match(_KEGG_ID).any()
    return Content(
        variables={"min_difference": markers.MIN_DIFFERENCE, "how_to_get_names": HOW_TO_GET if lacks_names else ""},
        data=data(1),
        abridged=data,
    )


def _features(cohort: Cohort) -> pd.DataFrame:
    """A row for each hyperedge or KO. Pathways and KOs have a line each. KOs that nobody here has are left out."""
    ko_names = cohort.glossary.kos["name"].to_dict()
    in_cohort = set(cohort.kos)

    def with_names(kos: str) -> str:
        held = [ko for ko in kos.split() if ko in in_cohort or not cohort.has_kos]
        return "\n".join(f"{ko} {ko_names.get(ko, '')}".strip() for ko in held)

    features = described_features(cohort).rename_axis("id").reset_index()
    return features.assign(
        kos=features["kos"].map(with_names, na_action="ignore"),
        pathways=features["pathways"].map(lambda pathways: pathways.replace("; ", "\n"), na_action="ignore"),
    )


def _rows_per_cluster(tables: list[pd.DataFrame], room: float) -> int:
    """The most rows that a cluster may keep, if all together are to stay within `room`."""
    sizes = np.concatenate([np.diff(_cluster_starts(table), append=len(table)) for table in tables])
    limit = int(sizes.max(initial=0))
    while np.minimum(sizes, limit).sum() > room:
        limit = int(0.9 * limit)
    return limit


def _cluster_starts(table: pd.DataFrame) -> NDArray[np.intp]:
    """The first row of each cluster. A cluster's rows follow each other."""
    levels, _ = pd.factorize(table["level"])
    changes = np.diff(levels, prepend=-1) | np.diff(table["cluster"].to_numpy(np.int64), prepend=-1)
    return np.flatnonzero(changes)


def _packed(table: pd.DataFrame, names: pd.Index, limit: int) -> dict[str, Any]:
    """The rows as three arrays of small numbers, and where each cluster's are."""
    starts = _cluster_starts(table)
    totals = np.diff(starts, append=len(table))
    inside = table["inside"].to_numpy()
    outside = table["outside"].to_numpy()
    kept = np.ones(len(table), bool)
    for start, total in zip(starts[totals > limit], totals[totals > limit], strict=True):
        differences = np.abs(inside[start : start + total] - outside[start : start + total])
        kept[start + np.argsort(-differences, kind="stable")[limit:]] = False
    counts = np.minimum(totals, limit)
    codes, distinct = pd.factorize(table["hyperedge"])
    clusters = table.iloc[starts][["level", "cluster"]]
    return {
        "clusters": clusters.assign(start=np.cumsum(counts) - counts, count=counts, total=totals),
        "features": names.get_indexer(distinct)[codes[kept]],
        "inside": np.round(_SHARE_STEPS * inside[kept]).astype(np.uint16),
        "outside": np.round(_SHARE_STEPS * outside[kept]).astype(np.uint16),
    }


SECTION = Section("markers", "Markers", build, "clusters", order=20)
