"""The refresh: from KEGG's API to a checked snapshot."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from prefect import flow, get_run_logger
from prefect.runtime import flow_run

from flows.kegg_options import CohortRefreshOptions, RefreshOptions
from hypertaxa.kegg.content import Content, covered_kos
from hypertaxa.kegg.crawl import Organisms
from hypertaxa.kegg.rest import Client
from hypertaxa.kegg.selection import Selection
from hypertaxa.kegg.service import TERMS, Implausible
from storage import workspace
from storage.replies import NewDay, SavedReplies
from tasks import refresh as tasks
from tasks.step import whole

REFRESH_LOCK = "refresh"


def _run_name() -> str:
    return f"Refresh {flow_run.parameters['options'].selection.name}, {datetime.now(UTC):%Y-%m-%d %H:%M} UTC"


@flow(name="refresh", flow_run_name=_run_name, persist_result=False)
def refresh(options: RefreshOptions) -> tasks.Refreshed:
    """Read KEGG, check what was read, and store it as a snapshot."""
    return refresh_steps(options)


def refresh_steps(options: CohortRefreshOptions) -> tasks.Refreshed:
    """The refresh as tasks of the flow that calls this."""
    logger = get_run_logger()
    logger.info(TERMS)
    with _alone():
        try:
            return _crawl(options)
        except NewDay as midnight:
            logger.warning(f"{midnight} Starting again.")
            return _crawl(options)


def _crawl(options: CohortRefreshOptions) -> tasks.Refreshed:
    logger = get_run_logger()
    selection = options.selection
    client = Client(options.url_with_credentials, options.rate, workspace.folder("bioservices"), logger.warning)
    release = client.get_optional("info/kegg")
    replies = client.replies = SavedReplies(client.url, release, selection.name)
    if saved := len(replies):
        logger.info(f"Resuming with {saved:,} replies from earlier today.")
    try:
        content = whole(_read(client, selection))
        agreement = {} if selection.map_only else tasks.check_projection(client, content)
        changes = tasks.compare_with_last(selection.name, content, options.allow_shrink, options.command)
    except Implausible:
        replies.discard()  # Or the next refresh would read them again, though KEGG may have recovered.
        raise
    provenance = {
        "kind": "map" if selection.map_only else "kegg",
        "stored_as": selection.name,
        "source": client.url,
        "fetched": replies.day.isoformat(),
        "info_kegg": release,
        "kgml_jaccard": json.dumps(agreement),
    }
    refreshed = tasks.store_snapshot(selection.name, content, provenance, whole(changes))
    replies.discard()
    logger.info(f"Done after {client.requests:,} requests to {client.url}.")
    return refreshed


def _read(client: Client, selection: Selection) -> Content:
    known = Organisms() if selection.map_only else tasks.read_organisms(client)
    chosen = selection.choose(known.names, known.lineages)
    reference_map = tasks.read_map(client)
    names = tasks.read_names(client, whole(reference_map))
    modules = tasks.read_modules(client)
    assignments = tasks.read_assignments(client, whole(covered_kos(reference_map, modules.entries)), whole(chosen))
    return Content(
        reference_map,
        tuple(chosen),
        assignments.ko_sets,
        organism_names=known.names,
        lineages=known.lineages,
        names=names,
        modules=modules.entries,
        notes=assignments.notes + modules.notes,
        is_sample=selection.sample is not None,
    )


@contextmanager
def _alone() -> Iterator[None]:
    """One refresh at a time in a workspace: two together would exceed KEGG's rate."""
    if workspace.is_locked(REFRESH_LOCK):
        get_run_logger().info("Another refresh is running in this workspace. Waiting for it to end.")
    with workspace.lock(REFRESH_LOCK):
        yield
