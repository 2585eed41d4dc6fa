"""What a method is. One definition serves the library, the Dask tiles and placement."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict
from scipy.sparse import csr_array

from hypertaxa.cohort import Arrays, Cohort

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

    @property
    def identity(self) -> tuple[Any, ...]:
        """The same for methods that give the same matrix, in any process."""
        return self.representation.name, self.distances.__name__, self.version
