"""results.duckdb: every table behind the report."""

import json
import tempfile
from pathlib import Path

import duckdb
import pandas as pd
import pyarrow as pa

from hypertaxa.errors import InputError
from hypertaxa.study.study import Study
from storage.snapshots.file import DUCKDB_CONFIG
from storage.store import Store

NAME = "results.duckdb"
FORMAT_VERSION = 1

_ABOUT_THE_FILE = ("format", "provenance")


def database_bytes(study: Study) -> bytes:
    """The whole database file. It is built on local disk, since `--out` may be an object store."""
    origin = study.cohort.origin
    facts = {**study.provenance, "source": origin.source, "simulated": origin.simulated, "notes": origin.notes}
    tables = dict(study.tables) | {
        "format": pd.DataFrame({"version": [FORMAT_VERSION]}),
        "provenance": pd.DataFrame({"key": list(facts), "value": [json.dumps(v, default=str) for v in facts.values()]}),
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, NAME)
        with duckdb.connect(path, config=DUCKDB_CONFIG) as database:
            database.begin()
            for name, table in tables.items():
                database.from_arrow(_typed(table)).create(name)
            database.commit()
        return path.read_bytes()


def read_tables(store: Store) -> dict[str, pa.Table]:
    """From a copy, so that no run that replaces the file has to wait for a notebook."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, NAME)
        path.write_bytes(store.read(NAME) or b"")
        try:
            with duckdb.connect(path, read_only=True, config=DUCKDB_CONFIG) as database:
                [(version,)] = database.table("format").fetchall()
                names = [name for (name,) in database.sql("SHOW TABLES").fetchall() if name not in _ABOUT_THE_FILE]
                tables = {name: database.table(f'"{name}"').to_arrow_table() for name in names}
        except duckdb.Error:
            raise InputError(f"{store.locate(NAME)} is missing or damaged. Run the study again to repair it.") from None
    if version > FORMAT_VERSION:
        raise InputError(f"{store.locate(NAME)} was written by a newer hypertaxa. Upgrade to read it.")
    return tables


def as_frame(table: pa.Table) -> pd.DataFrame:
    """Whole numbers stay whole where some are missing."""
    gapped = [field.name for field in table.schema if pa.types.is_integer(field.type) and table[field.name].null_count]
    return table.to_pandas().astype(dict.fromkeys(gapped, "Int64"))


def _typed(table: pd.DataFrame) -> pa.Table:
    """A column of text that happens to be empty is still text."""
    arrow = pa.Table.from_pandas(table, preserve_index=False)
    return arrow.cast(pa.schema((f.name, pa.string() if pa.types.is_null(f.type) else f.type) for f in arrow.schema))
