"""Trials: reference organisms, changed to resemble the genomes that people bring, whose true lineage is known.

Half are like isolates: whole, clean, and of a new class only if they were alone in theirs. The other half are like
MAGs: incomplete, with genes that are not their own, and mostly of a class that the reference lacks.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

MOST_TRIALS = 4096
LEAST_COMPLETENESS = 0.3

_MOST_TRIALS_PER_ORGANISM = 16
_MAG_SHARE = 0.5
# Contamination, and another annotation tool: at most this many draws from other organisms for each gene of its own.
_MOST_FOREIGN_DRAWS = 0.9
_PRESENT_SHARE = 0.1  # Of the trials, those whose own organism stays in the reference.
_NEW_MAG_SHARE = 0.65  # Of the MAGs, those whose whole class is hidden at some level.
_NEW_CLASS_DECAY = 0.2  # Each coarser class is hidden this much less often.
_SINGLETON_LEVEL = 0.9  # A level with this many classes per organism, such as species, has no classes to hide.


@dataclass(frozen=True)
class Trials:
    """Trial i is made from organism `sources[i]`, and may not see that organism's group in `groups[depths[i]]`."""

    genes: csr_array
    sources: NDArray[np.intp]
    is_mag: NDArray[np.bool_]
    groups: NDArray[np.int32]  # Row 0 has each organism alone, and the others the classes of a level, finest first.
    depths: NDArray[np.intp]  # −1 hides nobody.

    def hidden(self, rows: slice) -> NDArray[np.bool_]:
        """For each of these trials, the reference organisms that it may not see."""
        depths = self.depths[rows]
        own_groups = self.groups[depths, self.sources[rows]]
        return (self.groups[depths] == own_groups[:, None]) & (depths[:, None] >= 0)

    def sees_classmate(self, codes: NDArray[np.intp]) -> NDArray[np.bool_]:
        """Whether each trial can see an organism of its own class."""
        classmates = _count_alike(codes)[self.sources]
        in_own_group = np.array([_count_alike(group * np.int64(len(codes) + 1) + codes) for group in self.groups])
        return classmates > np.where(self.depths >= 0, in_own_group[self.depths, self.sources], 0)


def draw_trials(reference: csr_array, classes: NDArray[np.intp], organisms: NDArray[np.intp], seed: int) -> Trials:
    """Make trials of some `organisms`. `classes` is levels × organisms, with −1 for no class."""
    rng = np.random.default_rng(seed)
    count = min(MOST_TRIALS, _MOST_TRIALS_PER_ORGANISM * len(organisms))
    sources = np.resize(rng.permutation(organisms), count)
    is_mag = rng.random(count) < _MAG_SHARE

    genes = _with_foreign_genes(reference[sources], reference, is_mag * rng.uniform(0, _MOST_FOREIGN_DRAWS, count), rng)
    lost_share = is_mag * (1 - LEAST_COMPLETENESS) * rng.random(count) ** 2  # Small losses are the commonest.

    groups = _groups(classes)
    mag_depths = _draw_depths(len(groups) - 1, _NEW_MAG_SHARE, count, rng)
    isolate_depths = _draw_depths(len(groups) - 1, 0, count, rng)
    depths = np.where(is_mag, mag_depths, isolate_depths)
    return Trials(thinned(genes, 1 - lost_share, rng), sources, is_mag, groups, depths)


def thinned(genes: csr_array, completeness: NDArray[np.float64], rng: np.random.Generator) -> csr_array:
    """A copy in which each row keeps each entry with its own chance, and at least one."""
    kept = genes.copy()
    starts = kept.indptr[:-1]
    kept.data = rng.random(kept.nnz, np.float32) < np.repeat(completeness, np.diff(kept.indptr))
    kept.data[starts] |= np.add.reduceat(kept.data, starts) == 0
    kept.eliminate_zeros()
    return kept


def _with_foreign_genes(
    genes: csr_array, reference: csr_array, draws_per_gene: NDArray[np.float64], rng: np.random.Generator
) -> csr_array:
    counts = (draws_per_gene * np.diff(genes.indptr)).astype(int)
    drawn = rng.choice(reference.indices, counts.sum())
    indptr = np.concatenate([[0], np.cumsum(counts)]).astype(genes.indptr.dtype)
    foreign = csr_array((np.ones(len(drawn), bool), drawn, indptr), shape=genes.shape)
    foreign.sum_duplicates()
    return genes + foreign


def _count_alike(values: NDArray[np.integer]) -> NDArray[np.intp]:
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    return counts[inverse]


def _groups(classes: NDArray[np.intp]) -> NDArray[np.int32]:
    alone = np.arange(classes.shape[1])
    finest_first = sorted(classes, key=lambda codes: -codes.max())
    levels = [codes for codes in finest_first if 0 < codes.max() < _SINGLETON_LEVEL * (codes >= 0).sum() - 1]
    return np.array([alone, *(np.where(codes < 0, -1 - alone, codes) for codes in levels)], np.int32)


def _draw_depths(levels: int, new_share: float, count: int, rng: np.random.Generator) -> NDArray[np.intp]:
    decay = _NEW_CLASS_DECAY ** np.arange(levels)
    new_shares = new_share * decay / decay.sum()
    shares = [_PRESENT_SHARE, 1 - _PRESENT_SHARE - new_shares.sum(), *new_shares]
    return rng.choice(len(shares), count, p=shares) - 1
