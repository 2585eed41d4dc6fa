"""Snapshots: immutable DuckDB files, named by their content.

A file is built under a temporary name, closed and renamed, and never opened for writing again. So a notebook that
holds one open blocks nothing. `storage.snapshots.catalogue` knows their names, such as `kegg`.
"""

from __future__ import annotations

from collections.abc import Mapping
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import duckdb
import pandas as pd

from hypertaxa.cohort import Cohort
from hypertaxa.errors import HypertaxaError, InputError
from hypertaxa.kegg.content import Content
from storage import atomic, workspace
from storage.snapshots import catalogue
from storage.snapshots import tables as snapshot_tables
from storage.snapshots.file import DUCKDB_CONFIG, FORMAT_VERSION, opened, provenance
from storage.snapshots.tables import Tables

ID_LENGTH = 12
LISTED = ["snapshot", "name", "kind", "created", "organisms", "hyperedges", "pairs", "published", "megabytes", "path"]


def store_cohort(cohort: Cohort) -> str:
    """Store any cohort, and return its snapshot's id. A cohort that was loaded and left unchanged keeps its id."""
    tables = snapshot_tables.cohort_tables(cohort)
    key = snapshot_tables.digest(tables)
    if cohort.origin.snapshot and _provenance_if_sound(cohort.origin.snapshot).get("cohort_digest") == key:
        return cohort.origin.snapshot
    return _store(key, tables, {"kind": "cohort", "source": cohort.origin.source, "cohort_digest": key})


def store_kegg(content: Content, details: Mapping[str, str]) -> str:
    """Store a reading of KEGG, and return its snapshot's id. `details` are provenance, and no part of the id."""
    tables = snapshot_tables.cohort_tables(content.cohort)
    key = snapshot_tables.digest(tables)
    tables |= snapshot_tables.kegg_tables(content)
    return _store(snapshot_tables.digest(tables), tables, {**details, "cohort_digest": key})


def load_cohort(reference: str) -> Cohort:
    """The cohort of `kegg`, of `kegg@ID`, of a part's name or of a bare id."""
    snapshot = catalogue.resolve(reference)
    with opened(snapshot) as database:
        cohort = snapshot_tables.read_cohort(database, reference, snapshot)
    if not len(cohort):
        raise InputError(f"{reference} holds the map and no organism. `hypertaxa refresh` fetches the organisms.")
    return cohort


def load_annotations(reference: str) -> pd.DataFrame:
    """`Cohort.annotations`. In a KEGG snapshot they cover the whole map, whether or not it holds organisms."""
    with opened(catalogue.resolve(reference)) as database:
        return snapshot_tables.read_annotations(database)


def listing() -> pd.DataFrame:
    """A row for each snapshot, oldest first. One that cannot be read is listed too, so that it can be pruned."""
    names, pinned = catalogue.names(), catalogue.pinned()
    rows = [
        {"kind": "unreadable"}
        | _provenance_if_sound(snapshot)
        | {
            "snapshot": snapshot,
            "name": " ".join(name for name, pointer in names.items() if pointer.snapshot == snapshot),
            "published": "yes" if snapshot in pinned else "no",
            "megabytes": round(catalogue.path(snapshot).stat().st_size / 1e6, 1),
            "path": str(catalogue.path(snapshot)),
        }
        for snapshot in catalogue.ids()
    ]
    return pd.DataFrame(rows, columns=LISTED)


def _provenance_if_sound(snapshot: str) -> dict[str, str]:
    try:
        return provenance(snapshot)
    except HypertaxaError:
        return {}


def _store(digest: str, tables: Tables, details: Mapping[str, str]) -> str:
    snapshot = digest[:ID_LENGTH]
    if _provenance_if_sound(snapshot):
        return snapshot
    facts = {
        "format_version": FORMAT_VERSION,
        "snapshot": snapshot,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "hypertaxa": version("hypertaxa"),
        "organisms": str(len(tables["organisms"])),
        "hyperedges": str(len(tables["hyperedges"])),
        "pairs": str(len(tables["hyperedge_sets"]["hyperedge_ids"].combine_chunks().flatten())),
    }
    tables = tables | {"provenance": snapshot_tables.provenance_table(facts | dict(details))}
    path = workspace.folder(catalogue.FOLDER) / catalogue.path(snapshot).name
    try:
        with atomic.replacing(path) as partial:
            _write(partial, tables)
    except (duckdb.IOException, duckdb.TransactionException, duckdb.FatalException, OSError) as error:
        raise HypertaxaError(f"Cannot write {path}: {error}. Is the disk of HYPERTAXA_HOME full?") from error
    return snapshot


def _write(path: Path, tables: Tables) -> None:
    with duckdb.connect(path, config=DUCKDB_CONFIG) as connection:
        for name, table in tables.items():
            connection.from_arrow(table).create(name)
        for name in tables.keys() & snapshot_tables.VIEWS:
            connection.execute(snapshot_tables.VIEWS[name])
        connection.execute("CHECKPOINT")  # Closing would do this too, but would hide a failure.
    path.chmod(path.stat().st_mode & ~0o222)
