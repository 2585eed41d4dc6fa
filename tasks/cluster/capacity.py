"""A study's need for memory and disk, estimated and checked before it starts."""

import math
import shutil
from pathlib import Path

from distributed.system import MEMORY_LIMIT

from hypertaxa.errors import InputError
from hypertaxa.evaluation.ward import SHARED_PASS_PAIRS
from storage.study import matrices, output
from tasks.cluster.jobs import Cluster, usable_memory
from tasks.plan import Plan

_PROCESS_BYTES = 0.5e9  # A worker with its libraries and the cohort, or the driver, or the Prefect server.
_BLOCK_COPIES = 3  # Of a block of rows while Zarr decodes it, the previous block included.
_FEATURE_BYTES = 8  # Stored, per organism-hyperedge pair and representation, with the embedding.


def clustering_bytes(plan: Plan) -> float:
    """Ward's condensed matrix in float64, and the rows being read."""
    pairs = plan.organisms * (plan.organisms - 1) / 2
    condensed = max(pairs, min(pairs * (len(plan.min_class_size) + 1), SHARED_PASS_PAIRS))
    return 8 * condensed + _BLOCK_COPIES * 4 * plan.tile_size * plan.organisms + _PROCESS_BYTES


def check_disk(plan: Plan, memberships: int) -> None:
    """An object store does not say how much room it has."""
    if not plan.store.is_local:
        return
    root = Path(plan.store.root)
    side = plan.tile_size * len(plan.blocks)
    needed = 4 * side**2 * len(plan.methods) + _FEATURE_BYTES * memberships * (len(plan.representations) + 1)
    free = shutil.disk_usage(next(folder for folder in (root, *root.parents) if folder.exists())).free
    if needed > free:  # What an earlier run has left there is either used again or removed.
        free += sum(plan.store.fs.du(root / folder) for folder in (matrices.FOLDER, output.RESULTS))
    if needed > free:
        raise InputError(
            f"{plan.organisms:,} organisms and {len(plan.methods)} method(s) need about {_amount(needed)} in {root}, "
            f"which has {_amount(free)} free. Choose another --out, fewer --methods, or a subsample."
        )


def check_memory(plan: Plan, cluster: Cluster) -> None:
    """Refuse a clustering that fits no worker. On one machine, let only as many run at once as fit in half of it."""
    needed, workers = clustering_bytes(plan), cluster.workers
    if cluster.is_private:
        where, room = "this machine can give it", 0.9 * MEMORY_LIMIT - _PROCESS_BYTES * (len(workers) + 1)
        if needed * len(workers) > room / 2:
            cluster.limit_large_jobs(max(int(room / 2 / needed), 1))
    else:
        where, room = "the largest worker can give it", max(map(usable_memory, workers.values()))
    if needed > room:
        fitting = int(plan.organisms * math.sqrt(max(room - _PROCESS_BYTES, 0) / needed) * 0.95)
        raise InputError(
            f"Clustering {plan.organisms:,} organisms needs about {_amount(needed)} of memory, and {where} "
            f"{_amount(room)}. Use --distances-only, a subsample of at most {fitting:,}, or a worker with more memory."
        )


def _amount(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{max(size, 0) / 1e6:,.0f} MB"
