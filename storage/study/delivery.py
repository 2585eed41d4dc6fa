"""Putting a run's results in their places, so that no finished result goes before its replacement is complete.

Everything is first written under `work/`. Then the steps that remain are written down, and carried out. They only
move and remove, so the next run can complete them if this one is cut short.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from storage.store import Store
from storage.study import manifest, matrices
from storage.study.lease import Lease
from storage.study.manifest import FIGURES, Entry, Manifest

_STAGED = "work/staged"
_STEPS = "work/delivery.json"


@dataclass(frozen=True)
class Arrival:
    """A complete result that lies at `source`, which may already be its place."""

    source: str
    entry: Entry


def stage(store: Store, path: str, data: bytes, made: Mapping[str, Any]) -> Arrival:
    """Write a file that is to go to `path`."""
    store.write(f"{_STAGED}/{path}", data)
    return Arrival(f"{_STAGED}/{path}", {**manifest.checksum(data), **made})


def deliver(
    store: Store,
    lease: Lease,
    description: Mapping[str, Any],
    of_methods: Mapping[str, Arrival],
    of_report: Mapping[str, Arrival],
) -> None:
    """Results that are not replaced stay. The figures are parts of the report, and go when it does.

    Without a new report, an earlier one stays, and the manifest goes on describing it.
    """
    earlier = manifest.finished_so_far(store)
    arrivals = {**of_methods, **of_report}
    entries = {path: arrival.entry for path, arrival in arrivals.items() if not path.startswith(FIGURES)}
    files = {path: of_report[path].entry["size"] for path in sorted(of_report)}
    if of_report or not earlier["files"]:
        summary = {**description, "files": files}
    else:
        summary = {"cohort": description["cohort"], **earlier}  # Version 1 did not record it.
    results = dict(sorted((earlier["results"] | entries).items()))
    _carry_out(
        store,
        lease,
        moves={path: arrival.source for path, arrival in arrivals.items() if arrival.source != path},
        removals=[path for path in earlier["files"] if path.startswith(FIGURES) and path not in summary["files"]],
        new_manifest={"format_version": manifest.FORMAT_VERSION, **summary, "results": results},
    )


def withdraw(store: Store, lease: Lease, paths: Collection[str]) -> None:
    """Remove the manifest, and those results."""
    _carry_out(store, lease, moves={}, removals=list(paths), new_manifest=None)


def is_cut_short(store: Store) -> bool:
    return store.exists(_STEPS)


def complete_delivery(store: Store) -> None:
    """Take the steps that were written down, if any. Each may be taken twice."""
    steps = store.read_json(_STEPS)
    if steps is not None:
        store.remove(manifest.NAME)  # A manifest never stands beside a mixture of two runs.
        for path, source in steps["moves"].items():
            if store.exists(matrices.marker(source) if _is_matrix(path) else source):
                store.move(source, path)
        for path in steps["removals"]:
            if _is_matrix(path):
                store.remove(matrices.marker(path))
            store.remove(path)
        if steps["manifest"]:
            store.write_json(manifest.NAME, steps["manifest"])
        store.remove(_STEPS)
    store.remove(_STAGED)


def _carry_out(
    store: Store, lease: Lease, *, moves: Mapping[str, str], removals: list[str], new_manifest: Manifest | None
) -> None:
    lease.confirm()
    store.write_json(_STEPS, {"moves": moves, "removals": removals, "manifest": new_manifest})
    complete_delivery(store)


def _is_matrix(path: str) -> bool:
    return path.startswith(f"{matrices.FOLDER}/")
