"""PERMANOVA (Anderson 2001), for many variables in one pass over a matrix.

With M = −D²/2, a linear model whose hat matrix is H fits tr(HM). Every H here takes the mean of each class, and
then projects on a few vectors. So tr(HM) is sums within classes plus quadratic forms, and M is never held whole.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hypertaxa.analysis.variables import Variable
from hypertaxa.compiled import compiled
from hypertaxa.evaluation.matrix import Matrix, row_blocks

PERMUTATIONS = 999
MAX_PERMUTED = 400  # With more organisms than this, the null distribution of F comes from a sample of them.

_SAMPLED_CLASSES = MAX_PERMUTED // 4
_TERMS_PER_PASS = 256  # Their samples take at most 160 MB.
_COLLINEAR = 1e-7
_TIE = 1e-4  # Sums are float32, so equal values of F may differ by this share.


@dataclass(frozen=True, eq=False)
class Term:
    """A variable, alone or after a numeric covariate, among the organisms that have both."""

    variable: Variable
    covariate: Variable | None = None

    @property
    def rows(self) -> NDArray[np.intp]:
        return np.flatnonzero(self.variable.known & (self.covariate or self.variable).known)


class Explained(NamedTuple):
    """`r2` is the share of the whole variation that the variable adds, and `r2_adjusted` that less chance."""

    organisms: int
    df: int
    r2: float
    r2_adjusted: float
    p: float


def permanova(matrix: Matrix, terms: Sequence[Term], seed: int) -> list[Explained]:
    """What each term explains. The figures are NaN where there is no variation, or nothing to compare it with."""
    generator = np.random.default_rng(seed)
    priorities = generator.permutation(matrix.shape[0])
    shuffles = generator.permuted(np.tile(np.arange(min(len(priorities), MAX_PERMUTED)), (PERMUTATIONS, 1)), axis=1)
    results = []
    for start in range(0, len(terms), _TERMS_PER_PASS):
        batch = terms[start : start + _TERMS_PER_PASS]
        designs = [_Design.of(term, term.rows) for term in batch]
        samples = [_sample(term.rows, priorities) for term in batch]
        models = [(term.rows, model) for term, design in zip(batch, designs, strict=True) for model in design]
        fits, submatrices = _one_pass(matrix, models, samples)
        for term, design, fit, submatrix in zip(batch, designs, fits.reshape(-1, 3), submatrices, strict=True):
            null = _null(term, submatrix, priorities, shuffles)
            results.append(_explained(design, fit, null))
    return results


@dataclass(frozen=True, eq=False)
class _Model:
    """The mean of each class, and orthonormal vectors (as rows) that sum to 0 within each class."""

    classes: NDArray[np.int32]
    vectors: NDArray[np.float64]

    @classmethod
    def of_classes(cls, values: NDArray) -> _Model:
        return cls(np.unique(values, return_inverse=True)[1].astype(np.int32), np.empty((0, len(values))))

    @property
    def rank(self) -> int:
        return int(self.classes.max()) + 1 + len(self.vectors)

    def plus(self, numbers: NDArray[np.float64]) -> _Model:
        """With one more numeric variable, unless the model already fits it."""
        spread = np.ptp(numbers)
        scaled = (numbers - numbers.min()) / (spread or 1)
        rest = scaled - (np.bincount(self.classes, scaled) / np.bincount(self.classes))[self.classes]
        rest -= self.vectors @ rest @ self.vectors
        norm = np.linalg.norm(rest)
        return _Model(self.classes, np.vstack([self.vectors, rest / norm])) if norm > _COLLINEAR else self


class _Design(NamedTuple):
    """Three nested models: the mean, the covariate too, and the variable as well."""

    mean: _Model
    reduced: _Model
    full: _Model

    @classmethod
    def of(cls, term: Term, rows: NDArray[np.intp]) -> _Design:
        values = term.variable.values[rows]
        mean = _Model.of_classes(np.zeros(len(rows)))
        reduced = mean
        full = mean.plus(values) if term.variable.is_numeric else _Model.of_classes(values)
        if term.covariate:
            reduced = reduced.plus(term.covariate.values[rows])
            full = full.plus(term.covariate.values[rows])
        return cls(mean, reduced, full)

    @property
    def df(self) -> int:
        return self.full.rank - self.reduced.rank

    @property
    def residual_df(self) -> int:
        return len(self.full.classes) - self.full.rank

    def pseudo_f(self, explained: NDArray | float, residual: NDArray | float) -> NDArray[np.float64]:
        """A perfect fit, which rounding may leave with a negative residual, gets one large value."""
        floor = np.abs(explained) * _TIE + np.finfo(np.float32).tiny
        residual = np.where(np.abs(residual) < floor, floor, residual)
        return np.asarray(explained / self.df / (residual / self.residual_df))


def _explained(design: _Design, fits: NDArray[np.float64], null: NDArray[np.float64]) -> Explained:
    """`fits` has each model's tr(HM). As tr(M) is 0, that is minus what the model leaves unfitted."""
    mean, reduced, full = fits
    n = len(design.full.classes)
    if mean == 0 or design.df < 1 or design.residual_df < 1:
        return Explained(n, design.df, np.nan, np.nan, np.nan)
    adjusted = (reduced / (n - design.reduced.rank) - full / design.residual_df) * (n - 1) / mean
    observed = design.pseudo_f(full - reduced, -full)
    as_large = np.sum(null >= observed - _TIE * (1 + abs(observed)))
    p = (1 + as_large) / (1 + len(null)) if len(null) else np.nan
    return Explained(n, design.df, (reduced - full) / mean, adjusted, p)


