"""What the tasks of one study share in the driver."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Mapping
from typing import TYPE_CHECKING

from hypertaxa.cohort import Cohort
from storage.study.lease import Lease
from tasks.cluster.jobs import Cluster
from tasks.cost import Cost
from tasks.plan import Plan

if TYPE_CHECKING:
    from tasks.progress import Progress


class Run:
    """Not a dataclass, which Prefect would search field by field for futures."""

    progress: Progress

    def __init__(
        self, cohort: Cohort, plan: Plan, cluster: Cluster, lease: Lease, command: str, inputs: Mapping[str, str]
    ) -> None:
        self.cohort, self.plan, self.cluster, self.lease = cohort, plan, cluster, lease
        self.command, self.inputs = command, inputs
        self.snapshot = ""
        self.costs: dict[str, dict[str, Cost]] = defaultdict(dict)
        self.started = time.monotonic()
