"""The files that are made from a finished study, and what the manifest says of it."""

from collections.abc import Callable, Mapping
from typing import Any

from hypertaxa import report
from hypertaxa.analysis import ranking
from hypertaxa.cohort import Cohort
from hypertaxa.study.assembly import Costs
from hypertaxa.study.study import Study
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


def describe_run(
    cohort: Cohort,
    intent: Intent,
    *,
    key: str | None,
    provenance: Mapping[str, Any],
    command: str,
    seconds: Mapping[str, float],
    costs: Costs,
) -> dict[str, Any]:
    """The manifest's top level, but for the findings. `command` has the paths that the report's provenance lacks."""
    design = intent.keys.design
    return {
        "key": key,
        "methods": design.names,
        "organisms": len(cohort),
        "simulated": cohort.origin.simulated,
        "cohort": intent.cohort,
        "purpose": design.purpose,
        "families": design.families,
        "summaries": design.summaries,
        **provenance,
        "command": command,
        "seconds": seconds,
        "costs": costs,
    }


def describe_findings(study: Study) -> dict[str, Any]:
    return {
        "featured": study.featured,
        "lead": study.lead,
        "left_out": dict(study.left_out),
        "standings": _standings(study),
    }


def _standings(study: Study) -> dict[str, Any]:
    """The table for the terminal and the UI: homogeneity by method and level, as the report ranks them."""
    table = ranking.score_table({method: tables["scores"] for method, tables in study.results.items()})
    table = table.drop(columns=ranking.OVERALL).round(3)
    subsamples = [tables["resamples"]["resample"].nunique() for tables in study.results.values()]
    kind = "simulated cohort" if study.cohort.origin.simulated else "cohort"
    title = f"Homogeneity on this {kind}, with as many clusters as classes"
    if all(subsamples):
        title += f" (mean of {subsamples[0]} subsamples)"
    elif any(subsamples):
        title += " (one run; the report has error bars for the best of each family)"
    scores = table.astype(object).where(table.notna(), None)
    return {"title": title, "rows": [{"method": method, **row} for method, row in scores.iterrows()]}
