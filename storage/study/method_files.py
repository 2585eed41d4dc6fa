"""What a study keeps of each method: its matrix, its embedding and its weights."""

import hashlib
import io
import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from hypertaxa.cohort import Arrays, Cohort
from hypertaxa.methods.method import Features, Method
from hypertaxa.methods.state import labelled_state
from hypertaxa.methods.tiling import blocks
from storage.store import Store
from storage.study import manifest, work
from storage.study.delivery import Arrival, stage
from storage.study.embeddings import parquet_bytes
from storage.study.keys import Keys
from storage.study.manifest import Entry, method_file
from storage.study.matrices import StoredMatrix


def state_digest(state: Arrays) -> str:
    """A GPU does not repeat itself to the bit, so two states of one key may differ. Their results must not mix."""
    digest = hashlib.sha256()
    for name in sorted(state):
        digest.update(np.ascontiguousarray(state[name]).tobytes())
    return digest.hexdigest()[:20]


def entry_for(keys: Keys, name: str, stamp: Mapping[str, Any], training: Mapping[str, Any]) -> Entry:
    """How a file of that method is made now. `training` says how its state was, and is empty without one."""
    design = keys.design
    entry = {"key": keys.matrix(name), **stamp, "tile_size": keys.tile_size}
    if name in design.given:
        return entry | {"sha256": design.given[name]}
    representation = design.methods[name].representation
    entry["reads"] = {representation.reads: getattr(keys.digests, representation.reads)}
    entry |= {"parameters": design.parameters[name].model_dump(), "device": training.get("device", "cpu")}
    if representation.fit:
        entry |= {"seed": design.seed, "training": dict(training)}
    return entry


def is_same_result(entry: Mapping[str, Any], wanted: Mapping[str, Any]) -> bool:
    def identity(of: Mapping[str, Any]) -> tuple[Any, ...]:
        return of.get("key"), of.get("training", {}).get("state"), of.get("sha256")

    return identity(entry) == identity(wanted)


def matrix_entry(matrix: StoredMatrix) -> Entry:
    """How it was made, as far as it says."""
    attributes = matrix.attributes
    return json.loads(attributes.get("made", "{}")) | {"key": attributes.get("key")}


def prepare_matrix(store: Store, name: str, entry: Entry, organisms: int) -> StoredMatrix:
    """The matrix that holds this result, or is to. One that replaces a finished matrix is built beside it."""
    placed = StoredMatrix(store, name)
    staged = StoredMatrix(store, name, work.folder(entry["key"]))
    if is_same_result(matrix_entry(staged), entry):
        return staged
    staged.remove()
    if is_same_result(matrix_entry(placed), entry):
        return placed
    matrix = staged if placed.is_complete else placed
    matrix.start(organisms, entry["tile_size"], {"key": entry["key"], "method": name, "made": json.dumps(entry)})
    return matrix


def current_matrix(store: Store, name: str, key: str) -> StoredMatrix:
    """The one that `prepare_matrix` has chosen."""
    staged = StoredMatrix(store, name, work.folder(key))
    return staged if staged.attributes else StoredMatrix(store, name)


def matrix_arrival(matrix: StoredMatrix, earlier: Mapping[str, Entry]) -> dict[str, Arrival]:
    """A matrix of version 1 does not say how it was made. Its manifest did."""
    path = method_file("distances", matrix.method)
    entry = matrix_entry(matrix)
    return {path: Arrival(matrix.path, entry if "created" in entry else earlier.get(path, entry))}


def takeaway_paths(name: str, method: Method) -> list[str]:
    """The files that users take away: the embedding, and the state that embeds new organisms."""
    has = {"embeddings": method.has_embedding, "weights": method.representation.fit}
    return [method_file(folder, name) for folder, present in has.items() if present]


def stage_takeaways(
    store: Store,
    name: str,
    method: Method,
    entry: Entry,
    earlier: Mapping[str, Entry],
    *,
    cohort: Cohort,
    state: Arrays,
    features: Callable[[int], Features],
) -> dict[str, Arrival]:
    """Write those that are not already in their places, whole."""
    arrivals = {}
    for path in takeaway_paths(name, method):
        found = earlier.get(path, {})
        if is_same_result(found, entry) and manifest.is_intact(store, path, found):
            arrivals[path] = Arrival(path, found)
        elif path == method_file("weights", name):
            arrivals[path] = stage(store, path, _weights_bytes(method, state), entry)
        else:
            spans = blocks(len(cohort), entry["tile_size"])
            arrivals[path] = stage(store, path, _embedding_bytes(method, cohort, spans, features), entry)
    return arrivals


def _weights_bytes(method: Method, state: Arrays) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **labelled_state(method, state))
    return buffer.getvalue()


def _embedding_bytes(
    method: Method, cohort: Cohort, spans: Sequence[slice], features: Callable[[int], Features]
) -> bytes:
    organisms = method.input_from(cohort)
    embedding = method.representation.embedding
    return parquet_bytes(
        (cohort.organisms[span], *embedding(features(block), organisms)) for block, span in enumerate(spans)
    )
