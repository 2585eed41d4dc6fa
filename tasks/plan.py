"""What every job is told: the design, the keys that name its results, and where they lie."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from hypertaxa.evaluation.matrix import MOST_ORGANISMS_HELD
from hypertaxa.methods.tiling import blocks, upper_tiles
from hypertaxa.study import provenance
from hypertaxa.study.design import Design
from storage.store import Store
from storage.study.keys import Keys

_SUBSAMPLES_PER_JOB = 5


@dataclass(frozen=True)
class Plan:
    """It holds no data, so it is small enough to travel with every job."""

    store: Store
    keys: Keys
    organisms: int
    command: str

    @property
    def design(self) -> Design:
        return self.keys.design

    @property
    def blocks(self) -> list[slice]:
        return blocks(self.organisms, self.keys.tile_size)

    @property
    def tiles(self) -> list[tuple[int, int]]:
        return list(upper_tiles(len(self.blocks)))

    @property
    def subsample_batches(self) -> list[range]:
        """A matrix that is read in blocks is read again for each subsample, so those may as well run side by side."""
        size = _SUBSAMPLES_PER_JOB if self.organisms <= MOST_ORGANISMS_HELD else 1
        numbers = range(self.design.resamples)
        return [numbers[start : start + size] for start in numbers[::size]]

    def stamp(self) -> dict[str, Any]:
        """For a result that this process makes now."""
        return provenance.stamp(self.command)

    def with_design(self, design: Design) -> Plan:
        return replace(self, keys=replace(self.keys, design=design))
