"""A study's need for memory and disk, estimated and checked before it starts."""

import math
import shutil
from collections.abc import Iterable
from pathlib import Path

from hypertaxa.cohort import Cohort
from hypertaxa.errors import InputError
from hypertaxa.evaluation.chain import WARD_SHARE
from hypertaxa.evaluation.matrix import MOST_ORGANISMS_HELD
from hypertaxa.evaluation.ward import SHARED_PASS_PAIRS
from tasks.cluster import limits
from tasks.cluster.jobs import Cluster
from tasks.cluster.throttle import PROCESS_BYTES
from tasks.plan import Plan

_FLOAT32 = 4  # Bytes.
_FLOAT64 = 8
_BLOCK_COPIES = 3  # Of a block of rows while Zarr decodes it, the previous block included.
_FEATURE_BYTES = 8  # Stored, per organism-hyperedge pair and representation, with the embedding.


def clustering_bytes(plan: Plan) -> float:
    """The whole matrix and Ward's rows. Of a large cohort, Ward's condensed matrix and the rows being read."""
    if plan.organisms <= MOST_ORGANISMS_HELD:
        return _FLOAT32 * plan.organisms**2 * (1 + WARD_SHARE) + PROCESS_BYTES
    pairs = plan.organisms * (plan.organisms - 1) / 2
    condensed = max(pairs, min(pairs * (len(plan.design.min_class_size) + 1), SHARED_PASS_PAIRS))
    rows = _BLOCK_COPIES * plan.keys.tile_size * plan.organisms
    return _FLOAT64 * condensed + _FLOAT32 * rows + PROCESS_BYTES


def check_disk(plan: Plan, cohort: Cohort, reclaimable_folders: Iterable[str]) -> None:
    """An object store does not say how much room it has."""
    if not plan.store.is_local:
        return
    root = Path(plan.store.root)
    side = plan.keys.tile_size * len(plan.blocks)
    design = plan.design
    memberships = max(cohort.membership.nnz, cohort.ko_membership.nnz)
    needed = _FLOAT32 * side**2 * len(design.names) + _FEATURE_BYTES * memberships * (len(design.representations) + 1)
    free = shutil.disk_usage(next(folder for folder in (root, *root.parents) if folder.exists())).free
    if needed > free:
        free += sum(plan.store.fs.du(root / folder) for folder in reclaimable_folders)
    if needed > free:
        raise InputError(
            f"{plan.organisms:,} organisms and {len(design.names)} method(s) need about {_amount(needed)} in {root}, "
            f"which has {_amount(free)} free. Choose another --out, fewer --methods, or a subsample."
        )


def check_memory(plan: Plan, cluster: Cluster) -> None:
    """Refuse a clustering that fits no worker."""
    needed = clustering_bytes(plan)
    room = max(pool.largest for pool in cluster.memory_pools())
    if needed <= room:
        return
    if cluster.is_private:
        limit = f"This job may use {_amount(limits.memory())}, which leaves {_amount(room)} beside its processes"
        remedies = ["more memory"]
        if len(cluster.workers) > 1:
            remedies.append("fewer --workers")
    else:
        limit = f"The largest worker can give it {_amount(room)}"
        remedies = ["a worker with more memory"]
    if room > PROCESS_BYTES:
        share = math.sqrt((room - PROCESS_BYTES) / needed)  # Memory grows with the square of the organisms.
        remedies.append(f"a subsample of at most {int(plan.organisms * share):,}")
    raise InputError(
        f"Clustering {plan.organisms:,} organisms needs about {_amount(needed)} of memory. {limit}. "
        f"Use {', '.join(remedies)}, or --distances-only."
    )


def _amount(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{max(size, 0) / 1e6:,.0f} MB"
