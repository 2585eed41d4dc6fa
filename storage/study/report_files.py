"""The files that are made from a finished study, and what the manifest says of it."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from hypertaxa import report
from hypertaxa.analysis import ranking
from hypertaxa.cohort import Cohort
from hypertaxa.study.study import BASELINE, Study
from storage.store import Store
from storage.study import cohort_file
from storage.study.claim import Intent
from storage.study.delivery import Arrival, stage


def database_file(study: Study) -> dict[str, bytes]:
    from storage.study.database import NAME, database_bytes

    return {NAME: database_bytes(study)}


def cohort_files(study: Study) -> dict[str, bytes]:
    return {cohort_file.NAME: cohort_file.packed(study.cohort)}


# These may be made side by side. Dask's workers make the first kind, and never open DuckDB.
DRAWN: tuple[Callable[[Study], dict[str, bytes]], ...] = report.OUTPUTS
STORED = (database_file, cohort_files)


def stage_files(store: Store, files: Mapping[str, bytes], stamp: Mapping[str, Any]) -> dict[str, Arrival]:
    return {path: stage(store, path, data, stamp) for path, data in files.items()}


def describe_run(cohort: Cohort, intent: Intent) -> dict[str, Any]:
    design = intent.keys.design
    return {
        "methods": design.names,
        "organisms": len(cohort),
        "simulated": cohort.origin.simulated,
        "cohort": intent.cohort,
        "purpose": design.purpose,
        "families": design.families,
        "summaries": design.summaries,
    }


def describe_findings(study: Study) -> dict[str, Any]:
    return {
        "featured": study.featured,
        "lead": study.lead,
        "left_out": dict(study.left_out),
        "standings": _standings(study),
    }


def _standings(study: Study) -> dict[str, dict[str, float | None]]:
    """Homogeneity by method and then by level, as the report ranks them: the best method first."""
    table = ranking.merits(study).drop(BASELINE).astype(float).round(3)
    return {
        str(method): {str(level): None if np.isnan(score) else score for level, score in scores.items()}
        for method, scores in table.iterrows()
    }
