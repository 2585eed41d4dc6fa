"""The Prefect tasks that cluster, score and analyse the matrices."""

from typing import Any

import pandas as pd

from hypertaxa.analysis.registry import analyses
from tasks import priorities
from tasks import study_jobs as jobs
from tasks.cluster.capacity import clustering_bytes
from tasks.progress import Progress
from tasks.run import Run
from tasks.step import step


@step("Cluster and score")
def score(run: Run, progress: Progress, name: str) -> pd.DataFrame:
    with progress.stage("Evaluation") as advance:
        memory = clustering_bytes(run.plan)
        [scores] = run.cluster.run(
            jobs.score, [(run.plan, name)], priority=priorities.SCORES, memory=memory, on_done=advance
        )
    return scores


@step("Subsamples of")
def score_subsamples(run: Run, progress: Progress, name: str) -> None:
    subsamples = [(run.plan, name, numbers) for numbers in run.plan.subsample_batches]
    memory = clustering_bytes(run.plan)
    with progress.stage("Subsamples") as advance:
        run.cluster.run(
            jobs.score_subsamples, subsamples, priority=priorities.SUBSAMPLES, memory=memory, on_done=advance
        )


@step("Gather the scores")
def gather_scores(run: Run, names: list[str]) -> dict[str, pd.DataFrame]:
    gathered = run.cluster.run(
        jobs.gather_evaluation, [(run.plan, name) for name in names], priority=priorities.GATHERING
    )
    return dict(zip(names, gathered, strict=True))


@step("Analyse:")
def analyse(run: Run, progress: Progress, name: str) -> None:
    analysis = analyses()[name]
    subjects: list[Any] = [(run.plan, name, subject) for subject in run.plan.design.subjects(analysis)]
    memory = clustering_bytes(run.plan) if "matrix" in analysis.needs else 0
    with progress.stage("Analyses") as advance:
        run.cluster.run(jobs.analyse, subjects, priority=priorities.ANALYSES, memory=memory)
        advance()
