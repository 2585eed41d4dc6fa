"""The study: cohort → features → distance tiles → Ward → scores → report."""

from datetime import UTC, datetime
from pathlib import PurePath
from typing import Any

import pandas as pd
from prefect import flow, get_run_logger
from prefect.futures import PrefectFuture, as_completed
from prefect.runtime import flow_run
from prefect.task_runners import ThreadPoolTaskRunner

from flows.options import StudyOptions
from flows.preparation import prepared
from hypertaxa import report
from hypertaxa.errors import listed
from hypertaxa.methods import METHODS
from storage.study import output
from tasks import distances, results
from tasks.progress import Progress
from tasks.run import Run

# A task's thread only waits for Dask, and all must be able to wait at once.
_THREADS: Any = ThreadPoolTaskRunner(max_workers=1000)


def _run_name() -> str:
    options = flow_run.parameters["options"]
    subject = listed([PurePath(item).name or item for item in options.inputs], 2) or "a simulated cohort"
    return f"Study of {subject}, {datetime.now(UTC):%Y-%m-%d %H:%M} UTC"


@flow(name="study", flow_run_name=_run_name, task_runner=_THREADS, persist_result=False)
def study(options: StudyOptions) -> pd.DataFrame | None:
    """Embed a cohort with each method, cluster it, score the clusters and publish the report."""
    with prepared(options, get_run_logger().info) as run:
        distances.store_cohort(run)
        if options.tune:
            distances.tune_graph2vec(run, options.tune)
        key = results.study_key(run, options.distances_only)
        if output.is_published(run.plan.store, key) and distances.are_intact(run, options.distances_only):
            get_run_logger().info("These results are up to date.")
        else:
            distances.clear_outdated(run)
            run.progress = Progress(_job_counts(run, options.distances_only))
            with run.progress.shown():
                scores = _compute(run, options.distances_only)
                results.publish(run, results.make_report(run, scores) if scores else {}, key)
        return None if options.distances_only else results.show_results(run)


def _compute(run: Run, distances_only: bool) -> dict[str, pd.DataFrame]:
    """Each method goes its own way, so that one's training runs beside another's tiles."""
    plan, started = run.plan, []

    def start(task: Any, *arguments: Any, after: PrefectFuture[Any] | None = None) -> PrefectFuture[Any]:
        started.append(task.submit(run, *arguments, wait_for=[after]))
        return started[-1]

    trained = {name: start(distances.train, name) for name in _trained(run)}
    features = {name: start(distances.features, name, after=trained.get(name)) for name in plan.representations}
    features = {name: features[plan.representative(name)] for name in plan.methods}
    matrices = {name: start(distances.distances, name, after=features[name]) for name in plan.matrices}
    if distances_only:
        _await(run, started)
        return {}
    scores = {name: start(results.evaluate, name, name, after=matrices[name]) for name in plan.matrices}
    start(results.evaluate, None, "the size-only baseline")
    for name in plan.methods:
        if METHODS[name].has_embedding:
            start(distances.embedding, name, after=features[name])
    _await(run, started)
    return {name: scores[plan.twins(name)[0]].result() for name in plan.methods}


def _await(run: Run, futures: list[PrefectFuture[Any]]) -> None:
    """Wait for all. The first failure stops the others, and is the one that is raised."""
    try:
        for future in as_completed(futures):
            if future.state.is_failed() or future.state.is_crashed():
                future.result()
    except BaseException:
        run.cluster.stop()
        raise


def _trained(run: Run) -> list[str]:
    return [name for name in run.plan.representations if METHODS[name].representation.fit]


def _job_counts(run: Run, distances_only: bool) -> dict[str, int]:
    plan = run.plan
    counts = {
        "Training": len(_trained(run)),
        "Features": len(plan.representations) * len(plan.blocks),
        "Tiles": len(plan.matrices) * len(plan.tiles),
    }
    later = {"Evaluation": (len(plan.matrices) + 1) * (plan.resamples + 1), "Report": len(report.OUTPUTS) + 1}
    return counts if distances_only else counts | later