def _one_pass(
    matrix: Matrix, models: Sequence[tuple[NDArray[np.intp], _Model]], samples: Sequence[NDArray[np.intp]]
) -> tuple[NDArray[np.float64], list[NDArray[np.float32]]]:
    """tr(HM) of each model on its rows, and M among each sample of rows. What recurs is computed once."""
    n = matrix.shape[0]
    labellings = _Distinct()
    vectors = _Distinct()
    subsets = _Distinct()
    parts = []
    for rows, model in models:
        labelling = labellings.number(_spread_out(model.classes, rows, n, -1))
        forms = [vectors.number(_spread_out(vector.astype(np.float32), rows, n, 0)) for vector in model.vectors]
        parts.append((labelling, forms))
    subset_numbers = [subsets.number(rows) for rows in samples]
    all_classes = np.array(labellings.arrays)
    all_vectors = np.array(vectors.arrays, np.float32).reshape(-1, n)

    row_sums = np.zeros(all_classes.shape)
    form_sums = np.zeros(len(all_vectors))
    halves = [np.zeros((len(rows), len(rows)), np.float32) for rows in subsets.arrays]
    for start, block in row_blocks(matrix, upper=True):
        # With its square on the diagonal halved, the upper part U of D² has U + Uᵀ = D². So it stands for −M.
        stop = start + len(block)
        block = np.square(block)
        block[:, : len(block)] *= 0.5
        _add_class_sums(block, start, all_classes, row_sums)
        form_sums += np.einsum("ij,ji->j", block @ all_vectors[:, start:].T, all_vectors[:, start:stop], dtype=float)
        for rows, half in zip(subsets.arrays, halves, strict=True):
            first, last = np.searchsorted(rows, [start, stop])
            half[first:last, first:] = block[np.ix_(rows[first:last] - start, rows[first:] - start)]

    class_sums = [
        np.sum(sums / np.bincount(classes + 1)[classes + 1])
        for classes, sums in zip(all_classes, row_sums, strict=True)
    ]
    fits = np.array([-class_sums[labelling] - form_sums[forms].sum() for labelling, forms in parts])
    for half in halves:
        half[:] = -0.5 * (half + half.T)
    return fits, [halves[number] for number in subset_numbers]


class _Distinct:
    """Numbers arrays by their content."""

    def __init__(self) -> None:
        self.arrays: list[NDArray] = []
        self._numbers: dict[bytes, int] = {}

    def number(self, array: NDArray) -> int:
        number = self._numbers.setdefault(array.tobytes(), len(self.arrays))
        if number == len(self.arrays):
            self.arrays.append(array)
        return number


def _spread_out(values: NDArray, rows: NDArray[np.intp], n: int, elsewhere: int) -> NDArray:
    spread = np.full(n, elsewhere, values.dtype)
    spread[rows] = values
    return spread


