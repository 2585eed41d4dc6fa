"""The jobs that take matrices to scores, analyses and the report. Each runs on a Dask worker."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from hypertaxa.analysis.analysis import Tables
from hypertaxa.analysis.registry import analyses, carry_out
from hypertaxa.cohort import Arrays, Cohort
from hypertaxa.evaluation.levels import Level, plan_levels
from hypertaxa.evaluation.matrix import Matrix, SizeDifferences, held
from hypertaxa.evaluation.scoring import resample, score_levels, with_resamples
from hypertaxa.study.assembly import Costs, assemble
from hypertaxa.study.study import BASELINE, Study
from storage.study import method_files, report_files, work
from storage.study.delivery import Arrival
from tasks.distance_jobs import load_state
from tasks.plan import Plan


@dataclass(frozen=True)
class StoredResults:
    """The `Supply` of the analyses, from a study's folder."""

    plan: Plan

    def cohort(self) -> Cohort:
        return work.whole_cohort(self.plan.store, self.plan.keys.digests)

    def matrix(self, method: str) -> Matrix:
        if method == BASELINE:
            return SizeDifferences(self.cohort())
        return method_files.current_matrix(self.plan.store, method, self.plan.keys.matrix(method))

    def evaluation(self, method: str) -> Tables:
        return _load(self.plan, _tables_path(self.plan.keys.evaluation(method)))

    def state(self, method: str) -> Arrays | None:
        return load_state(self.plan, method) if method in self.plan.design.methods else None

    def setting(self, name: str) -> Any:
        return self.plan.keys.setting(name)

    def analysis(self, name: str, method: str | None) -> Tables:
        return _load(self.plan, _tables_path(self.plan.keys.analysis(name, method)))


@dataclass(frozen=True)
class Account:
    """What the driver knows of a study, and the store does not."""

    costs: Costs
    provenance: Mapping[str, Any]
    changes: Tables  # Since the previous study.


def score(plan: Plan, name: str) -> pd.DataFrame:
    """Cluster the whole cohort. Returns the scores."""
    stored = StoredResults(plan)

    def compute() -> Tables:
        work.save_origin(plan.store, plan.keys.scores(name), plan.stamp())
        return score_levels(held(stored.matrix(name)), stored.cohort().organisms, _levels(plan))

    return with_resamples(_kept(plan, _scores_path(plan, name), compute), [])["scores"]


def score_subsamples(plan: Plan, name: str, numbers: range) -> None:
    """Several share one reading of the matrix."""
    store = plan.store
    if wanted := [number for number in numbers if store.load_tables(_subsample_path(plan, name, number)) is None]:
        matrix = held(StoredResults(plan).matrix(name))
        levels = _levels(plan)
        clusters = _load(plan, _scores_path(plan, name))["clusters"]
        for number in wanted:
            store.save_tables(_subsample_path(plan, name, number), resample(matrix, levels, clusters, number))


def gather_evaluation(plan: Plan, name: str) -> pd.DataFrame:
    """Join the scores with those of the subsamples. Returns them."""

    def compute() -> Tables:
        numbers = range(plan.design.resample_count(name))
        subsamples = [_load(plan, _subsample_path(plan, name, number)) for number in numbers]
        return with_resamples(_load(plan, _scores_path(plan, name)), subsamples)

    return _kept(plan, _tables_path(plan.keys.evaluation(name)), compute)["scores"]


def analyse(plan: Plan, analysis: str, subject: str | None) -> None:
    path = _tables_path(plan.keys.analysis(analysis, subject))
    _kept(plan, path, lambda: carry_out(analyses()[analysis], subject, StoredResults(plan)))


def draw(plan: Plan, account: Account, part: int, stamp: Mapping[str, Any]) -> dict[str, Arrival]:
    return report_files.stage_files(plan.store, report_files.DRAWN[part](load_study(plan, account)), stamp)


def load_study(plan: Plan, account: Account) -> Study:
    study = assemble(plan.design, StoredResults(plan), account.costs, account.provenance)
    return replace(study, overall={**study.overall, **account.changes})


def _kept(plan: Plan, path: str, compute: Callable[[], Tables]) -> Tables:
    tables = plan.store.load_tables(path)
    if tables is None:
        tables = compute()
        plan.store.save_tables(path, tables)
    return tables


def _load(plan: Plan, path: str) -> Tables:
    return work.required(plan.store.load_tables(path), plan.store)


def _levels(plan: Plan) -> list[Level]:
    return plan_levels(StoredResults(plan).cohort().taxonomy, plan.design.min_class_size)


def _scores_path(plan: Plan, name: str) -> str:
    return work.path(plan.keys.scores(name), "scores.zip")


def _subsample_path(plan: Plan, name: str, number: int) -> str:
    return work.path(plan.keys.scores(name), f"resample-{number}.zip")


def _tables_path(key: str) -> str:
    return work.path(key, "tables.zip")
