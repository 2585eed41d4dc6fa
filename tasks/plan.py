"""What a study computes, and the key that names each result."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass

from hypertaxa import report
from hypertaxa.evaluation import scoring
from hypertaxa.methods import METHODS
from hypertaxa.methods.method import Method, Parameters
from hypertaxa.methods.tiling import blocks, upper_tiles
from storage.store import Store, key_of


@dataclass(frozen=True)
class Plan:
    """Small enough to travel with every job. A key is a hash of all that its result depends on."""

    store: Store
    organisms: int
    cohort: str  # The digest of the hypergraphs.
    taxonomy: str  # A hash of the classes.
    details: str  # The key of the cohort with its taxonomy, names and origin.
    methods: tuple[str, ...]
    parameters: Mapping[str, Parameters]  # Of every method, chosen or not.
    seed: int
    device: str
    largest_tile: int
    min_class_size: Mapping[str, int]
    resamples: int

    @property
    def tile_size(self) -> int:
        # Zarr stores an edge chunk at full size, so the blocks are made even.
        return math.ceil(self.organisms / math.ceil(self.organisms / self.largest_tile))

    @property
    def blocks(self) -> list[slice]:
        return blocks(self.organisms, self.tile_size)

    @property
    def tiles(self) -> list[tuple[int, int]]:
        return list(upper_tiles(len(self.blocks)))

    @property
    def representations(self) -> list[str]:
        """One method for each distinct representation."""
        return [name for name in self.methods if self.representative(name) == name]

    @property
    def matrices(self) -> list[str]:
        """One method for each distinct matrix."""
        return [name for name in self.methods if self.twins(name)[0] == name]

    def representative(self, method: str) -> str:
        """The first chosen method with the same features as this one."""
        return next(name for name in self.methods if self.state_key(name) == self.state_key(method))

    def twins(self, method: str) -> list[str]:
        """The chosen methods that have the same matrix as this one, itself included."""
        return [name for name in self.methods if _identity(METHODS[name]) == _identity(METHODS[method])]

    def state_key(self, method: str) -> str:
        representation = METHODS[method].representation
        seed = self.seed if representation.fit else None
        parameters = self.parameters[method].model_dump()
        return key_of(self.cohort, representation.name, representation.version, parameters, seed)

    def features_key(self, method: str) -> str:
        return key_of(self.state_key(method), "features", self.tile_size)

    def matrix_key(self, method: str) -> str:
        return key_of(self.features_key(method), _identity(METHODS[method]))

    def evaluation_key(self, method: str | None) -> str:
        """None stands for the size-only baseline."""
        distances = self.matrix_key(method) if method else self.cohort
        return key_of(distances, self.taxonomy, self.min_class_size, scoring.VERSION)

    def views_key(self, method: str) -> str:
        return key_of(self.evaluation_key(method), self.details, self.resamples, self.seed, report.VERSION)

    def current_keys(self) -> set[str]:
        """Of the results that these inputs and parameters give, whichever methods are chosen."""
        stages = self.state_key, self.features_key, self.matrix_key, self.evaluation_key, self.views_key
        keys = {key(method) for key in stages for method in METHODS}
        return keys | {self.cohort, self.details, self.evaluation_key(None)}


def _identity(method: Method) -> tuple[str, str, int]:
    return method.representation.name, method.distances.__name__, method.version
