"""The model of gene content, behind both `hypertaxa-ko` and `predict_missing`.

A genome is explained as a blend of its relatives, which tells what it should have. A KO whose partners are present
against that expectation is likely too. Completeness then turns these odds into the chance that an absent KO was missed.
"""

import json
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from hypertaxa.cohort import Arrays
from hypertaxa.methods.genes.completeness import LEAST_COMPLETENESS, estimate
from hypertaxa.methods.genes.inventory import Inventory, renamed
from hypertaxa.methods.genes.landmarks import Block, Landmarks, divide
from hypertaxa.methods.genes.weights import learn_weights
from hypertaxa.methods.tiling import blocks
from hypertaxa.methods.weighted_overlap import landmark_rows, on_grid, packed

FAINTEST = 0.05  # Lower probabilities are not filled in.
_BLOCK = 256
# A relative's ridge penalty, as a share of its size, is this over its completeness and closeness to these powers.
_RIDGE = 0.2
_COMPLETENESS_POWER = 3
_CLOSENESS_POWER = 4
_TINY = 1e-12
_MOST_LOG_ODDS = 30  # Keeps the odds within float32.
_SOFTENING = 0.02  # Keeps the log-odds of an expectation finite.
_SIZE_RATIOS = 0.5, 1.5  # A genome's size against its blend's counts only within this range.
# Of a logistic regression on `Model.evidence`. `python -m benchmarks.genes DATA coefficients` fits them.
COEFFICIENTS = {"constant": -2.4, "log_odds": 0.47, "expected": 4.98, "surprise": 4.5, "company": 0.62, "size": 2.19}


def fit(genomes: Inventory) -> Arrays:
    """The model's state. Genomes without any KO teach it nothing, and at least one must have some."""
    rows = np.argsort(np.nan_to_num(genomes.completeness), kind="stable")  # The most complete stands for its copies.
    rows = rows[genomes.sizes[rows] > 0]
    chosen = genomes.take(rows[landmark_rows(genomes.membership[rows])]).without_unused()
    state = learn_weights(chosen.membership) | {
        "names": packed(chosen.names),
        "indptr": chosen.membership.indptr,
        "indices": chosen.membership.indices,
        "completeness": chosen.completeness,
    }
    state["completeness"] = Model(state).completeness(chosen)
    return state


