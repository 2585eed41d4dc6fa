"""The tasks of a refresh. They share one `Crawl`, whose saved replies make each of them safe to run again."""

from __future__ import annotations

import json
import time
from dataclasses import dataclass
from typing import Any

from prefect import get_run_logger
from prefect.artifacts import (
    create_markdown_artifact,
    create_progress_artifact,
    create_table_artifact,
    update_progress_artifact,
)

from hypertaxa.cohort import Cohort
from hypertaxa.errors import InputError
from hypertaxa.kegg import changes, checks, crawl
from hypertaxa.kegg.content import Content
from hypertaxa.kegg.reference_map import ReferenceMap
from hypertaxa.kegg.rest import Client
from hypertaxa.kegg.selection import Selection
from storage.replies import SavedReplies
from storage.snapshots import archive, catalogue
from tasks.step import step

SECONDS_BETWEEN_UPDATES = 5
MOST_ARTIFACT_ROWS = 500


class Crawl:
    """What a refresh has read so far. Not a dataclass, which Prefect would search field by field for futures."""

    reference_map: ReferenceMap
    orthologs: crawl.Orthologs
    content: Content

    def __init__(self, client: Client, selection: Selection) -> None:
        self.client, self.selection = client, selection
        self.known = crawl.Organisms()
        self.chosen: list[str] = []
        self.names: dict[str, str] = {}
        self.agreement: dict[str, float] = {}
        self.release = client.get_optional("info/kegg")
        self.replies = client.replies = SavedReplies(client.url, self.release, selection.name)


@dataclass(frozen=True)
class Refreshed:
    name: str
    snapshot: str
    summary: tuple[str, ...]


@step("Read organisms and lineages")
def read_organisms(state: Crawl) -> None:
    state.known = crawl.read_organisms(state.client)
    state.chosen = state.selection.choose(state.known.names, state.known.lineages)
    get_run_logger().info(f"KEGG lists {len(state.known.names):,} organisms. Taking {len(state.chosen):,}.")


@step("Read the map")
def read_map(state: Crawl) -> None:
    state.reference_map = found = crawl.read_map(state.client)
    get_run_logger().info(f"The map has {len(found.elements):,} reactions and {len(found.kos):,} KOs.")


@step("Read names")
def read_names(state: Crawl) -> None:
    state.names = crawl.read_names(state.client, state.reference_map)


@step("Read KO assignments")
def read_orthologs(state: Crawl) -> None:
    state.orthologs = crawl.read_orthologs(state.client, state.reference_map.kos, state.chosen, _progress())


@step("Project KOs through the map")
def project(state: Crawl) -> None:
    state.content = crawl.assemble(state.reference_map, state.chosen, state.known, state.orthologs, state.names)
    for note in state.content.cohort.origin.notes:
        get_run_logger().warning(note)


@step("Check against organisms' own KGML")
def check_projection(state: Crawl) -> None:
    state.agreement = checks.check_projection(state.client, state.content)
    indices = ", ".join(f"{organism} {index:.3f}" for organism, index in state.agreement.items())
    get_run_logger().info(f"Jaccard index of the projection and the organism's own KGML: {indices}.")


@step("Compare with the last snapshot")
def compare_with_last(state: Crawl, allow_shrink: bool) -> changes.Changes | None:
    if (last := _last_cohort(state.selection.name)) is None:
        return None
    if not allow_shrink:
        checks.check_no_collapse(last, state.content.cohort)
    return changes.compare(last, state.content.cohort)


@step("Publish the snapshot")
def publish(state: Crawl, found: changes.Changes | None) -> Refreshed:
    name = state.selection.name
    provenance = {
        "kind": "map" if state.selection.map_only else "kegg",
        "source": state.client.url,
        "fetched": state.replies.day.isoformat(),
        "info_kegg": state.release,
        "kgml_jaccard": json.dumps(state.agreement),
    }
    with catalogue.changing():
        last = catalogue.names().get(name)
        snapshot = archive.store_kegg(state.content, provenance)
        catalogue.point(name, snapshot)
    summary = [f"{name} is snapshot {snapshot}: {_size(state)}."]
    if last and last.snapshot == snapshot:
        summary.append("Nothing has changed.")
    elif last and found:
        summary += [f"Changes since {last.snapshot}:", *(f"- {line}" for line in found.summary())]
    _show_changes(summary, found)
    return Refreshed(name, snapshot, tuple(summary))


def _last_cohort(name: str) -> Cohort | None:
    if name not in catalogue.names():
        return None
    try:
        return archive.load_cohort(name)
    except InputError as error:  # A refresh is the remedy for this, so it must go on.
        get_run_logger().warning(f"There is nothing to compare with. {error}")
        return None


def _size(state: Crawl) -> str:
    if state.selection.map_only:
        return f"the map alone, with {len(state.reference_map.kos):,} KOs"
    cohort = state.content.cohort
    return f"{len(cohort):,} organisms, {len(cohort.hyperedges):,} hyperedges, {cohort.membership.nnz:,} pairs"


def _show_changes(summary: list[str], found: changes.Changes | None) -> None:
    create_markdown_artifact("\n\n".join(summary), key="snapshot-diff", description="The snapshot, and what changed")
    if found and len(found.organisms):
        rows = found.organisms.head(MOST_ARTIFACT_ROWS).to_dict("records")
        description = f"{len(rows):,} of the {len(found.organisms):,} rows of `hypertaxa snapshots diff`"
        create_table_artifact(rows, key="changed-organisms", description=description)


def _progress() -> crawl.Progress:
    """Reports to the log and to a progress bar in the UI, though not too often: each update is a request."""
    logger, started = get_run_logger(), time.monotonic()
    bar: Any = None
    updated = started

    def report(done: int, total: int) -> None:
        nonlocal bar, updated
        bar = bar or create_progress_artifact(0.0, key="kegg-requests", description="Reading KO assignments")
        if done == total or time.monotonic() - updated >= SECONDS_BETWEEN_UPDATES:
            updated = time.monotonic()
            update_progress_artifact(bar, 100 * done / total)
            logger.info(f"KO assignments: {done:,} of {total:,} replies in {updated - started:.0f} s.")

    return report
