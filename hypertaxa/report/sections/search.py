"""Finding an organism, and its nearest neighbours."""

from typing import Any

import numpy as np

from hypertaxa.analysis.neighbours import NEIGHBOURS
from hypertaxa.report.neighbourhoods import neighbour_distances, true_neighbour_counts, unplaceable_rows
from hypertaxa.report.section import Content, Section
from hypertaxa.study.study import Study


def build(study: Study) -> Content:
    def data(share_kept: float) -> dict[str, Any]:
        count = round(share_kept * NEIGHBOURS)
        return {
            "neighbours": [(method, _nearest(study, method, count)) for method in study.featured],
            "reference": {"method": study.lead, "rows": study.tables.get("placement_neighbours")},
            "unplaceable": unplaceable_rows(study),
        }

    return Content(data=data(1), abridged=data)


def _nearest(study: Study, method: str, count: int) -> dict[str, Any]:
    """The first `count` neighbours of each organism, in the cohort's order."""
    distances = neighbour_distances(study, method)
    rows = study.cohort.taxonomy.index.get_indexer(study.results[method]["neighbours"]["neighbour"])
    return {
        "rows": np.reshape(rows, distances.shape)[:, :count],
        "distances": distances[:, :count],
        "trueCounts": true_neighbour_counts(study, method),
    }


SECTION = Section("search", "Find an organism", build, "organisms", order=20)
