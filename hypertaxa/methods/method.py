"""What a method is. One definition serves the library, the Dask tiles and placement."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict
from scipy.sparse import csr_array

from hypertaxa.cohort import Arrays, Cohort
from hypertaxa.errors import InputError, listed
from hypertaxa.methods.fingerprint import fingerprint

Features: TypeAlias = NDArray[Any] | csr_array  # A row per organism.
Embedding: TypeAlias = tuple[Features, Sequence[str]]  # With a name for each column.
Tile = NDArray[np.float32]
Family = Literal["bags", "kernels", "neural", "own", "genes"]


class Parameters(BaseModel):
    """A method's settings. Subclasses add fields, each with a default, bounds and a description."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


@dataclass
class Training:
    """The surroundings of a fit. This one forgets everything; the pipeline's keeps checkpoints and reports."""

    seed: int = 0
    device: str = "auto"  # auto, cpu or cuda

    def load_checkpoint(self) -> Arrays | None:
        return None

    def save_checkpoint(self, arrays: Arrays) -> None:
        pass

    def report(self, step: int, steps: int, loss: float, f1: float) -> None:
        pass


def dense(features: Features) -> NDArray[Any]:
    return features.toarray() if isinstance(features, csr_array) else features


def numbered_columns(features: Any, cohort: Cohort) -> Embedding:
    """The embedding of a representation whose dimensions have no names."""
    return features, [f"x{column}" for column in range(features.shape[1])]


@dataclass(frozen=True)
class Representation:
    """How organisms become features. Methods that name the same representation share its work.

    `fit(cohort, parameters, training)` gives a state of plain arrays. If the state has a `curve`, its rows are
    (step, loss, F1). `features(state, organisms)` gives a row per organism, which must not depend, to the bit,
    on the other organisms passed with it. `embedding(features, cohort)` names the columns of a block.
    """

    name: str
    features: Callable[[Arrays, Cohort], Features]
    fit: Callable[[Cohort, Any, Training], Arrays] | None = None
    embedding: Callable[[Any, Cohort], Embedding] = numbered_columns
    parameters: type[Parameters] = Parameters
    uses_gpu: bool = False
    version: int = 1  # Raise it when results change, so that stored ones are recomputed.
    reads: Literal["hyperedges", "kos"] = "hyperedges"
    uses_completeness: bool = False

    def applies_to(self, cohort: Cohort) -> bool:
        return cohort.has_kos if self.reads == "kos" else cohort.has_hyperedges

    @cached_property
    def identity(self) -> str:
        """What stands for it in a key, beside its version. The same in any process."""
        namesakes = (method.representation for method in _built_in() if method.representation.name == self.name)
        if any(other is self or other._fingerprint() == self._fingerprint() for other in namesakes):
            return self.name
        return f"{self.name}#{self._fingerprint()}"

    def _fingerprint(self) -> str:
        settings = self.parameters.model_json_schema()
        return fingerprint([self.features, self.fit, self.embedding, settings, self.reads])


@dataclass(frozen=True)
class Method:
    """A representation, and `distances(a, b)`: the float32 tile between two blocks of its features.

    An entry depends on its two organisms alone, to the bit, and is 0 for equal features.
    """

    name: str
    family: Family
    summary: str
    representation: Representation
    distances: Callable[[Any, Any], Tile]
    has_embedding: bool = True
    version: int = 1

    @cached_property
    def identity(self) -> tuple[str, str, int]:
        """With the representation's version, the same for methods that give the same matrix, in any process."""
        features = self.representation.identity
        code = fingerprint(self.distances)
        for other in _built_in():
            if other.representation.name == features and fingerprint(other.distances) == code:
                return features, getattr(other.distances, "__name__", other.name), self.version
        return features, code, self.version

    def input_from(self, cohort: Cohort) -> Cohort:
        """The cohort as `fit` and `features` must get it. Raises InputError if an organism lacks what they read."""
        if self.representation.reads == "kos":
            cohort = cohort.on_covered_kos()
            what = "KO"
            counts = cohort.ko_counts
            remedy = "Read gene annotations, or choose a method on hyperedges, such as hypertaxa."
        else:
            what = "hyperedge"
            counts = cohort.hyperedge_counts
            remedy = "Read it with KEGG's map, or choose a method on KOs, such as hypertaxa-ko."
        if len(cohort) and not counts.any():
            raise InputError(f"{self.name} compares {what}s, and the cohort has none. {remedy}")
        if empty := [cohort.organisms[row] for row in np.flatnonzero(counts == 0)]:
            raise InputError(f"These organisms have no {what}, and so no {self.name} distance: {listed(empty)}.")
        return cohort


def _built_in() -> Iterable[Method]:
    """These are known by name and version, so that their stored results outlive a mere rewording of their code."""
    from hypertaxa.methods.registry import BUILT_IN  # It imports this module.

    return BUILT_IN.values()
