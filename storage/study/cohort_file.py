"""A whole cohort as one file: a zip of Parquet tables, the same tables as in a snapshot."""

import io
import json
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq

from hypertaxa.cohort import Cohort
from hypertaxa.errors import InputError
from storage.snapshots.tables import cohort_from_tables, cohort_to_tables

NAME = "cohort.zip"
FORMAT_VERSION = 1

_CONTENTS = "contents.json"


def packed(cohort: Cohort) -> bytes:
    tables = cohort_to_tables(cohort)
    origin = {"source": cohort.origin.source, "snapshot": cohort.origin.snapshot}
    members = {_CONTENTS: json.dumps({"format_version": FORMAT_VERSION, "tables": list(tables), **origin}).encode()}
    for name, table in tables.items():
        member = io.BytesIO()
        pq.write_table(table, member, write_statistics=False)
        members[f"{name}.parquet"] = member.getvalue()
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data)  # Undated, so that equal cohorts give equal files.
    return buffer.getvalue()


def unpacked(data: bytes | None) -> Cohort | None:
    """None if the file is missing or damaged."""
    try:
        with zipfile.ZipFile(io.BytesIO(data or b"")) as archive:
            contents = json.loads(archive.read(_CONTENTS))
            members = {name: archive.read(f"{name}.parquet") for name in contents["tables"]}
    except (zipfile.BadZipFile, EOFError, KeyError):
        return None
    if contents["format_version"] > FORMAT_VERSION:
        raise InputError(f"{NAME} was written by a newer hypertaxa. Upgrade to read it.")
    tables = {name: pq.ParquetFile(pa.BufferReader(member)).read(use_threads=False) for name, member in members.items()}
    return cohort_from_tables(tables, contents["source"], contents["snapshot"])
