"""The scheduled flow: refresh KEGG, study it if that is new, and publish the study."""

import multiprocessing
from datetime import UTC, datetime

from prefect import State, flow, get_run_logger
from prefect.states import Completed

from flows.kegg_options import RefreshOptions
from flows.logs import quieten_service
from flows.options import StudyOptions
from flows.refresh import refresh
from flows.server.process import follow_parent
from flows.study import study
from storage.publications import Publications
from storage.store import Store, key_of
from storage.study.lease import Lease
from tasks import publishing


def _run_name() -> str:
    return f"Refresh and study, {datetime.now(UTC):%Y-%m-%d %H:%M} UTC"


@flow(name="refresh-then-study", flow_run_name=_run_name, task_runner=study.task_runner, persist_result=False)
def refresh_then_study(refresh_options: RefreshOptions, study_options: StudyOptions, keep: int) -> State:
    """Refresh KEGG. Unless the latest study is of that snapshot, study it in a new folder and move `latest` there."""
    if runner := multiprocessing.parent_process():
        follow_parent(runner.pid or 0)
    quieten_service()
    logger, publications = get_run_logger(), Publications(Store(study_options.out))
    publications.claim()
    lease = Lease(publications.store, logger.info)
    try:
        # Not subflows: this way their tasks, log and artifacts all show on the one scheduled run.
        refreshed = refresh.fn(refresh_options)
        logger.info("\n".join(refreshed.summary))
        key = _key(refreshed.snapshot, study_options)
        if entry := publications.latest(key):
            publishing.publish(publications, entry, keep)  # The last run may have been cut short in this step.
            return Completed(name="Unchanged", message="The latest study is already of this snapshot.")
        entry = publishing.begin(publications, refreshed.snapshot, key)
        where = {"inputs": [f"kegg@{entry.snapshot}"], "out": publications.store.locate(entry.study)}
        study.fn(study_options.model_copy(update=where))
        lease.confirm()
        publishing.publish(publications, entry, keep)
        return Completed(message=f"Published {entry.study}.")
    finally:
        lease.release()


def _key(snapshot: str, options: StudyOptions) -> str:
    """Of all that decides a study's results. Where it is computed is no part of that."""
    parameters = options.parameters()
    others = options.model_dump(exclude={"methods", "config", "out", "scheduler", "workers", "tile_size", "device"})
    return key_of(snapshot, {method: parameters[method].model_dump() for method in options.chosen_methods()}, others)
