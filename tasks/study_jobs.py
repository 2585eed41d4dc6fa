"""The jobs that take matrices to scores and to the report. Each runs on a Dask worker."""

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from hypertaxa import report
from hypertaxa.cohort import Cohort
from hypertaxa.evaluation.levels import plan_levels
from hypertaxa.evaluation.matrix import Matrix, SizeDifferences
from hypertaxa.evaluation.scoring import Tables, resample, score_levels, with_resamples
from storage.study import output
from storage.study.matrices import StoredMatrix
from tasks.cost import Cost
from tasks.distance_jobs import load_state
from tasks.plan import Plan

Costs = Mapping[str, Mapping[str, Cost]]  # By method, and then by stage.


def evaluate(plan: Plan, method: str | None) -> None:
    """A method of None is the size-only baseline."""

    def compute(matrix: Matrix, cohort: Cohort) -> Tables:
        return score_levels(matrix, cohort.organisms, plan_levels(cohort.taxonomy, plan.min_class_size))

    _keep(plan, method, _scores_path(plan, method), compute)


def evaluate_resample(plan: Plan, method: str | None, number: int) -> None:
    def compute(matrix: Matrix, cohort: Cohort) -> Tables:
        clusters = _load(plan, _scores_path(plan, method))["clusters"]
        return resample(matrix, plan_levels(cohort.taxonomy, plan.min_class_size), clusters, number)

    _keep(plan, method, _resample_path(plan, method, number), compute)


def gather_evaluation(plan: Plan, method: str | None) -> pd.DataFrame:
    """Join the evaluation with its resamples and with the report's survey of the matrix. Returns the scores."""

    def compute(matrix: Matrix, cohort: Cohort) -> Tables:
        resamples = [_load(plan, _resample_path(plan, method, number)) for number in range(plan.resamples)]
        tables = with_resamples(_load(plan, _scores_path(plan, method)), resamples)
        return tables | (report.survey(matrix, cohort) if method else {})

    return _keep(plan, method, _evaluation_path(plan, method), compute)["scores"]


def compute_views(plan: Plan, method: str) -> None:
    def compute(matrix: Matrix, cohort: Cohort) -> Tables:
        return report.views(matrix, cohort, _load(plan, _evaluation_path(plan, method)), plan.seed)

    _keep(plan, method, _views_path(plan, method), compute)


def render(plan: Plan, featured: list[str], costs: Costs, provenance: Mapping[str, Any], part: int) -> dict[str, bytes]:
    return report.OUTPUTS[part](load_study(plan, featured, costs, provenance))


def load_study(plan: Plan, featured: list[str], costs: Costs, provenance: Mapping[str, Any]) -> report.Study:
    results = {}
    for method in plan.methods:
        tables = _load(plan, _evaluation_path(plan, method))
        tables["cost"] = pd.DataFrame([{"stage": stage, **cost} for stage, cost in costs[method].items()])
        if (curve := load_state(plan, method).get("curve")) is not None:
            tables["training"] = pd.DataFrame(curve, columns=["step", "loss", "f1"]).astype({"step": int})
        results[method] = tables | (_load(plan, _views_path(plan, method)) if method in featured else {})
    cohort = output.load_cohort(plan.store, plan.cohort, plan.details)
    return report.Study(cohort, results, _load(plan, _evaluation_path(plan, None)), provenance)


def _keep(plan: Plan, method: str | None, path: str, compute: Callable[[Matrix, Cohort], Tables]) -> Tables:
    tables = plan.store.load_tables(path)
    if tables is None:
        cohort = output.load_cohort(plan.store, plan.cohort, plan.details)
        tables = compute(StoredMatrix(plan.store, method) if method else SizeDifferences(cohort), cohort)
        plan.store.save_tables(path, tables)
    return tables


def _load(plan: Plan, path: str) -> Tables:
    return output.required(plan.store.load_tables(path), plan.store)


def _scores_path(plan: Plan, method: str | None) -> str:
    return output.result(plan.evaluation_key(method), "scores.zip")


def _resample_path(plan: Plan, method: str | None, number: int) -> str:
    return output.result(plan.evaluation_key(method), f"resample-{number}.zip")


def _evaluation_path(plan: Plan, method: str | None) -> str:
    return output.result(plan.evaluation_key(method), f"with-{plan.resamples}-resamples-{report.VERSION}.zip")


def _views_path(plan: Plan, method: str) -> str:
    return output.result(plan.views_key(method), "views.zip")
