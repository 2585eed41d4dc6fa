"""The jobs that take a cohort to its matrices. Each runs on a Dask worker, and skips what is already stored."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from importlib import import_module

import numpy as np
from distributed import get_worker

from hypertaxa.cohort import Arrays, Cohort
from hypertaxa.evaluation.matrix import check_distances, mirrored
from hypertaxa.methods.method import Features, Training
from hypertaxa.study.assembly import Cost
from hypertaxa.study.entrants import try_fitted
from hypertaxa.study.provenance import device_used
from storage.store import Store
from storage.study import manifest, method_files, work
from storage.study.delivery import Arrival
from storage.study.lease import BusyError
from storage.study.manifest import Entry
from storage.study.matrices import StoredMatrix
from tasks.cost import measured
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


def fit(plan: Plan, name: str, topic: str) -> tuple[Cost, list[list[float]]]:
    """Returns the cost, and the training curve if there is one."""
    store = plan.store
    key = plan.keys.state(name)
    marker = work.path(key, "done.json")
    cost = store.read_json(marker)
    if cost is None or store.load_arrays(work.path(key, "state.npz")) is None:
        store.remove(marker)
        cost = _fit_anew(plan, name, topic)
        store.write_json(marker, cost)
        store.remove(work.path(key, "checkpoint.npz"))
    return cost, load_state(plan, name).get("curve", np.empty(0)).tolist()


def _fit_anew(plan: Plan, name: str, topic: str) -> Cost:
    store = plan.store
    design = plan.design
    key = plan.keys.state(name)
    method = design.methods[name]
    assert method.representation.fit
    checkpoint = work.path(key, "checkpoint.npz")
    training = StoredTraining(design.seed, design.device, store=store, checkpoint=checkpoint, topic=topic)
    cohort = _input(plan, name)
    for library in method.representation.libraries:
        import_module(library)  # Or whichever method came first would be charged for it.
    with measured() as cost:
        state = method.representation.fit(cohort, design.parameters[name], training)
    try_fitted(design, name, state, cohort)
    store.save_arrays(work.path(key, "state.npz"), state)
    for stale in plan.keys.resting_on(name).intersection(store.children(work.RESULTS)):
        store.remove(work.folder(stale))
    made = {"device": device_used(method, design.device), "state": method_files.state_digest(state)}
    work.save_origin(store, key, plan.stamp() | made)
    return cost


def load_state(plan: Plan, name: str) -> Arrays:
    if plan.design.methods[name].representation.fit is None:
        return {}
    return work.required(plan.store.load_arrays(work.path(plan.keys.state(name), "state.npz")), plan.store)


def compute_features(plan: Plan, name: str, block: int) -> Cost:
    store = plan.store
    key = plan.keys.features(name)
    marker = work.path(key, f"{block}.json")
    cost = store.read_json(marker)
    if cost is None or work.load_features(store, key, block) is None:
        organisms = _input(plan, name).take(plan.blocks[block])
        with measured(memory=block == 0) as cost:
            features = plan.design.methods[name].representation.features(load_state(plan, name), organisms)
            work.save_features(store, key, block, features)
        store.write_json(marker, cost)
    return cost


def compute_tile(plan: Plan, name: str, row: int, column: int) -> Cost | None:
    """Write one tile into the matrix of this method, and of its twins. The cost is None if it is no longer known."""
    store = plan.store
    key = plan.keys.matrix(name)
    place = plan.blocks[row], plan.blocks[column]
    marker = work.path(key, f"{row}-{column}.json")
    cost = store.read_json(marker)
    matrices = [method_files.current_matrix(store, twin, key) for twin in plan.design.twins(name)]
    lacking = [matrix for matrix in matrices if not _has_tile(matrix, place, is_marked=cost is not None)]
    if not lacking:
        return cost
    with measured(memory=row == 0 and column <= 1) as cost:
        left = _features(plan, name, row)
        right = left if row == column else _features(plan, name, column)
        tile = plan.design.methods[name].distances(left, right)
        check_distances(tile, name)
        if row == column:
            tile = mirrored(tile)
        for matrix in lacking:
            if matrix.attributes.get("key") != key:  # This job has outlived its driver.
                raise BusyError(f"Another run has taken over {store.url}.")
            matrix.mark_incomplete()
            matrix.write_tile(*place, tile)
    store.write_json(marker, cost)
    return cost


def _has_tile(matrix: StoredMatrix, place: tuple[slice, slice], *, is_marked: bool) -> bool:
    rows, columns = place
    return (is_marked or matrix.is_complete) and matrix.holds(rows, columns) and matrix.holds(columns, rows)


def holds_rows(plan: Plan, name: str, block: int) -> bool:
    return StoredMatrix(plan.store, name).holds(plan.blocks[block], slice(None))


def is_intact(plan: Plan, path: str, entry: Entry) -> bool:
    return manifest.is_intact(plan.store, path, entry)


def stage_takeaways(plan: Plan, name: str, earlier: Mapping[str, Entry]) -> dict[str, Arrival]:
    return method_files.stage_takeaways(
        plan.store,
        name,
        plan.design.methods[name],
        entry_for(plan, name),
        earlier,
        cohort=work.unlabelled_cohort(plan.store, plan.keys.digests),
        state=load_state(plan, name),
        features=partial(_features, plan, name),
    )


def entry_for(plan: Plan, name: str) -> Entry:
    """How a file of that method is made now. Its state must be there."""
    training = work.load_origin(plan.store, plan.keys.state(name))
    return method_files.entry_for(plan.keys, name, plan.stamp(), training)


def _input(plan: Plan, name: str) -> Cohort:
    return plan.design.methods[name].input_from(work.unlabelled_cohort(plan.store, plan.keys.digests))


def _features(plan: Plan, name: str, block: int) -> Features:
    return work.required(work.load_features(plan.store, plan.keys.features(name), block), plan.store)
