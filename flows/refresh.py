"""The refresh: from KEGG's API to a checked snapshot."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from prefect import flow, get_run_logger
from prefect.runtime import flow_run

from flows.kegg_options import RefreshOptions
from hypertaxa.kegg.rest import Client
from hypertaxa.kegg.service import TERMS, Implausible
from storage import workspace
from storage.replies import NewDay
from tasks import refresh as tasks

REFRESH_LOCK = "refresh"


def _run_name() -> str:
    return f"Refresh {flow_run.parameters['options'].selection.name}, {datetime.now(UTC):%Y-%m-%d %H:%M} UTC"


@flow(name="refresh", flow_run_name=_run_name, persist_result=False)
def refresh(options: RefreshOptions) -> tasks.Refreshed:
    """Read KEGG, check what was read, and store it as a snapshot."""
    logger = get_run_logger()
    logger.info(TERMS)
    with _alone():
        try:
            return _crawl(options)
        except NewDay as midnight:
            logger.warning(f"{midnight} Starting again.")
            return _crawl(options)


def _crawl(options: RefreshOptions) -> tasks.Refreshed:
    logger, selection = get_run_logger(), options.selection
    client = Client(options.url_with_credentials, options.rate, workspace.folder("bioservices"), logger.warning)
    state = tasks.Crawl(client, selection)
    if saved := len(state.replies):
        logger.info(f"Resuming with {saved:,} replies from earlier today.")
    try:
        if not selection.map_only:
            tasks.read_organisms(state)
        tasks.read_map(state)
        tasks.read_names(state)
        tasks.read_orthologs(state)
        tasks.project(state)
        changes = None
        if not selection.map_only:
            tasks.check_projection(state)
            changes = tasks.compare_with_last(state, options.allow_shrink)
    except Implausible:
        state.replies.discard()  # Or the next refresh would read them again, though KEGG may have recovered.
        raise
    refreshed = tasks.publish(state, changes)
    state.replies.discard()
    logger.info(f"Done after {client.requests:,} requests to {client.url}.")
    return refreshed


@contextmanager
def _alone() -> Iterator[None]:
    """One refresh at a time in a workspace: two together would exceed KEGG's rate."""
    if workspace.is_locked(REFRESH_LOCK):
        get_run_logger().info("Another refresh is running in this workspace. Waiting for it to end.")
    with workspace.lock(REFRESH_LOCK):
        yield
