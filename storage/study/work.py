"""`work/` in a study's folder: what a run resumes from. Each result lies in a folder that its key names."""

from collections.abc import Collection, Mapping
from functools import lru_cache
from typing import Any, TypeVar

from scipy.sparse import csr_array

from hypertaxa.cohort import Arrays, Cohort
from hypertaxa.methods.method import Features
from storage.atomic import UNFINISHED
from storage.store import Store, StoreError
from storage.study import cohort_file
from storage.study.keys import Digests
from storage.study.manifest import read_manifest

RESULTS = "work/results"

_KEPT = "work/kept.json"  # By method, the keys of its latest work.
_T = TypeVar("_T")


def folder(key: str | None) -> str:
    return f"{RESULTS}/{key}"


def path(key: str | None, name: str) -> str:
    return f"{folder(key)}/{name}"


def required(loaded: _T | None, store: Store) -> _T:
    """For a result that an earlier stage of this run has made or checked."""
    if loaded is None:
        raise StoreError(f"A file in {store.locate('work')} was lost during the run. Run the same command again.")
    return loaded


def save_cohort(store: Store, cohort: Cohort, digests: Digests) -> None:
    """What methods may see is also stored apart from the labels."""
    unlabelled = path(digests.unlabelled, "cohort.npz")
    if store.load_arrays(unlabelled) is None:
        store.save_arrays(unlabelled, cohort.to_arrays())
    store.write(path(digests.whole, cohort_file.NAME), cohort_file.packed(cohort))


def unlabelled_cohort(store: Store, digests: Digests) -> Cohort:
    return _unlabelled_cohort(store.url, digests.unlabelled)


def whole_cohort(store: Store, digests: Digests) -> Cohort:
    return _whole_cohort(store.url, digests.whole)


@lru_cache(maxsize=1)
def _unlabelled_cohort(url: str, key: str) -> Cohort:
    store = Store(url)
    return Cohort.from_arrays(required(store.load_arrays(path(key, "cohort.npz")), store))


@lru_cache(maxsize=1)
def _whole_cohort(url: str, key: str) -> Cohort:
    store = Store(url)
    return required(cohort_file.unpacked(store.read(path(key, cohort_file.NAME))), store)


def save_features(store: Store, key: str, block: int, features: Features) -> None:
    arrays: Arrays = {"dense": features}
    if isinstance(features, csr_array):
        arrays = {name: getattr(features, name) for name in ("data", "indices", "indptr", "shape")}
    store.save_arrays(path(key, f"{block}.npz"), arrays)


def load_features(store: Store, key: str, block: int) -> Features | None:
    arrays = store.load_arrays(path(key, f"{block}.npz"))
    if arrays is None:
        return None
    if "dense" in arrays:
        return arrays["dense"]
    return csr_array((arrays["data"], arrays["indices"], arrays["indptr"]), shape=tuple(arrays["shape"]))


def save_origin(store: Store, key: str | None, made: Mapping[str, Any]) -> None:
    """Say how the result of that key was made, for the runs that use it again."""
    store.write_json(path(key, "made.json"), made)


def load_origin(store: Store, key: str | None) -> dict[str, Any]:
    return store.read_json(path(key, "made.json")) or {}


def keep(store: Store, keys_by_method: Mapping[str, list[str]], *, only_these: bool = False) -> None:
    """Spare this work from `tidy`, until a run gives the same method other keys."""
    earlier = {} if only_these else store.read_json(_KEPT) or {}
    store.write_json(_KEPT, earlier | dict(keys_by_method))


def tidy(store: Store, current: Collection[str]) -> None:
    """Remove work that is neither current nor kept, and what killed writes have left."""
    manifest = read_manifest(store)
    if manifest and cohort_file.NAME not in manifest["results"]:
        return  # The report is of version 1, whose cohort lies nowhere but here.
    kept = {key for keys in (store.read_json(_KEPT) or {}).values() for key in keys}
    for key in set(store.children(RESULTS)) - kept - set(current):
        store.remove(folder(key))
    if store.is_local:
        for name in store.fs.find(store.root, withdirs=True):
            if UNFINISHED.search(name) and "/leases/" not in name:
                store.remove(name.removeprefix(f"{store.root}/"))
