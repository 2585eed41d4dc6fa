"""The study: cohort → features → distance tiles → Ward → scores and analyses → report."""

import time
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import PurePath
from typing import Any

import pandas as pd
from prefect import flow, get_run_logger
from prefect.runtime import flow_run
from prefect.task_runners import ThreadPoolTaskRunner

from flows.options import StudyOptions
from flows.preparation import prepared
from flows.submission import Future, Submissions
from hypertaxa.analysis.registry import analyses, prerequisites
from hypertaxa.errors import listed
from hypertaxa.study.assembly import Cost, Costs
from hypertaxa.study.design import BASELINE, Design
from storage.study import claim, manifest, method_files, report_files
from storage.study.delivery import Arrival
from storage.study.manifest import Entry
from tasks import distances, reporting, scoring
from tasks.progress import Progress
from tasks.run import Run
from tasks.step import whole

# A task's thread only waits for Dask, and all must be able to wait at once.
_THREADS: Any = ThreadPoolTaskRunner(max_workers=1000)


def _run_name() -> str:
    options = flow_run.parameters["options"]
    subject = listed([PurePath(item).name or item for item in options.inputs], 2) or "a simulated cohort"
    return f"Study of {subject}, {datetime.now(UTC):%Y-%m-%d %H:%M} UTC"


_as_flow = flow(name="study", flow_run_name=_run_name, task_runner=_THREADS, persist_result=False)


@_as_flow
def study(options: StudyOptions) -> pd.DataFrame | None:
    """Embed a cohort with each method, cluster it, score the clusters and write the report."""
    with prepared(options, get_run_logger().info) as run:
        return conduct(run)


def study_prepared(run: Run, options: StudyOptions) -> pd.DataFrame | None:
    """The same flow, for a command that has prepared its run from `options` while Prefect's server started."""

    def study(options: StudyOptions) -> pd.DataFrame | None:  # The UI shows a flow's arguments.
        return conduct(run)

    return _as_flow(study)(options)


def conduct(run: Run) -> pd.DataFrame | None:
    """The tasks of a study, inside a flow. Returns the leaderboard, unless only distances are asked for."""
    run = replace(run, snapshot=distances.store_cohort(whole(run)))
    if run.tuning_trials:
        run = run.with_design(distances.tune_graph2vec(whole(run)))
    if run.distances_only and not run.overwrite:
        plan = run.plan
        claim.check_scores_hold(plan.store, {name: {"key": plan.keys.matrix(name)} for name in plan.design.names})
    key = None if run.distances_only else run.plan.keys.report(run.inputs, run.previous)
    if _is_up_to_date(run, key):
        get_run_logger().info("These results are up to date.")
    else:
        _bring_up_to_date(run, key)
    return None if run.distances_only else reporting.show_results(whole(run))


def _is_up_to_date(run: Run, key: str | None) -> bool:
    store = run.plan.store
    earlier = manifest.read_manifest(store)
    if earlier is None or (run.overwrite and claim.leftovers(store, run.intent)):
        return False
    if key and not (earlier["key"] == key and manifest.has_whole_report(store, earlier)):
        return False
    return distances.are_intact(whole(run), whole(earlier))


def _bring_up_to_date(run: Run, key: str | None) -> None:
    """Each method goes its own way, so that one's training runs beside another's tiles."""
    started = time.monotonic()
    earlier = distances.prepare_folder(whole(run))
    progress = Progress(_job_counts(run))
    with progress.shown():
        with Submissions(run.cluster) as tasks:
            chains = _Chains(run, progress, tasks, earlier)
            if not run.distances_only:
                _start_analyses(run, progress, tasks, after=chains.trained, of_cohort=True)
                run = _score(run, progress, tasks, chains.matrices)
                _start_analyses(run, progress, tasks, after={}, of_cohort=False)
        of_methods = chains.arrivals()
        costs = chains.costs()
        described = reporting.describe_provenance(run, of_methods)
        report = reporting.make_report(whole(run), progress, costs, described) if key else None
        seconds = progress.seconds | {"study": round(time.monotonic() - started, 2)}
        description = report_files.describe_run(
            run.cohort,
            run.intent,
            key=key,
            provenance=described,
            command=run.plan.command,
            seconds=seconds,
            costs=costs,
        )
        reporting.deliver(whole(run), whole(description), whole(of_methods), whole(report))


