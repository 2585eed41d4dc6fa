"""What a method is. One definition serves the library, the Dask tiles and placement."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict
from scipy.sparse import csr_array

from hypertaxa.arguments import check_cohort
from hypertaxa.cohort import Arrays, Cohort
from hypertaxa.errors import InputError, listed
from hypertaxa.methods.fingerprint import fingerprint

Features: TypeAlias = NDArray[Any] | csr_array  # A row per organism.
Embedding: TypeAlias = tuple[Features, Sequence[str]]  # With a name for each column.
Tile = NDArray[np.float32]
Family = Literal["bags", "kernels", "neural", "own", "genes"]


class Parameters(BaseModel):
    """The settings of a representation's `fit`. It is a pydantic model: subclass it, and give each field a default.

    Examples
    --------
    >>> class Weighting(Parameters):
    ...     power: float = 1.0
    >>> Weighting(power=2)
    Weighting(power=2.0)
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


@dataclass
class Training:
    """The seed and device of a fit. The pipeline's subclass also stores checkpoints and logs progress."""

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
    """How organisms become features. Methods that have the same representation share its work.

    Parameters
    ----------
    name
        It is written into each fitted state, so that another representation refuses that state.
    features
        `features(state, organisms)` gives an array or a `csr_array` with a row for each organism of a `Cohort`. A
        row must not depend, to the bit, on the other organisms passed with it.
    fit
        `fit(cohort, parameters, training)` gives the state: a dict of plain arrays. If it has a `curve`, its rows
        are (step, loss, F1). Without `fit`, the state is empty.
    embedding
        `embedding(features, cohort)` gives what `embed` shows, and the names of its columns.
    parameters
        A subclass of `Parameters`, with the settings that `fit` takes.
    uses_gpu
        Whether `fit` should run on a worker with a GPU.
    version
        Raise it when results change, so that stored ones are computed again.
    reads
        What `features` and `fit` look at: "hyperedges" or "kos". A cohort that lacks them is refused.
    uses_completeness
        Whether results depend on `cohort.completeness`.
    libraries
        The modules that `fit` imports when it runs. The pipeline imports them first, so that they are not timed.

    Examples
    --------
    >>> size = Representation("size", lambda state, organisms: organisms.hyperedge_counts[:, None])
    >>> size.features({}, Cohort.from_sets({"a": [["x", "y"], ["y", "z"]]})).tolist()
    [[2]]
    """

    name: str
    features: Callable[[Arrays, Cohort], Features]
    fit: Callable[[Cohort, Any, Training], Arrays] | None = None
    embedding: Callable[[Any, Cohort], Embedding] = numbered_columns
    parameters: type[Parameters] = Parameters
    uses_gpu: bool = False
    version: int = 1
    reads: Literal["hyperedges", "kos"] = "hyperedges"
    uses_completeness: bool = False
    libraries: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.reads not in ("hyperedges", "kos"):
            raise InputError(f'{self.name}: `reads` is "hyperedges" or "kos", not {self.reads!r}.')

    def applies_to(self, cohort: Cohort) -> bool:
        return cohort.has_kos if self.reads == "kos" else cohort.has_hyperedges

    @cached_property
    def identity(self) -> str:
        """Its part in the keys of stored results: the name, and for a user's code its hash. The same in any process."""
        namesakes = (method.representation for method in _built_in() if method.representation.name == self.name)
        if any(other is self or other._fingerprint() == self._fingerprint() for other in namesakes):
            return self.name
        return f"{self.name}#{self._fingerprint()}"

    def _fingerprint(self) -> str:
        settings = self.parameters.model_json_schema()
        return fingerprint([self.features, self.fit, self.embedding, settings, self.reads])


@dataclass(frozen=True)
class Method:
    """A way to compare organisms. It can stand wherever the library takes the name of a method.

    Parameters
    ----------
    name
        Its name in tables, file names and the report.
    family
        "bags", "kernels", "neural", "genes" or "own", for `hypertaxa methods`. A study puts every method that is not
        built in into the family "yours", whatever this says.
    summary
        A line that describes it.
    representation
        How organisms become features.
    distances
        `distances(a, b)` gives the matrix between the rows of two blocks of features, as SciPy's `cdist` does. An
        entry depends on its two organisms alone, and is 0 for equal features. It is stored as float32.
    has_embedding
        False for a kernel, whose features mean nothing by themselves.
    version
        Raise it when the results of `distances` change.

    Examples
    --------
    >>> import hypertaxa
    >>> size = Representation("size", lambda state, organisms: organisms.hyperedge_counts[:, None])
    >>> mine = Method("size", "own", "The difference in size", size, lambda a, b: np.float32(abs(a - b.T)))
    >>> cohort = Cohort.from_sets({"a": [["x", "y"], ["y", "z"]], "b": [["x", "y"]]})
    >>> hypertaxa.distances(cohort, mine).to_numpy().tolist()
    [[0.0, 1.0], [1.0, 0.0]]
    """

    name: str
    family: Family
    summary: str
    representation: Representation
    distances: Callable[[Any, Any], Tile]
    has_embedding: bool = True
    version: int = 1

    def __post_init__(self) -> None:
        if not isinstance(self.representation, Representation):
            raise InputError(
                f"{self.name}: the representation must be a Representation, not a "
                f"{type(self.representation).__name__}. Wrap a function as Representation(name, function)."
            )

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
        check_cohort(cohort)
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
            raise InputError(
                f"These organisms have no {what}, and so no {self.name} distance: {listed(empty)}. "
                "Leave them out: --skip-empty does."
            )
        return cohort


def _built_in() -> Iterable[Method]:
    """These are known by name and version, so that their stored results outlive a mere rewording of their code."""
    from hypertaxa.methods.registry import BUILT_IN  # It imports this module.

    return BUILT_IN.values()
