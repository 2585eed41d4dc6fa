"""A study that is computed in this process, on a thread for each core."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numba.core import config
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from hypertaxa.analysis.analysis import Tables
from hypertaxa.analysis.registry import analyses, carry_out
from hypertaxa.cohort import Arrays, Cohort
from hypertaxa.evaluation.chain import WARD_SHARE
from hypertaxa.evaluation.levels import plan_levels
from hypertaxa.evaluation.matrix import Matrix, SizeDifferences, check_distances
from hypertaxa.evaluation.scoring import resample, score_levels, with_resamples
from hypertaxa.methods import fit
from hypertaxa.methods.method import Features
from hypertaxa.methods.tiling import TILE_SIZE, blocks, even_tile_size, square_matrix
from hypertaxa.study.assembly import Cost
from hypertaxa.study.design import BASELINE, Design
from hypertaxa.study.entrants import try_fitted

THREADS = min(vars(config)["NUMBA_NUM_THREADS"], 16)  # numba counts the cores that this process may use.

_LIBRARY_BYTES = 0.5e9
_FEATURE_BYTES = 40  # At the peak, for each pair of an organism with a KO or a hyperedge.


def memory_needed(cohort: Cohort, design: Design) -> float:
    """In bytes: each matrix in float32, the baseline's too, and on each thread the rows that Ward is working on."""
    matrices = len(design.matrices) + 1 + WARD_SHARE * min(THREADS, len(design.matrices) + 1)
    pairs = max(cohort.membership.nnz, cohort.ko_membership.nnz)
    return 4 * len(cohort) ** 2 * matrices + _FEATURE_BYTES * pairs + _LIBRARY_BYTES


class Computation:
    """Holds every result in memory, and is the `Supply` of the analyses.

    A job waits only for jobs that were queued before it, so the threads cannot all be waiting.
    """

    def __init__(self, cohort: Cohort, design: Design, given: Mapping[str, NDArray[np.float32]]) -> None:
        self.design = design
        self.first_design = design  # Before the scores settle the rest of it.
        self.tile_size = even_tile_size(len(cohort), TILE_SIZE)
        self.blocks = blocks(len(cohort), self.tile_size)
        self.seconds: dict[str, float] = {}
        self.features: dict[str, list[Features]] = {}  # By representation, and then by block.
        self.costs: dict[str, dict[str, Cost]] = defaultdict(dict)
        self._cohort = cohort
        self._levels = plan_levels(cohort.taxonomy, design.min_class_size)
        self._matrices: dict[str, Matrix] = {**given, BASELINE: SizeDifferences(cohort)[:, :]}
        self._states: dict[str, Arrays] = {}
        self._evaluations: dict[str, Tables] = {}
        self._analyses: dict[tuple[str, str | None], Tables] = {}
        self._pending: dict[tuple[str, str | None], Future[Tables]] = {}

    def cohort(self) -> Cohort:
        return self._cohort

    def matrix(self, method: str) -> Matrix:
        return self._matrices[self.design.first_twin.get(method, method)]

    def evaluation(self, method: str) -> Tables:
        return self._evaluations[self.design.first_twin.get(method, method)]

    def state(self, method: str) -> Arrays | None:
        return self._states.get(self.design.representative.get(method, ""))

    def setting(self, name: str) -> Any:
        return getattr(self.design, name)

    def analysis(self, name: str, method: str | None) -> Tables:
        job = self._pending.get((name, method))
        return job.result() if job else self._analyses[name, method]

    def run(self, announce: Callable[[str], None]) -> None:
        started = time.monotonic()
        for name in self.design.representations:
            self._fit(name, announce)
        pool = ThreadPoolExecutor(THREADS)
        try:
            with ThreadpoolController().limit(limits=1, user_api="blas"):  # Our own threads fill the cores.
                self._compute(pool, announce)
        finally:
            pool.shutdown(cancel_futures=True)
            self._pending.clear()
        self.seconds["study"] = round(time.monotonic() - started, 2)

    def _fit(self, name: str, announce: Callable[[str], None]) -> None:
        design = self.design
        method = design.methods[name]
        if method.representation.fit is None:
            self._states[name] = {}
            return
        announce(f"Fitting {name}.")
        parameters = design.parameters[name].model_dump(exclude_unset=True)
        with self._timed("training", [name]):
            self._states[name] = fit(self._cohort, method, seed=design.seed, device=design.device, **parameters)
        try_fitted(design, name, self._states[name], self._cohort)

    def _compute(self, pool: ThreadPoolExecutor, announce: Callable[[str], None]) -> None:
        for name in self.design.representations:
            self._compute_features(pool, name)
        for name in self.design.matrices:
            if name not in self.design.given:
                announce(f"Distances of {name}.")
                self._compute_matrix(pool, name)
        self._start_analyses(pool, ["cohort"])
        announce("Clustering and scoring.")
        self._evaluate(pool)
        announce("Analysing.")
        self._start_analyses(pool, ["method", "featured", "lead"])
        self._analyses = {subject: job.result() for subject, job in self._pending.items()}

    def _compute_features(self, pool: ThreadPoolExecutor, name: str) -> None:
        method = self.design.methods[name]
        organisms = method.input_from(self._cohort)
        users = [other for other, first in self.design.representative.items() if first == name]
        with self._timed("features", users):
            features = partial(method.representation.features, self._states[name])
            self.features[name] = list(pool.map(features, map(organisms.take, self.blocks)))

    def _compute_matrix(self, pool: ThreadPoolExecutor, name: str) -> None:
        features = self.features[self.design.representative[name]]
        with self._timed("distances", self.design.twins(name)):
            matrix = square_matrix(self.blocks, features, self.design.methods[name].distances, pool.map)
        check_distances(matrix, name)
        self._matrices[name] = matrix

    def _evaluate(self, pool: ThreadPoolExecutor) -> None:
        def score(name: str) -> Tables:
            return score_levels(self.matrix(name), self._cohort.organisms, self._levels)

        def start_resamples(name: str) -> Iterator[Tables]:
            subsample = partial(resample, self.matrix(name), self._levels, scored[name]["clusters"])
            return pool.map(subsample, range(self.design.resample_count(name)))

        names = [*self.design.matrices, BASELINE]
        scored = dict(zip(names, pool.map(score, names), strict=True))
        whole = {name: with_resamples(tables, []) for name, tables in scored.items()}
        self.design = self.design.with_best_resampled(_scores(whole))
        started = {name: start_resamples(name) for name in names}
        self._evaluations = {name: with_resamples(scored[name], list(started[name])) for name in names}
        self.design = self.design.with_featured(_scores(self._evaluations))

    def _start_analyses(self, pool: ThreadPoolExecutor, scopes: list[str]) -> None:
        for analysis in analyses().values():
            if analysis.scope in scopes:
                for subject in self.design.subjects(analysis):
                    self._pending[analysis.name, subject] = pool.submit(carry_out, analysis, subject, self)

    @contextmanager
    def _timed(self, stage: str, names: list[str]) -> Iterator[None]:
        started = time.perf_counter()
        yield
        for name in names:
            self.costs[name][stage] = {"seconds": time.perf_counter() - started}


def _scores(evaluations: Mapping[str, Tables]) -> dict[str, pd.DataFrame]:
    return {name: tables["scores"] for name, tables in evaluations.items()}
