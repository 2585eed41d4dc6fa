"""The scheduled flow: refresh KEGG, study it if that is new, and publish the study."""

import multiprocessing
from datetime import UTC, datetime, timedelta

from prefect import State, flow, get_client, get_run_logger
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.objects import FlowRun
from prefect.client.schemas.sorting import FlowRunSort
from prefect.context import FlowRunContext
from prefect.states import Completed, Failed, Scheduled

from flows.logs import quieten_service
from flows.options import StudyOptions
from flows.refresh import refresh_steps
from flows.serve_options import Choices, MethodName, Resamples, Seed, Setup
from flows.server.process import follow_parent
from flows.study import study
from hypertaxa.errors import HypertaxaError
from storage.publications import Publications
from storage.store import Store, key_of
from storage.study.lease import Lease
from storage.study.opening import open_study
from tasks import publishing

TICK_DELAY = timedelta(seconds=10)  # In which a trial ends, and frees the deployment's one slot.


def dated_name(when: datetime) -> str:
    return f"Refresh and study, {when.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def _run_name() -> str:
    """A run that someone started keeps the name that they gave it."""
    run = _this_run()
    return dated_name(datetime.now(UTC)) if run.auto_scheduled else run.name


@flow(name="refresh-then-study", flow_run_name=_run_name, task_runner=study.task_runner, persist_result=False)
def refresh_then_study(
    methods: list[MethodName] = [],  # noqa: B006 (The form shows the default.)
    seed: Seed = 0,
    resamples: Resamples = None,
    allow_shrink: bool = False,
) -> State:
    """Refresh KEGG, study it if anything has changed, and publish the study as `latest`.

    A custom run with other methods, seed or resamples is a trial. It goes to `trials/` under the run's name, and
    changes no published study.

    Args:
        methods: The methods to compare. With none picked, all of them.
        seed: Seeds training and UMAP. From 0 to 2147483647.
        resamples: How many subsamples give the error bars, up to 1000. With no value, the size of the cohort decides.
        allow_shrink: Accept a KEGG that has lost much since the last refresh. That is usually a fault, and is refused.
    """
    if runner := multiprocessing.parent_process():
        follow_parent(runner.pid or 0)
    quieten_service()
    choices = Choices(methods=methods, seed=seed, resamples=resamples)
    is_trial = _is_trial(choices)
    try:
        return _refresh_then_study(choices, allow_shrink, is_trial)
    except HypertaxaError as error:
        get_run_logger().error(str(error))
        return Failed(message=str(error))
    finally:
        if is_trial:
            _reschedule_tick(_this_run())


def _refresh_then_study(choices: Choices, allow_shrink: bool, is_trial: bool) -> State:
    logger = get_run_logger()
    setup = Setup.inherited()
    options = choices.applied_to(setup.study)
    options.check()
    publications = Publications(Store(options.out), logger.info)
    publications.claim()
    lease = Lease(publications.store, logger.info)
    try:
        # Not subflows: this way their tasks, log and artifacts all show on the one run.
        refreshed = refresh_steps(setup.refresh.model_copy(update={"allow_shrink": allow_shrink}))
        logger.info(refreshed.summary[0])  # The rest compares with the last refresh, which may never have been studied.
        if is_trial:
            trial = publications.trial_folder(_this_run().name)
            _study(options, refreshed.snapshot, publications, trial)
            return Completed(name="Trial", message=f"Kept apart in {trial}. `latest` stays as it was.")
        key = key_of(refreshed.snapshot, options.key())
        latest = publications.latest()
        if latest and latest.key == key:
            publishing.publish(publications, latest, setup.keep)  # The last run may have been cut short in this step.
            return Completed(name="Unchanged", message="Nothing has changed since the last published study.")
        entry = publishing.begin(publications, refreshed.snapshot, key)
        _study(options, refreshed.snapshot, publications, entry.study)
        lease.confirm()
        publishing.publish(publications, entry, setup.keep)
        return Completed(message=f"Published {entry.study}.")
    finally:
        lease.release()


def _study(options: StudyOptions, snapshot: str, publications: Publications, folder: str) -> None:
    """Study a snapshot, and compare it with the last published study."""
    store = publications.store
    latest = publications.latest()
    previous = store.locate(latest.study) if latest else None
    out = store.locate(folder)
    study.fn(options.model_copy(update={"inputs": [f"kegg@{snapshot}"], "out": out, "previous": previous}))
    if previous:
        publishing.show_changes(open_study(out).tables)


def _is_trial(choices: Choices) -> bool:
    run = _this_run()
    if run.auto_scheduled or run.deployment_id is None:
        return False
    with get_client(sync_client=True) as client:
        return choices != Choices.model_validate(client.read_deployment(run.deployment_id).parameters)


def _reschedule_tick(trial: FlowRun) -> None:
    """A trial publishes nothing, so the last tick that it has displaced runs after it."""
    now = datetime.now(UTC)
    were_due = {
        "deployment_id": {"any_": [trial.deployment_id]},
        "state": {"type": {"any_": ["CANCELLED"]}},
        "expected_start_time": {"before_": now},
    }
    with get_client(sync_client=True) as client:
        cancelled = client.read_flow_runs(
            flow_run_filter=FlowRunFilter.model_validate(were_due), sort=FlowRunSort.EXPECTED_START_TIME_DESC
        )
        tick = next((run for run in cancelled if run.auto_scheduled and not run.run_count), None)
        if tick and tick.state and tick.state.timestamp > (trial.expected_start_time or now):
            client.set_flow_run_state(tick.id, Scheduled(scheduled_time=now + TICK_DELAY), force=True)
            get_run_logger().info("A scheduled run was due during this trial. It runs next.")


def _this_run() -> FlowRun:
    context = FlowRunContext.get()
    assert context and context.flow_run
    return context.flow_run
