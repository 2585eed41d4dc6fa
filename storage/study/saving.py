"""Writing a study that was made in this process to the folder that the pipeline would write."""

import logging
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from hypertaxa.errors import InputError
from hypertaxa.study import provenance
from hypertaxa.study.computation import THREADS, Computation
from hypertaxa.study.entrants import matrix_digest, own_methods
from hypertaxa.study.study import Study
from storage.store import Store
from storage.study import claim, delivery, method_files, report_files, work
from storage.study.claim import Intent
from storage.study.delivery import Arrival
from storage.study.keys import Digests, Keys
from storage.study.lease import Lease
from storage.study.manifest import Entry, finished_so_far


def save_study(study: Study, folder: str | Path, *, overwrite: bool = False) -> None:
    """Write the folder that `hypertaxa run` writes. This is `Study.save`, which describes the parameters.

    Examples
    --------
    >>> import hypertaxa, os
    >>> from hypertaxa.simulate import simulate
    >>> hypertaxa.run_study(simulate(10, hyperedges=80), ["edit"], resamples=0).save("saved")
    >>> os.listdir("saved/distances")
    ['edit.zarr']
    """
    if study.computation is None:
        raise InputError("This study was opened from a folder. To have it in another place, copy that folder.")
    store = Store(folder)
    intent = Intent(keys_of(study.computation), overwrite)
    with claim.claimed(store, intent, logging.getLogger("hypertaxa").warning) as lease:
        write_study(study, study.computation, store, lease, intent)


def keys_of(computation: Computation) -> Keys:
    return Keys(computation.first_design, Digests.of(computation.cohort()), computation.tile_size)


def write_study(
    study: Study, computation: Computation, store: Store, lease: Lease, intent: Intent, command: str = ""
) -> None:
    """Into a folder that has been claimed. `command` goes into the manifest alone, so it may hold paths."""
    started = time.monotonic()
    keys = intent.keys
    claim.make_room(store, lease, intent)
    earlier = finished_so_far(store)["results"]
    stamp = provenance.stamp(command) | {"created": study.provenance["created"]}
    with ThreadPoolExecutor(THREADS) as pool:
        made = [pool.submit(make, study) for make in (*report_files.DRAWN, *report_files.STORED)]
        staged = [
            pool.submit(_stage_method, computation, store, keys, name, stamp, earlier) for name in keys.design.names
        ]
        of_methods = {path: arrival for job in staged for path, arrival in job.result().items()}
        files = {path: data for job in made for path, data in job.result().items()}
    of_report = report_files.stage_files(store, files, stamp)
    description = report_files.describe_run(
        study.cohort,
        intent,
        key=keys.report(study.provenance["inputs"], None),
        provenance=study.provenance,
        command=command,
        seconds=computation.seconds | {"report": round(time.monotonic() - started, 2)},
        costs=computation.costs,
    )
    delivery.deliver(store, lease, description | report_files.describe_findings(study), of_methods, of_report)
    work.tidy(store, keys.current())


def _stage_method(
    computation: Computation,
    store: Store,
    keys: Keys,
    name: str,
    stamp: Mapping[str, Any],
    earlier: Mapping[str, Entry],
) -> dict[str, Arrival]:
    design = keys.design
    cohort = computation.cohort()
    state = computation.state(name) or {}
    training = {}
    if state:
        device = provenance.device_used(design.methods[name], design.device)
        training = {**stamp, "device": device, "state": method_files.state_digest(state)}
    entry = method_files.entry_for(keys, name, stamp, training)
    if name in own_methods(design.methods):  # No key can see all that a user's code reads.
        entry["sha256"] = matrix_digest(computation.matrix(name)[:, :])

    matrix = method_files.prepare_matrix(store, name, entry, len(cohort))
    matrix.fill(computation.matrix(name))
    matrix.finish(cohort.organisms, cohort.origin.snapshot)
    arrivals = method_files.matrix_arrival(matrix, earlier)
    if name in design.given:
        return arrivals
    features = computation.features[design.representative[name]]
    return arrivals | method_files.stage_takeaways(
        store, name, design.methods[name], entry, earlier, cohort=cohort, state=state, features=features.__getitem__
    )
