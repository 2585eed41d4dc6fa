"""The Prefect tasks that make a study's report, put its results in their places, and show them."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd
from prefect import get_run_logger
from prefect.artifacts import create_table_artifact

from hypertaxa.analysis.analysis import Tables
from hypertaxa.analysis.changes import compare_studies
from hypertaxa.errors import HypertaxaError
from hypertaxa.study import provenance
from hypertaxa.study.assembly import Costs
from hypertaxa.study.study import Study
from storage.study import claim, cohort_file, delivery, report_files, work
from storage.study.delivery import Arrival
from storage.study.manifest import Entry, Manifest, finished_so_far, method_file, read_manifest
from storage.study.opening import open_study
from tasks import publishing
from tasks import study_jobs as jobs
from tasks.progress import Progress
from tasks.run import Run
from tasks.step import step


class Report(NamedTuple):
    arrivals: dict[str, Arrival]
    findings: dict[str, Any]  # For the manifest.


def describe_provenance(run: Run, of_methods: Mapping[str, Arrival]) -> dict[str, Any]:
    """What the report says of how the study was made. Results that were used again may be of other versions."""
    plan = run.plan
    design = plan.design
    described = provenance.describe(design, command=run.shareable_command, inputs=run.inputs, snapshot=run.snapshot)
    entries = _matrix_entries(run, of_methods)
    earlier_versions = {}
    for name, entry in entries.items():
        stages = [work.load_origin(plan.store, plan.keys.scores(name)), entry, entry.get("training", {})]
        used = [pair for stage in stages for pair in stage.get("versions", {}).items()]
        if others := {package: version for package, version in used if described["versions"].get(package) != version}:
            earlier_versions[name] = others
    on_gpu = [name for name, method in design.methods.items() if method.representation.uses_gpu]
    devices = {name: entries[name]["device"] for name in on_gpu if "device" in entries[name]}
    return described | {"devices": devices, "earlier_versions": earlier_versions}


def _matrix_entries(run: Run, of_methods: Mapping[str, Arrival]) -> dict[str, Entry]:
    return {name: of_methods[method_file("distances", name)].entry for name in run.plan.design.names}


@step("Make the report")
def make_report(run: Run, progress: Progress, costs: Costs, described: Mapping[str, Any]) -> Report:
    plan = run.plan
    stamp = plan.stamp() | {"created": described["created"]}
    account = jobs.Account(costs, described, changes={})
    if run.previous:
        account = replace(account, changes=_changes(run.previous, jobs.load_study(plan, account)))
    parts = [(plan, account, part, stamp) for part in range(len(report_files.DRAWN))]
    with progress.stage("Report") as advance, ThreadPoolExecutor(1) as driver:
        storing = driver.submit(_store_tables, run, account, stamp)  # Only the driver opens DuckDB.
        drawn = run.cluster.run(jobs.draw, parts, on_done=advance)
        stored = storing.result()
    arrivals = {path: arrival for part in (*drawn, stored.arrivals) for path, arrival in part.items()}
    return Report(arrivals, stored.findings)


def _store_tables(run: Run, account: jobs.Account, stamp: Mapping[str, Any]) -> Report:
    study = jobs.load_study(run.plan, account)
    files = report_files.database_file(study) | {cohort_file.NAME: _packed_cohort(run)}
    return Report(report_files.stage_files(run.plan.store, files, stamp), report_files.describe_findings(study))


def _packed_cohort(run: Run) -> bytes:
    store = run.plan.store
    return work.required(store.read(work.path(run.plan.keys.digests.whole, cohort_file.NAME)), store)


def _changes(previous: str, study: Study) -> Tables:
    try:
        return compare_studies(open_study(previous), study)
    except HypertaxaError as error:
        get_run_logger().warning(f"This study is not compared with the previous one. {error}")
        return {}


@step("Put the results in place")
def deliver(run: Run, description: Mapping[str, Any], of_methods: Mapping[str, Arrival], report: Report | None) -> None:
    plan = run.plan
    store = plan.store
    if report:
        delivery.deliver(store, run.lease, {**description, **report.findings}, of_methods, report.arrivals)
    else:
        claim.check_scores_hold(store, _matrix_entries(run, of_methods))  # Only now are the trained states known.
        if not finished_so_far(store)["files"]:  # Else it stays that of the report.
            cohort = delivery.stage(store, cohort_file.NAME, _packed_cohort(run), plan.stamp())
            of_methods = {**of_methods, cohort_file.NAME: cohort}
        delivery.deliver(store, run.lease, description, of_methods, {})
    run.lease.confirm()
    work.tidy(store, plan.keys.current())


@step("Show the results")
def show_results(run: Run) -> pd.DataFrame:
    """Homogeneity by method and level, the best method first."""
    store = run.plan.store
    manifest: Manifest = work.required(read_manifest(store), store)
    standings = manifest["standings"]
    table = pd.DataFrame(standings["rows"])
    table.attrs["title"] = standings["title"]
    create_table_artifact(standings["rows"], key="leaderboard", description=standings["title"])
    publishing.show_report(store)
    if len(table.columns) == 1:
        get_run_logger().info("No level has two classes that are large enough to score.")
    return table
