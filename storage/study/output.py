"""The output folder of a study: where each result lies, and what is cleared when it goes out of date."""

import json
import re
from collections.abc import Collection, Mapping
from dataclasses import asdict, replace
from functools import lru_cache
from typing import Any

import pandas as pd
from pydantic import TypeAdapter
from scipy.sparse import csr_array

from hypertaxa.cohort import Arrays, Cohort, Origin
from hypertaxa.errors import InputError, listed
from hypertaxa.methods.method import Features
from storage.store import Store, StoreError, key_of
from storage.study import matrices
from storage.study.matrices import StoredMatrix

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
RESULTS = "work/results"  # A folder per key.

_CLAIM = "work/hypertaxa.json"
_SYSTEM_FILES = (".DS_Store", "lost+found")
_PUBLISHED = "work/published.json"
_UNFINISHED = re.compile(r"\.[0-9a-f]{16,32}\.partial$")  # What a killed write leaves: the store's, or Zarr's.
_PER_METHOD = {"embeddings": ".parquet", "weights": ".npz", matrices.FOLDER: ".zarr"}


def check_claimable(store: Store) -> None:
    """Refuse a folder that holds someone's other files, or results in a format newer than ours."""
    if store.is_local and store.fs.isfile(store.root):
        raise InputError(f"{store.url} is a file. Give --out a folder.")
    claim = store.read_json(_CLAIM)
    if claim is None:
        found = store.children()
        if found == ["work"]:  # As a run leaves it when it is killed in its first instant.
            found = [f"work/{name}" for name in store.children("work")]
        if others := [name for name in found if not _UNFINISHED.search(name) and name not in _SYSTEM_FILES]:
            raise InputError(f"{store.url} holds other files ({listed(others, 3)}). Give --out a new or empty folder.")
    elif claim["format_version"] > FORMAT_VERSION:
        raise InputError(f"{store.url} was written by a newer hypertaxa. Upgrade, or choose another --out.")


def claim(store: Store) -> None:
    check_claimable(store)
    if not is_claimed(store):
        store.write_json(_CLAIM, {"format_version": FORMAT_VERSION})


def is_claimed(store: Store) -> bool:
    return store.exists(_CLAIM)


def result(key: str, name: str) -> str:
    return f"{RESULTS}/{key}/{name}"


def method_file(folder: str, method: str) -> str:
    return f"{folder}/{method}{_PER_METHOD[folder]}"


def details_key(cohort: Cohort) -> str:
    """Names a cohort together with all that is known about it."""
    tables = [table.to_json(orient="split") for table in (cohort.taxonomy, cohort.annotations)]
    return key_of(cohort.digest, tables, dict(cohort.names), asdict(cohort.origin))


def save_cohort(store: Store, cohort: Cohort, details: str) -> None:
    """The hypergraphs are stored apart from the labels, which methods never see."""
    if store.load_arrays(result(cohort.digest, "cohort.npz")) is None:
        store.save_arrays(result(cohort.digest, "cohort.npz"), cohort.to_arrays())
    facts = pd.DataFrame({"json": [json.dumps([dict(cohort.names), asdict(cohort.origin)])]})
    tables = {"taxonomy": cohort.taxonomy, "annotations": cohort.annotations, "facts": facts}
    store.save_tables(result(details, "details.zip"), tables)


def load_hypergraphs(store: Store, digest: str) -> Cohort:
    return _load_hypergraphs(store.url, digest)


@lru_cache(maxsize=1)
def _load_hypergraphs(url: str, digest: str) -> Cohort:
    store = Store(url)
    return Cohort.from_arrays(required(store.load_arrays(result(digest, "cohort.npz")), store))


def load_cohort(store: Store, digest: str, details: str) -> Cohort:
    tables = required(store.load_tables(result(details, "details.zip")), store)
    names, origin = json.loads(tables["facts"]["json"][0])
    origin = TypeAdapter(Origin).validate_python(origin)
    labels = {"taxonomy": tables["taxonomy"], "annotations": tables["annotations"]}
    return replace(load_hypergraphs(store, digest), names=names, origin=origin, **labels)


def save_features(store: Store, key: str, block: int, features: Features) -> None:
    arrays: Arrays = {"dense": features}
    if isinstance(features, csr_array):
        arrays = {name: getattr(features, name) for name in ("data", "indices", "indptr", "shape")}
    store.save_arrays(result(key, f"{block}.npz"), arrays)


def load_features(store: Store, key: str, block: int) -> Features | None:
    arrays = store.load_arrays(result(key, f"{block}.npz"))
    if arrays is None or "dense" in arrays:
        return arrays and arrays["dense"]
    return csr_array((arrays["data"], arrays["indices"], arrays["indptr"]), shape=tuple(arrays["shape"]))


def required(loaded: Any, store: Store) -> Any:
    """For a result that an earlier stage of this run has made or checked."""
    if loaded is None:
        raise StoreError(f"A file in {store.locate('work')} was lost during the run. Run the same command again.")
    return loaded


def is_published(store: Store, key: str) -> bool:
    """Whether the manifest is this study's, and its files are still there."""
    manifest = store.read_json(MANIFEST) or {}
    return manifest.get("key") == key and all(store.size(path) == size for path, size in manifest["files"].items())


def withdraw(store: Store) -> None:
    """Remove the manifest and then the files that it stood for. Files that a user has added stay."""
    store.remove(MANIFEST)
    for path in store.read_json(_PUBLISHED) or []:
        store.remove(path)


def publish(store: Store, files: Mapping[str, bytes], manifest: Mapping[str, Any]) -> None:
    store.write_json(_PUBLISHED, sorted(files))
    for path, data in files.items():
        store.write(path, data)
    sizes = {path: len(files[path]) for path in sorted(files)}
    store.write_json(MANIFEST, {"format_version": FORMAT_VERSION, **manifest, "files": sizes})


def clear_outdated(store: Store, matrix_keys: Mapping[str, str], keys: Collection[str]) -> None:
    """Remove each method's files unless they come from its key in `matrix_keys`, and work that is not in `keys`."""
    present = {f"{folder}/{name}" for folder in _PER_METHOD for name in store.children(folder)}
    for method, key in matrix_keys.items():
        paths = [path for folder in _PER_METHOD if (path := method_file(folder, method)) in present]
        if paths and StoredMatrix(store, method).attributes.get("key") != key:
            StoredMatrix(store, method).mark_incomplete()
            for path in paths:
                store.remove(path)
    for key in set(store.children(RESULTS)) - set(keys):
        store.remove(f"{RESULTS}/{key}")
    if store.is_local:
        for partial in store.fs.find(store.root):
            if _UNFINISHED.search(partial) and "/leases/" not in partial:
                store.fs.rm_file(partial)
