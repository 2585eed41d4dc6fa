"""Finding an organism, and its nearest neighbours."""

from typing import Any

import pandas as pd

from hypertaxa.report.section import Content, Section
from hypertaxa.study.study import Study


def build(study: Study) -> Content:
    neighbours = [(method, _by_position(study, study.results[method]["neighbours"])) for method in study.featured]
    among_reference = study.tables.get("placement_neighbours")
    return Content(data={"neighbours": neighbours, "reference": {"method": study.lead, "rows": among_reference}})


def _by_position(study: Study, neighbours: pd.DataFrame) -> dict[str, Any]:
    """The table has the same number of rows for each organism, in the cohort's order."""
    rows = study.cohort.taxonomy.index.get_indexer(neighbours["neighbour"])
    return {"rows": rows, "distances": neighbours["distance"].to_numpy()}


SECTION = Section("search", "Find an organism", build, "organisms", order=20)
