"""manifest.json: what a study's folder holds, and how each result in it was made.

Its top level describes the run that made the report, and `files` has the size of each of that run's files.
`results` has an entry for every finished result but the figures, from whichever run.
"""

import zlib
from collections.abc import Mapping
from typing import Any

from hypertaxa.errors import InputError
from storage.store import Store
from storage.study import matrices

NAME = "manifest.json"
FORMAT_VERSION = 2
FIGURES = "figures/"

Manifest = dict[str, Any]
Entry = dict[str, Any]

_SUFFIXES = {"embeddings": ".parquet", "weights": ".npz", "trees": ".nwk", matrices.FOLDER: ".zarr"}


def method_file(folder: str, method: str) -> str:
    return f"{folder}/{method}{_SUFFIXES[folder]}"


def belongs_to_a_method(path: str) -> bool:
    return path.partition("/")[0] in _SUFFIXES


def read_manifest(store: Store) -> Manifest | None:
    """In today's format. None if there is none, or if the file of that name is not ours."""
    manifest = store.read_json(NAME)
    if not isinstance(manifest, dict) or not {"format_version", "files", "organisms", "methods"} <= set(manifest):
        return None
    check_version(manifest["format_version"], store)
    return _from_version_1(manifest, store) if manifest["format_version"] == 1 else manifest


def finished_so_far(store: Store) -> Manifest:
    """The manifest, or for a folder without one, a manifest that lists nothing."""
    return read_manifest(store) or {"files": {}, "results": {}}


def check_version(version: int, store: Store) -> None:
    if version > FORMAT_VERSION:
        raise InputError(f"{store.url} was written by a newer hypertaxa. Upgrade, or choose another folder.")


def checksum(data: bytes) -> Entry:
    return {"size": len(data), "crc32": zlib.crc32(data)}


def is_intact(store: Store, path: str, entry: Mapping[str, Any]) -> bool:
    """Whether a file is as it was written."""
    data = store.read(path)
    return data is not None and checksum(data).items() <= entry.items()


def has_whole_report(store: Store, manifest: Manifest) -> bool:
    return all(
        store.size(path) == size if path.startswith(FIGURES) else is_intact(store, path, manifest["results"][path])
        for path, size in manifest["files"].items()
    )


def _from_version_1(manifest: Manifest, store: Store) -> Manifest:
    """Version 1 had no `results`, and it described only the methods of its last run."""
    stamp = {name: manifest[name] for name in ("command", "created", "versions")}
    results = {path: dict(stamp) for path in manifest["files"] if not path.startswith(FIGURES)}
    for method, matrix in matrices.finished_matrices(store).items():
        entry = {"key": matrix.attributes["key"]}
        if method in manifest["methods"]:
            entry |= stamp | {"seed": manifest["seed"], "parameters": manifest["parameters"][method]}
        paths = (method_file(folder, method) for folder in (matrices.FOLDER, "embeddings", "weights"))
        results |= {path: entry for path in paths if store.exists(path)}
    return manifest | {"format_version": FORMAT_VERSION, "results": results}
