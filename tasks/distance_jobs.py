"""The jobs that take a cohort to its matrices. Each runs on a Dask worker, and skips what is already stored."""

from dataclasses import dataclass
from importlib import import_module

import numpy as np
from distributed import get_worker

from hypertaxa.cohort import Arrays
from hypertaxa.errors import HypertaxaError
from hypertaxa.methods import METHODS
from hypertaxa.methods.method import Features, Training
from storage.store import Store
from storage.study import output
from storage.study.embeddings import parquet_bytes
from storage.study.lease import BusyError
from storage.study.matrices import StoredMatrix
from tasks.cost import Cost, measured
from tasks.plan import Plan


@dataclass(kw_only=True)
class StoredTraining(Training):
    """Keeps checkpoints in the store, and sends progress to the driver as Dask events."""

    store: Store
    checkpoint: str
    topic: str

    def load_checkpoint(self) -> Arrays | None:
        return self.store.load_arrays(self.checkpoint)

    def save_checkpoint(self, arrays: Arrays) -> None:
        self.store.save_arrays(self.checkpoint, arrays)

    def report(self, step: int, steps: int, loss: float, f1: float) -> None:
        get_worker().log_event(self.topic, [int(step), int(steps), float(loss), float(f1)])


def fit(plan: Plan, method: str, topic: str) -> tuple[Cost, list[list[float]]]:
    """Returns the cost, and the training curve if there is one."""
    store, key, learn = plan.store, plan.state_key(method), METHODS[method].representation.fit
    state, marker = output.result(key, "state.npz"), output.result(key, "done.json")
    cost = store.read_json(marker)
    if learn and (cost is None or store.load_arrays(state) is None):
        checkpoint = output.result(key, "checkpoint.npz")
        training = StoredTraining(plan.seed, plan.device, store=store, checkpoint=checkpoint, topic=topic)
        cohort, parameters = output.load_hypergraphs(store, plan.cohort), plan.parameters[method]
        if METHODS[method].representation.uses_gpu:
            import_module("torch")  # Or whichever method came first would be charged for it.
        with measured() as cost:
            store.save_arrays(state, learn(cohort, parameters, training))
        # A GPU does not repeat itself to the bit, so what came from an earlier state cannot be mixed with this one.
        for stale in (plan.features_key, plan.matrix_key, plan.evaluation_key, plan.views_key):
            store.remove(f"{output.RESULTS}/{stale(method)}")
        for folder in ("embeddings", "weights"):
            store.remove(output.method_file(folder, method))
        store.write_json(marker, cost)
        store.remove(checkpoint)
    return cost, load_state(plan, method).get("curve", np.empty(0)).tolist()


def load_state(plan: Plan, method: str) -> Arrays:
    if METHODS[method].representation.fit is None:
        return {}
    return output.required(plan.store.load_arrays(output.result(plan.state_key(method), "state.npz")), plan.store)


def compute_features(plan: Plan, method: str, block: int) -> Cost:
    store, key = plan.store, plan.features_key(method)
    marker = output.result(key, f"{block}.json")
    cost = store.read_json(marker)
    if cost is None or output.load_features(store, key, block) is None:
        organisms = output.load_hypergraphs(store, plan.cohort).take(plan.blocks[block])
        with measured(memory=block == 0) as cost:
            features = METHODS[method].representation.features(load_state(plan, method), organisms)
            output.save_features(store, key, block, features)
        store.write_json(marker, cost)
    return cost


def compute_tile(plan: Plan, method: str, row: int, column: int) -> Cost:
    """Write one tile into the matrix of this method, and of any that equals it."""
    store, key, spans = plan.store, plan.matrix_key(method), (plan.blocks[row], plan.blocks[column])
    matrices = [StoredMatrix(store, twin) for twin in plan.twins(method)]
    marker = output.result(key, f"{row}-{column}.json")
    cost = store.read_json(marker)
    if cost is not None and all(matrix.holds(*spans) and matrix.holds(*spans[::-1]) for matrix in matrices):
        return cost
    with measured(memory=row == 0 and column <= 1) as cost:
        left = _features(plan, method, row)
        tile = METHODS[method].distances(left, left if row == column else _features(plan, method, column))
        if not np.isfinite(tile.max()):
            raise HypertaxaError(f"{method} gave a distance that is not a number. Check its parameters.")
        for matrix in matrices:
            if matrix.attributes.get("key") != key:  # This job has outlived its driver.
                raise BusyError(f"Another run has taken over {store.url}.")
            matrix.mark_incomplete()
            matrix.write_tile(*spans, tile)
    store.write_json(marker, cost)
    return cost


def holds_rows(plan: Plan, method: str, block: int) -> bool:
    return StoredMatrix(plan.store, method).holds(plan.blocks[block], slice(None))


def write_embedding(plan: Plan, method: str) -> None:
    """The files that users take away: the embedding, and the state that embeds new organisms."""
    store = plan.store
    weights, path = output.method_file("weights", method), output.method_file("embeddings", method)
    if METHODS[method].representation.fit and not store.exists(weights):
        store.save_arrays(weights, {"format_version": np.array(output.FORMAT_VERSION), **load_state(plan, method)})
    if not store.exists(path):
        cohort, embedding = output.load_hypergraphs(store, plan.cohort), METHODS[method].representation.embedding
        blocks = (
            (cohort.organisms[span], *embedding(_features(plan, method, block), cohort))
            for block, span in enumerate(plan.blocks)
        )
        store.write(path, parquet_bytes(blocks))


def _features(plan: Plan, method: str, block: int) -> Features:
    return output.required(output.load_features(plan.store, plan.features_key(method), block), plan.store)
