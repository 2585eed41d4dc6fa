"""What the tasks of one study are given in the driver. None of them changes it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from hypertaxa.cohort import Cohort
from hypertaxa.study.design import Design
from storage.study.claim import Intent
from storage.study.lease import Lease
from tasks.cluster.jobs import Cluster
from tasks.plan import Plan


@dataclass(frozen=True, kw_only=True)
class Run:
    cohort: Cohort
    given: Mapping[str, NDArray[np.float32]]  # The user's own matrices.
    plan: Plan
    overwrite: bool
    distances_only: bool
    sources: str | None  # As in `Intent`.
    cluster: Cluster
    lease: Lease
    inputs: Mapping[str, str]  # The hash of each file, by its name.
    shareable_command: str  # With no path in it.
    previous: str | None  # The folder of a study to compare with.
    tuning_trials: int
    snapshot: str = ""

    @property
    def intent(self) -> Intent:
        return Intent(self.plan.keys, self.overwrite, self.distances_only, self.sources)

    def with_design(self, design: Design) -> Run:
        return replace(self, plan=self.plan.with_design(design))