class Model:
    """A state, put to use. No result for a genome depends on the others passed with it."""

    def __init__(self, state: Arrays) -> None:
        self.names: list[str] = json.loads(state["names"].tobytes())
        width = len(self.names)
        entries = np.ones(len(state["indices"]), bool), state["indices"], state["indptr"]
        self._landmarks = Landmarks(csr_array(entries, shape=(len(state["completeness"]), width)), state["scales"])
        self._landmark_completeness = state["completeness"]
        self._unseen = state["unseen"].item()
        partners = state["partner_say"], state["partner_indices"], state["partner_indptr"]
        self._say = csr_array(partners, shape=(width, width))  # The row's KO, about the column's.

    def completeness(self, genomes: Inventory) -> NDArray[np.float64]:
        """From 0.1 to 1: as given, or else estimated."""
        completeness = genomes.completeness.clip(LEAST_COMPLETENESS, 1)
        unknown = np.flatnonzero(np.isnan(completeness))
        for span, block in self.blocks(genomes.take(unknown)):
            completeness[unknown[span]] = block.completeness
        return completeness

    def gaps(self, genomes: Inventory, least: float = FAINTEST) -> tuple[csr_array, NDArray[np.float64]]:
        """For each of `names` that a genome lacks, the chance that it was missed, from `least` up; and completeness."""
        parts = [csr_array((0, len(self.names)), dtype=np.float32)]
        completeness = np.empty(len(genomes.sizes))
        for span, block in self.blocks(genomes):
            completeness[span] = block.completeness
            rows = np.flatnonzero((block.completeness < 1) & (block.closeness[:, 0] > 0))
            queries, columns, chances = self._chances(block.take(rows))
            kept = chances >= least
            positions = rows[queries[kept]].astype(np.int32), columns[kept].astype(np.int32)
            parts.append(csr_array((chances[kept], positions), shape=block.membership.shape))
        return vstack(parts, format="csr"), completeness

    def features(self, genomes: Inventory) -> csr_array:
        """On the genomes' own columns: the square root of a KO's weight, times 1 if observed, or else its chance."""
        chances, _ = self.gaps(genomes)
        filled = genomes.membership.astype(np.float32) + renamed(chances, self.names, genomes.names)
        known = dict(zip(self.names, self._landmarks.scales.tolist(), strict=True))
        scales = np.array([known.get(name, self._unseen) for name in genomes.names], np.float32)
        filled.data = on_grid(filled.data * scales[filled.indices])
        return filled

    def blocks(self, genomes: Inventory) -> Iterator[tuple[slice, Block]]:
        """The genomes with their relatives and their completeness, a few at a time to bound memory."""
        known = renamed(genomes.membership, genomes.names, self.names)
        for span in blocks(known.shape[0], _BLOCK):
            block = self._landmarks.relate(genomes.take(span), known[span])
            unknown = np.flatnonzero(np.isnan(block.completeness))
            block.completeness[unknown] = estimate(self._landmarks, block.take(unknown))
            block.completeness.clip(LEAST_COMPLETENESS, 1, out=block.completeness)
            yield span, block

    def evidence(self, block: Block) -> tuple[NDArray[np.intp], NDArray[np.intp], dict[str, NDArray[np.float32]]]:
        """The query and the column of each absent KO that anything speaks for, and the terms of its log-odds."""
        observed = block.membership.astype(np.float32)
        present = block.membership.toarray()
        completeness = block.completeness.astype(np.float32)
        expected = self._expected(block)
        unexpected = observed.copy()
        unexpected.data = 1 - expected[present]
        surprise = (unexpected @ self._say).toarray()
        company = (observed @ self._say).toarray()
        sizes = block.sizes.astype(np.float32)
        explained = (expected * present).sum(axis=1) / sizes
        size_ratio = sizes / completeness / np.maximum(expected.sum(axis=1), 1)

        cells = np.flatnonzero(~present & ((expected > 0) | (surprise > 0)))
        queries, columns = np.divmod(cells, len(self.names))
        expected = expected.ravel()[cells]
        terms = {
            "constant": np.ones(len(cells), np.float32),
            "log_odds": np.log((expected + _SOFTENING) / (1 - expected + _SOFTENING)),
            "expected": expected * explained[queries],
            "surprise": surprise.ravel()[cells] / completeness[queries],
            "company": company.ravel()[cells] / completeness[queries],
            "size": np.log(size_ratio.clip(*_SIZE_RATIOS))[queries],
        }
        return queries, columns, terms

    def _chances(self, block: Block) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.float32]]:
        queries, columns, terms = self.evidence(block)
        log_odds = sum(COEFFICIENTS[name] * term for name, term in terms.items())
        # A KO that the genome has is absent with chance 1 − completeness, and any other always is.
        odds = np.exp(np.minimum(log_odds, _MOST_LOG_ODDS)) * (1 - block.completeness).astype(np.float32)[queries]
        return queries, columns, odds / (1 + odds)

    def _expected(self, block: Block) -> NDArray[np.float32]:
        """Each KO's prevalence in the blend of relatives that fits the query best, by ridge regression."""
        rows = block.relatives
        with_query, mutual = self._landmarks.overlaps(block.membership, rows)
        with_query[block.closeness == 0] = 0  # The query itself.
        completeness = self._landmark_completeness[rows]
        sizes = np.einsum("qii->qi", mutual)  # A view of the diagonals.
        closeness = with_query / np.sqrt(sizes * completeness)
        closeness = divide(closeness, closeness.max(axis=1, keepdims=True))
        # Distant and incomplete relatives are held back more. Those with no closeness get no weight.
        sizes *= 1 + _RIDGE / (completeness**_COMPLETENESS_POWER * closeness**_CLOSENESS_POWER + _TINY)
        weights = np.linalg.solve(mutual, with_query[..., None])[..., 0]
        weights = divide(weights, (weights * completeness).sum(axis=1, keepdims=True))
        return self._landmarks.blend(rows, weights).clip(0, 1)
