"""Opening a snapshot, and reading what needs only DuckDB. Quick commands cannot wait for pandas and SciPy to load."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb

from hypertaxa.errors import InputError
from hypertaxa.kegg.reference_map import Element, ReferenceMap
from storage.snapshots import catalogue

FORMAT_VERSION = "2"
READABLE_VERSIONS = ("1", FORMAT_VERSION)

DUCKDB_CONFIG: dict = {
    "autoinstall_known_extensions": False,
    "storage_compatibility_version": "v1.4.0",  # So that a notebook with DuckDB 1.4 opens the files too.
    "default_block_size": 2**16,  # Each table takes at least one block.
}


@contextmanager
def opened(snapshot: str) -> Iterator[duckdb.DuckDBPyConnection]:
    path = catalogue.path(snapshot)
    try:
        with ExitStack() as stack:
            try:
                connection = duckdb.connect(path, read_only=True, config=DUCKDB_CONFIG)
            except (duckdb.IOException, duckdb.ConnectionException):
                # A notebook that opened the file for writing, as root can, locks out even readers.
                copy = shutil.copyfile(path, Path(stack.enter_context(TemporaryDirectory())) / path.name)
                connection = duckdb.connect(copy, read_only=True, config=DUCKDB_CONFIG)
            stack.enter_context(connection)
            if (found := read_provenance(connection).get("format_version")) not in READABLE_VERSIONS:
                raise InputError(
                    f"{path} has format version {found}, and this hypertaxa reads up to {FORMAT_VERSION}. "
                    "Use the hypertaxa that wrote it, or run `hypertaxa refresh`."
                )
            yield connection
    except (duckdb.Error, OSError) as error:
        raise InputError(f"{path} cannot be read: {error}. Delete it, and refresh or run the study again.") from error


def provenance(reference: str) -> dict[str, str]:
    with opened(catalogue.resolve(reference)) as database:
        return read_provenance(database)


def provenance_if_sound(snapshot: str) -> dict[str, str]:
    """Empty if the snapshot is not there, or cannot be read."""
    try:
        return provenance(snapshot)
    except InputError:
        return {}


def load_map(reference: str) -> ReferenceMap | None:
    """The map that a snapshot was projected through. A cohort that was read from files has none."""
    with opened(catalogue.resolve(reference)) as database:
        if read_provenance(database)["kind"] == "cohort":
            return None
        return map_from_rows(database.table("map").fetchall())


def map_from_rows(rows: Iterable[Iterable[Any]]) -> ReferenceMap:
    return ReferenceMap(
        tuple(
            Element(element, tuple(reactions), tuple(kos), tuple(substrates), tuple(products), reversible)
            for element, reactions, kos, substrates, products, reversible in rows
        )
    )


def read_provenance(database: duckdb.DuckDBPyConnection) -> dict[str, str]:
    return dict(database.table("provenance").fetchall())