def _sample(rows: NDArray[np.intp], priorities: NDArray[np.intp]) -> NDArray[np.intp]:
    return np.sort(rows[np.argsort(priorities[rows])[:MAX_PERMUTED]])


def _representatives(term: Term, priorities: NDArray[np.intp]) -> NDArray[np.intp]:
    """The organisms whose values are permuted. Extremes and small classes, which give F its tail, are kept."""
    rows = term.rows
    if len(rows) <= MAX_PERMUTED:
        return rows
    rows = rows[np.argsort(priorities[rows])]
    rows = rows[np.argsort(term.variable.values[rows], kind="stable")]
    if term.variable.is_numeric:
        return rows[np.linspace(0, len(rows) - 1, MAX_PERMUTED).astype(int)]
    _, firsts, classes, sizes = np.unique_all(term.variable.values[rows])
    kept_classes = np.lexsort((priorities[rows[firsts]], sizes == 1))[:_SAMPLED_CLASSES]
    kept = np.flatnonzero(np.isin(classes, kept_classes))
    turns = kept - firsts[classes[kept]]
    return rows[kept[np.argsort(turns, kind="stable")[:MAX_PERMUTED]]]


def _null(
    term: Term, submatrix: NDArray[np.float32], priorities: NDArray[np.intp], shuffles: NDArray[np.intp]
) -> NDArray[np.float64]:
    """F under permutations of what the reduced model leaves unfitted (Freedman and Lane)."""
    design = _Design.of(term, _representatives(term, priorities))
    n = len(design.full.classes)
    if design.df < 1 or design.residual_df < 1:
        return np.empty(0)
    sample = _sample(term.rows, priorities)
    kept = np.sort(np.argsort(priorities[sample])[:n])
    basis = np.vstack([np.full(n, n**-0.5), _Design.of(term, sample[kept]).reduced.vectors]).astype(np.float32)
    unfitted = submatrix[np.ix_(kept, kept)]
    unfitted -= basis.T @ (basis @ unfitted)
    unfitted -= (unfitted @ basis.T) @ basis

    orders = shuffles if n == shuffles.shape[1] else shuffles[shuffles < n].reshape(-1, n)
    reduced = _permuted_fits(unfitted, design.reduced, orders)
    full = _permuted_fits(unfitted, design.full, orders)
    return design.pseudo_f(full - reduced, np.trace(unfitted) - full)


def _permuted_fits(centred: NDArray[np.float32], model: _Model, orders: NDArray[np.intp]) -> NDArray[np.float64]:
    fits = np.zeros(len(orders))
    if model.classes.any():
        fits += _permuted_class_fits(centred, model.classes[orders], 1 / np.bincount(model.classes))
    for vector in model.vectors:
        permuted = vector.astype(np.float32)[orders]
        fits += np.einsum("ij,ij->i", permuted @ centred, permuted)
    return fits


@compiled(fastmath=True, inline="always")
def _sum_of_class(line: NDArray, classes: NDArray, own: int) -> np.float32:
    """Branch-free, so that it is vectorised."""
    total = np.float32(0)
    for column in range(len(line)):
        value = line[column]
        total += value if classes[column] == own else np.float32(0)
    return total


@compiled(fastmath=True)
def _add_class_sums(block: NDArray, start: int, labellings: NDArray, sums: NDArray) -> None:
    """For each labelling and row, the sum over the columns of its class. Rows and columns both begin at `start`."""
    for row in range(len(block)):
        for labelling in range(len(labellings)):
            own = labellings[labelling, start + row]
            if own >= 0:
                sums[labelling, start + row] = _sum_of_class(block[row], labellings[labelling, start:], own)


@compiled(fastmath=True)
def _permuted_class_fits(centred: NDArray, labellings: NDArray, class_weights: NDArray) -> NDArray[np.float64]:
    fits = np.zeros(len(labellings))
    for labelling in range(len(labellings)):
        classes = labellings[labelling]
        for row in range(len(centred)):
            fits[labelling] += class_weights[classes[row]] * _sum_of_class(centred[row], classes, classes[row])
    return fits
