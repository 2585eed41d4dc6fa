"""Snapshots: immutable DuckDB files, named by their content.

A file is built under a temporary name, closed and renamed, and never opened for writing again. So a notebook that
holds one open blocks nothing. `storage.snapshots.catalogue` knows their names, such as `kegg`.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import duckdb
import pandas as pd

from hypertaxa.cohort import Cohort
from hypertaxa.errors import HypertaxaError, InputError
from hypertaxa.glossary import Glossary
from hypertaxa.kegg.content import Content
from hypertaxa.kegg.names import Names
from storage import atomic, workspace
from storage.snapshots import catalogue
from storage.snapshots.file import DUCKDB_CONFIG, FORMAT_VERSION, opened, provenance_if_sound, read_provenance
from storage.snapshots.kegg_tables import NAME_TABLES, from_version_1, kegg_tables, names_from_tables
from storage.snapshots.tables import (
    TEXT,
    ArrowTables,
    cohort_from_tables,
    cohort_to_tables,
    date_to_tables,
    digest,
    glossary_from_tables,
    text_frame,
    typed_table,
)

ID_LENGTH = 12
LISTED = ["snapshot", "name", "kind", "created", "organisms", "hyperedges", "pairs", "published", "megabytes", "path"]

# Sets are stored as one list per organism. These views give SQL users the pairs.
VIEWS = {
    "hyperedge_sets": """CREATE VIEW organism_hyperedges AS SELECT organism, hyperedge FROM
        (SELECT organism, unnest(hyperedge_ids) AS hyperedge_id FROM hyperedge_sets)
        JOIN hyperedges USING (hyperedge_id)""",
    "ko_sets": """CREATE VIEW organism_kos AS SELECT organism, ko FROM
        (SELECT organism, unnest(ko_ids) AS ko_id FROM ko_sets) JOIN kos USING (ko_id)""",
}


def store_cohort(cohort: Cohort) -> str:
    """Store any cohort, and return its snapshot's id. A cohort that was loaded and left unchanged keeps its id."""
    tables = cohort_to_tables(cohort)
    key = digest(tables)
    if cohort.origin.snapshot and _cohort_digest(cohort.origin.snapshot) == key:
        return cohort.origin.snapshot
    return _store(key, tables, {"kind": "cohort", "source": cohort.origin.source, "cohort_digest": key})


def store_kegg(content: Content, details: Mapping[str, str]) -> str:
    """Store a reading of KEGG, and return its snapshot's id. `details` are provenance, and no part of the id."""
    tables = cohort_to_tables(content.cohort)
    key = digest(tables)
    tables |= kegg_tables(content) | date_to_tables(details.get("fetched", ""))
    return _store(digest(tables), tables, {**details, "cohort_digest": key})


def load_cohort(reference: str, *, allow_empty: bool = False) -> Cohort:
    """The cohort of `kegg`, of `kegg@ID`, of a part's name or of a bare id."""
    snapshot = catalogue.resolve(reference)
    cohort = cohort_from_tables(_read(snapshot), reference, snapshot)
    if not len(cohort) and not allow_empty:
        raise InputError(f"{reference} holds the map and no organism. `hypertaxa refresh` fetches the organisms.")
    return cohort


def load_annotations(reference: str) -> pd.DataFrame:
    """`Cohort.annotations`. In a KEGG snapshot they cover the whole map, whether or not it holds organisms."""
    return text_frame(_read(reference, ["annotations"])["annotations"]).rename_axis(None)


def load_glossary(reference: str) -> Glossary:
    return glossary_from_tables(_read(reference, ["ko_glossary", "modules"]))


def load_names(reference: str) -> Names:
    """The names in a snapshot of KEGG."""
    tables = _read(reference, NAME_TABLES)
    return names_from_tables(tables) if "compounds" in tables else Names()


def listing() -> pd.DataFrame:
    """A row for each snapshot, oldest first. One that cannot be read is listed too, so that it can be pruned."""
    names = catalogue.names()
    pinned = catalogue.pinned()
    rows = [
        {"kind": "unreadable"}
        | provenance_if_sound(snapshot)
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


def _cohort_digest(snapshot: str) -> str | None:
    facts = provenance_if_sound(snapshot)
    if _needs_migration(facts):
        return digest(cohort_to_tables(load_cohort(snapshot)))
    return facts.get("cohort_digest")


def _needs_migration(facts: Mapping[str, str]) -> bool:
    return facts.get("format_version") == "1" and facts["kind"] != "cohort"


def _read(reference: str, wanted: Collection[str] | None = None) -> ArrowTables:
    """A snapshot's tables in today's format: at least those of `wanted` that it has, or all."""
    with opened(catalogue.resolve(reference)) as database:
        names = [name for (name,) in database.sql("SELECT table_name FROM duckdb_tables()").fetchall()]
        is_old = _needs_migration(read_provenance(database))
        if wanted and not is_old:
            names = [name for name in names if name in wanted]
        tables = {name: database.table(name).to_arrow_table() for name in names}
    return from_version_1(tables) if is_old else tables


def _store(key: str, tables: ArrowTables, details: Mapping[str, str]) -> str:
    snapshot = key[:ID_LENGTH]
    if provenance_if_sound(snapshot):
        return snapshot
    facts = {
        "format_version": FORMAT_VERSION,
        "snapshot": snapshot,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "hypertaxa": version("hypertaxa"),
        "organisms": str(len(tables["organisms"])),
        "hyperedges": str(len(tables["hyperedges"])),
        "pairs": str(len(tables["hyperedge_sets"]["hyperedge_ids"].combine_chunks().flatten())),
        **details,
    }
    tables = tables | {"provenance": typed_table(key=(list(facts), TEXT), value=(list(facts.values()), TEXT))}
    path = workspace.folder(catalogue.FOLDER) / catalogue.path(snapshot).name
    try:
        with atomic.replacing(path) as partial:
            _write(partial, tables)
    except (duckdb.IOException, duckdb.TransactionException, duckdb.FatalException, OSError) as error:
        raise HypertaxaError(f"Cannot write {path}: {error}. Is the disk of HYPERTAXA_HOME full?") from error
    return snapshot


def _write(path: Path, tables: ArrowTables) -> None:
    with duckdb.connect(path, config=DUCKDB_CONFIG) as connection:
        for name, table in tables.items():
            connection.from_arrow(table).create(name)
        for name in tables.keys() & VIEWS:
            connection.execute(VIEWS[name])
        connection.execute("CHECKPOINT")  # Closing would do this too, but would hide a failure.
    path.chmod(path.stat().st_mode & ~0o222)
