"""The Prefect tasks that take matrices to scores, and publish them."""

import io
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from importlib.metadata import version
from platform import python_version
from typing import Any

import pandas as pd
from prefect import get_run_logger
from prefect.artifacts import create_markdown_artifact, create_table_artifact

import hypertaxa
from hypertaxa import report
from hypertaxa.analysis.ranking import merit
from storage.store import key_of
from storage.study import output
from storage.study.database import database_bytes
from tasks import study_jobs as jobs
from tasks.cluster.capacity import clustering_bytes
from tasks.run import Run
from tasks.step import step

_EVALUATION, _VIEWS = 10, 15
_PACKAGES = ("numpy", "scipy", "numba", "fastcluster", "scikit-learn", "torch", "gensim", "zarr", "dask", "prefect")


def study_key(run: Run, distances_only: bool) -> str:
    """Names all that the published files say."""
    results = [run.plan.views_key(method) for method in run.plan.methods]
    return key_of(run.plan.methods, results, dict(run.inputs), distances_only, hypertaxa.__version__)


@step("Cluster and score {name}")
def evaluate(run: Run, method: str | None, name: str) -> pd.DataFrame:
    """A method of None is the size-only baseline."""
    plan, cluster = run.plan, run.cluster
    with run.progress.stage("Evaluation") as advance:
        options: dict[str, Any] = {"priority": _EVALUATION, "memory": clustering_bytes(plan), "on_done": advance}
        cluster.run(jobs.evaluate, [(plan, method)], **options)
        cluster.run(jobs.evaluate_resample, [(plan, method, number) for number in range(plan.resamples)], **options)
        return cluster.run(jobs.gather_evaluation, [(plan, method)], priority=_EVALUATION + 1)[0]


@step("Make the report")
def make_report(run: Run, scores: Mapping[str, pd.DataFrame]) -> dict[str, bytes]:
    plan, featured = run.plan, report.featured_methods(scores)
    distinct = sorted({plan.twins(method)[0] for method in featured})
    with run.progress.stage("Report") as advance:
        run.cluster.run(jobs.compute_views, [(plan, method) for method in distinct], priority=_VIEWS)
        advance()
        study = plan, featured, dict(run.costs), _provenance(run)
        with ThreadPoolExecutor(1) as driver:  # Only the driver opens DuckDB.
            database = driver.submit(lambda: database_bytes(jobs.load_study(*study)))
            parts = run.cluster.run(jobs.render, [(*study, n) for n in range(len(report.OUTPUTS))], on_done=advance)
    return {path: data for part in parts for path, data in part.items()} | {"results.duckdb": database.result()}


@step("Publish")
def publish(run: Run, files: Mapping[str, bytes], key: str) -> None:
    seconds = run.progress.seconds | {"study": round(time.monotonic() - run.started, 2)}
    facts = {"methods": run.plan.methods, "organisms": run.plan.organisms, "simulated": run.cohort.origin.simulated}
    run.lease.confirm()
    output.publish(
        run.plan.store, files, {"key": key, **facts, **_provenance(run), "seconds": seconds, "costs": run.costs}
    )


@step("Show the results")
def show_results(run: Run) -> pd.DataFrame:
    """Homogeneity by method and level, the best method first."""
    text = io.BytesIO(output.required(run.plan.store.read("scores.tsv"), run.plan.store))
    scores = pd.read_csv(text, sep="\t", dtype={"level": str}, keep_default_na=False, na_values=[""])
    table = scores.assign(merit=merit(scores)).pivot_table("merit", "method", "level", sort=False)
    table = table.reindex(run.plan.methods).round(3).rename_axis(index="method", columns=None)
    table = table.loc[table.mean(axis="columns").sort_values(ascending=False, kind="stable").index].reset_index()
    kind = "simulated cohort" if run.cohort.origin.simulated else "cohort"
    mean = f" (mean of {run.plan.resamples} subsamples)" if run.plan.resamples else ""
    table.attrs["title"] = description = f"Homogeneity on this {kind}, with as many clusters as classes{mean}"
    create_table_artifact(table.to_dict("records"), key="leaderboard", description=description)
    where = run.plan.store.locate("report.html")
    create_markdown_artifact(f"The report is at\n\n    {where}", key="report", description="Where the report is")
    if len(table.columns) == 1:
        get_run_logger().info("No level has two classes that are large enough to score.")
    return table


def _provenance(run: Run) -> dict[str, Any]:
    plan = run.plan
    return {
        "command": run.command,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": {"hypertaxa": hypertaxa.__version__, "python": python_version()}
        | {package: version(package) for package in _PACKAGES},
        "parameters": {method: plan.parameters[method].model_dump() for method in plan.methods},
        "seed": plan.seed,
        "resamples": plan.resamples,
        "min_class_size": dict(plan.min_class_size),
        "inputs": dict(run.inputs),
        "snapshot": run.snapshot,
    }
