"""The tasks of a refresh. The client saves its replies, which makes each of them safe to run again."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from prefect import get_run_logger
from prefect.artifacts import create_markdown_artifact, create_progress_artifact, update_progress_artifact

from hypertaxa.cohort import Cohort
from hypertaxa.errors import InputError
from hypertaxa.kegg import changes, checks, crawl
from hypertaxa.kegg.content import Content
from hypertaxa.kegg.names import Names
from hypertaxa.kegg.reference_map import ReferenceMap
from hypertaxa.kegg.rest import Client
from storage.snapshots import archive, catalogue
from tasks.artifacts import show_table
from tasks.step import step

SECONDS_BETWEEN_UPDATES = 5


@dataclass(frozen=True)
class Refreshed:
    name: str
    snapshot: str
    summary: tuple[str, ...]


@step("Read organisms and lineages")
def read_organisms(client: Client) -> crawl.Organisms:
    organisms = crawl.read_organisms(client)
    get_run_logger().info(f"KEGG lists {len(organisms.names):,} organisms.")
    return organisms


@step("Read the map")
def read_map(client: Client) -> ReferenceMap:
    reference_map = crawl.read_map(client)
    get_run_logger().info(f"The map has {len(reference_map.elements):,} reactions and {len(reference_map.kos):,} KOs.")
    return reference_map


@step("Read names")
def read_names(client: Client, reference_map: ReferenceMap) -> Names:
    names = crawl.read_names(client, reference_map)
    get_run_logger().info(f"KEGG names {len(names.kos):,} KOs and {len(names.compounds):,} compounds.")
    return names


@step("Read modules")
def read_modules(client: Client) -> crawl.Modules:
    return crawl.read_modules(client, _progress("Modules", "kegg-modules"))


@step("Read KO assignments")
def read_assignments(client: Client, kos: Sequence[str], organisms: Sequence[str]) -> crawl.Assignments:
    return crawl.read_assignments(client, kos, organisms, _progress("KO assignments", "kegg-requests"))


@step("Check against organisms' own KGML")
def check_projection(client: Client, content: Content) -> dict[str, float]:
    agreement = checks.check_projection(client, content)
    indices = ", ".join(f"{organism} {index:.3f}" for organism, index in agreement.items())
    get_run_logger().info(f"Agreement with these organisms' own maps in KEGG (Jaccard index): {indices}.")
    return agreement


@step("Compare with the last snapshot")
def compare_with_last(name: str, content: Content, allow_shrink: bool, command: str) -> changes.Changes | None:
    """`command` is the one that would repeat this refresh."""
    if (last := _last_cohort(name)) is None:
        return None
    if not allow_shrink:
        checks.check_no_collapse(last, content.cohort, command)
    return changes.compare(last, content.cohort) if len(last) else None


@step("Store the snapshot")
def store_snapshot(
    name: str, content: Content, provenance: Mapping[str, str], found: changes.Changes | None
) -> Refreshed:
    with catalogue.changing():
        last = catalogue.names().get(name)
        snapshot = archive.store_kegg(content, provenance)
        catalogue.point(name, snapshot)
    for note in content.cohort.origin.notes:
        get_run_logger().warning(note)
    summary = [f"{name} is snapshot {snapshot}: {_size(content)}."]
    if last and last.snapshot == snapshot:
        summary.append("Nothing has changed since the last refresh.")
    elif last and found and len(found.organisms):
        summary += [f"Changes since {last.snapshot}:", *(f"- {line}" for line in found.summary())]
    elif last and found:
        summary.append(f"The hypergraphs and lineages are those of {last.snapshot}. KOs, modules or names differ.")
    _show_changes(name, summary, found)
    return Refreshed(name, snapshot, tuple(summary))


def _last_cohort(name: str) -> Cohort | None:
    if name not in catalogue.names():
        return None
    try:
        return archive.load_cohort(name, allow_empty=True)
    except InputError as error:  # A refresh is the remedy for this, so it must go on.
        get_run_logger().warning(f"There is nothing to compare with. {error}")
        return None


def _size(content: Content) -> str:
    cohort = content.cohort
    modules = f"{len(content.modules):,} modules"
    if not content.organisms:
        return f"the map with its {len(content.reference_map.kos):,} KOs, {modules}, and names"
    return (
        f"{len(cohort):,} organisms, {len(cohort.hyperedges):,} hyperedges, {cohort.membership.nnz:,} pairs, {modules}"
    )


def _show_changes(name: str, summary: list[str], found: changes.Changes | None) -> None:
    create_markdown_artifact("\n\n".join(summary), key="snapshot-diff", description="The snapshot, beside the last one")
    if found:
        description = "Organisms that changed since the last refresh"
        command = f"`hypertaxa snapshots diff {name}`"
        show_table(found.organisms, key="snapshot-changes", description=description, whole_in=command)


def _progress(stage: str, key: str) -> crawl.Progress:
    """Reports to the log and to a progress bar in the UI, though not too often: each update is a request."""
    logger = get_run_logger()
    started = updated = time.monotonic()
    bar: Any = None

    def report(done: int, total: int) -> None:
        nonlocal bar, updated
        bar = bar or create_progress_artifact(0, key=key, description=stage)
        if done == total or time.monotonic() - updated >= SECONDS_BETWEEN_UPDATES:
            updated = time.monotonic()
            status = f"{stage}: {done:,} of {total:,} replies"
            update_progress_artifact(bar, 100 * done // total, description=status)
            logger.info(f"{status} in {updated - started:.0f} s.")

    return report
