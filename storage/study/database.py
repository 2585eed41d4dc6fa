"""results.duckdb: every table behind the report."""

import json
import tempfile
from pathlib import Path

import duckdb
import pandas as pd
import pyarrow as pa

from hypertaxa.study.study import Study
from storage.snapshots.file import DUCKDB_CONFIG

FORMAT_VERSION = 1


def database_bytes(study: Study) -> bytes:
    """The whole database file. It is built on local disk, since `--out` may be an object store."""
    origin = study.cohort.origin
    facts = {**study.provenance, "source": origin.source, "simulated": origin.simulated, "notes": origin.notes}
    tables = dict(study.tables) | {
        "format": pd.DataFrame({"version": [FORMAT_VERSION]}),
        "provenance": pd.DataFrame({"key": list(facts), "value": [json.dumps(v, default=str) for v in facts.values()]}),
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "results.duckdb")
        with duckdb.connect(path, config=DUCKDB_CONFIG) as database:
            database.begin()
            for name, table in tables.items():
                database.from_arrow(_typed(table)).create(name)
            database.commit()
        return path.read_bytes()


def _typed(table: pd.DataFrame) -> pa.Table:
    """A column of text that happens to be empty is still text."""
    arrow = pa.Table.from_pandas(table, preserve_index=False)
    return arrow.cast(pa.schema((f.name, pa.string() if pa.types.is_null(f.type) else f.type) for f in arrow.schema))
