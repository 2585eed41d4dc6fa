"""Snapshots: immutable DuckDB files, named by their content.

A file is built under a temporary name, closed and renamed, and never opened for writing again. So a notebook that
holds one open blocks nothing. `storage.catalogue` knows their names, such as `kegg`.
"""

from __future__ import annotations

import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import pandas as pd
import pyarrow as pa

from hypertaxa.cohort import Cohort
from hypertaxa.errors import HypertaxaError, InputError
from hypertaxa.kegg.content import Content
from hypertaxa.kegg.reference_map import ReferenceMap
from storage import catalogue, snapshot_tables, workspace
from storage.snapshot_tables import ReadTable, Tables

FORMAT_VERSION = "1"
ID_LENGTH = 12
LISTED = ["snapshot", "name", "kind", "created", "organisms", "hyperedges", "pairs", "published", "megabytes", "path"]

DUCKDB_CONFIG: dict = {
    "autoinstall_known_extensions": False,
    "storage_compatibility_version": "v1.4.0",  # So that a notebook with DuckDB 1.4 opens the files too.
    "default_block_size": 2**16,  # Each table takes at least one block.
}


def store_cohort(cohort: Cohort) -> str:
    """Store any cohort, and return its snapshot's id. A cohort that was loaded and left unchanged keeps its id."""
    tables = snapshot_tables.cohort_tables(cohort)
    key = snapshot_tables.digest(tables)
    if cohort.origin.snapshot and _provenance_if_sound(cohort.origin.snapshot).get("cohort_digest") == key:
        return cohort.origin.snapshot
    return _store(key, tables, {"kind": "cohort", "source": cohort.origin.source, "cohort_digest": key})


def store_kegg(content: Content, provenance: Mapping[str, str]) -> str:
    """Store a reading of KEGG, and return its snapshot's id. `provenance` does not count towards the id."""
    tables = snapshot_tables.cohort_tables(content.cohort)
    key = snapshot_tables.digest(tables)
    tables |= snapshot_tables.kegg_tables(content)
    return _store(snapshot_tables.digest(tables), tables, {**provenance, "cohort_digest": key})


def load_cohort(reference: str) -> Cohort:
    """The cohort of `kegg`, of `kegg@ID`, of a part's name or of a bare id."""
    snapshot = catalogue.resolve(reference)
    with _reading(snapshot) as read:
        cohort = snapshot_tables.read_cohort(read, reference, snapshot)
    if not len(cohort):
        raise InputError(f"{reference} holds the map and no organism. `hypertaxa refresh` fetches the organisms.")
    return cohort


def load_map(reference: str) -> ReferenceMap | None:
    """The map that a snapshot was projected through. A cohort that was read from files has none."""
    with _reading(catalogue.resolve(reference)) as read:
        return None if _provenance(read)["kind"] == "cohort" else snapshot_tables.read_map(read)


def load_annotations(reference: str) -> pd.DataFrame:
    """`Cohort.annotations`. In a KEGG snapshot they cover the whole map, whether or not it holds organisms."""
    with _reading(catalogue.resolve(reference)) as read:
        return snapshot_tables.read_annotations(read)


def provenance(reference: str) -> dict[str, str]:
    with _reading(catalogue.resolve(reference)) as read:
        return _provenance(read)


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


def _provenance(read: ReadTable) -> dict[str, str]:
    return {row["key"]: row["value"] for row in read("provenance").to_pylist()}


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
        with workspace.replacing(path) as partial:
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


@contextmanager
def _reading(snapshot: str) -> Iterator[ReadTable]:
    path = catalogue.path(snapshot)

    def read(name: str) -> pa.Table:
        return connection.table(name).to_arrow_table()

    try:
        with ExitStack() as stack:
            try:
                connection = duckdb.connect(path, read_only=True, config=DUCKDB_CONFIG)
            except (duckdb.IOException, duckdb.ConnectionException):
                # A notebook that opened the file for writing, as root can, locks out even readers.
                copy = shutil.copyfile(path, Path(stack.enter_context(TemporaryDirectory())) / path.name)
                connection = duckdb.connect(copy, read_only=True, config=DUCKDB_CONFIG)
            stack.enter_context(connection)
            if (found := _provenance(read).get("format_version")) != FORMAT_VERSION:
                raise InputError(
                    f"{path} has format version {found}, and this hypertaxa reads version {FORMAT_VERSION}. "
                    "Use the hypertaxa that wrote it, or run `hypertaxa refresh`."
                )
            yield read
    except (duckdb.Error, OSError) as error:
        raise InputError(f"{path} cannot be read: {error}. Delete it, and refresh or run the study again.") from error