class _Chains:
    """The tasks that take each method from the cohort to its matrix, and to its embedding."""

    def __init__(self, run: Run, progress: Progress, tasks: Submissions, earlier: Mapping[str, Entry]) -> None:
        self._design = design = run.plan.design
        self.trained = {name: tasks.start(distances.train, name, run, progress, name) for name in _trained(design)}
        self._features = {
            name: tasks.start(distances.features, name, run, progress, name, after=[self.trained.get(name)])
            for name in design.representations
        }
        features = {name: self._features[first] for name, first in design.representative.items()}
        self.matrices = {
            name: tasks.start(distances.distances, name, run, progress, name, earlier, after=[features.get(name)])
            for name in design.matrices
        }
        self._takeaways = [
            tasks.start(distances.takeaways, name, run, name, earlier, after=[features[name]])
            for name, method in design.methods.items()
            if method_files.takeaway_paths(name, method) and not run.distances_only
        ]

    def arrivals(self) -> dict[str, Arrival]:
        parts = [task.result().arrivals for task in self.matrices.values()]
        parts += [task.result() for task in self._takeaways]
        return {path: arrival for part in parts for path, arrival in part.items()}

    def costs(self) -> Costs:
        costs: dict[str, dict[str, Cost]] = defaultdict(dict)
        for name, first in self._design.representative.items():
            if first in self.trained:
                costs[name]["training"] = self.trained[first].result()
            costs[name]["features"] = self._features[first].result()
            if tiles := self.matrices[self._design.first_twin[name]].result().cost:
                costs[name]["distances"] = tiles
        return dict(costs)


def _score(run: Run, progress: Progress, tasks: Submissions, matrices: Mapping[str, Future]) -> Run:
    """Returns the run with the rest of its design settled. A family's subsamples start as soon as its best is known."""
    names = [*matrices, BASELINE]
    scored = {name: tasks.start(scoring.score, name, run, progress, name, after=[matrices.get(name)]) for name in names}
    scores: dict[str, pd.DataFrame] = {}
    subsampled: dict[str, Future] = {}
    for name in tasks.as_completed(scored):
        scores[name] = scored[name].result()
        run = run.with_design(run.plan.design.with_best_resampled(scores))
        for ready in scores.keys() - subsampled.keys():
            if run.plan.design.resample_count(ready):
                after = [scored[ready]]
                subsampled[ready] = tasks.start(scoring.score_subsamples, ready, run, progress, ready, after=after)
    if subsampled:
        progress.expect("Subsamples", len(subsampled) * len(run.plan.subsample_batches))
    list(tasks.as_completed(subsampled))
    return run.with_design(run.plan.design.with_featured(scoring.gather_scores(whole(run), names)))


def _start_analyses(
    run: Run, progress: Progress, tasks: Submissions, *, after: Mapping[str, Future], of_cohort: bool
) -> None:
    """`after` has the training that is still to be waited for."""
    for name, analysis in analyses().items():
        if (analysis.scope == "cohort") == of_cohort:
            needed = [tasks.find(scoring.analyse, other) for other in prerequisites(analysis)]
            training = after.get(run.plan.design.representative.get(analysis.fitted or "", ""))
            tasks.start(scoring.analyse, name, run, progress, name, after=[*needed, training])


def _trained(design: Design) -> list[str]:
    return [name for name in design.representations if design.methods[name].representation.fit]


def _job_counts(run: Run) -> dict[str, int]:
    plan = run.plan
    design = plan.design
    counts = {
        "Training": len(_trained(design)),
        "Features": len(design.representations) * len(plan.blocks),
        "Tiles": (len(design.matrices) - len(design.given)) * len(plan.tiles),
    }
    if not run.distances_only:
        counts |= {
            "Evaluation": len(design.matrices) + 1,
            "Subsamples": len(plan.subsample_batches) * design.most_resampled,
            "Analyses": len(analyses()),
            "Report": len(report_files.DRAWN),
        }
    return {stage: jobs for stage, jobs in counts.items() if jobs}
