"""A simulated cohort of KEGG-like organisms, which gain and lose pathways along a tree."""

from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hypertaxa.cohort import Cohort, Origin

_RANKS = {"C1": "Domain", "C2": "Kingdom", "C3": "Phylum", "C4": "Genus"}
# On each branch, down to the organism's own: the share of pathways drawn anew, and the drift of genome size.
_TURNOVER = (0.3, 0.22, 0.2, 0.3, 0.14)
_SIZE_DRIFT = (0.4, 0.4, 0.5, 0.6, 0.35)
_KEGG_HYPEREDGES = 3000
_GAP_SHARE = 0.12  # Of the reactions of a pathway that is present: real annotations have gaps.


def simulate(organisms: int = 600, seed: int = 0, *, hyperedges: int = _KEGG_HYPEREDGES) -> Cohort:
    """Simulate a cohort with levels C1 to C4. A larger map adds rare pathways, and hardly changes organisms' sizes."""
    rng = np.random.default_rng(seed)
    edges, pathway_of, log_odds = _network(hyperedges, rng)
    counts = [2, 6, max(6, round(3 * organisms**0.23)), max(6, round(1.6 * organisms**0.5)), organisms]
    counts = np.minimum(np.maximum.accumulate(counts), organisms).tolist()
    parents = [_parents(children, above, rng) for above, children in pairwise([1, *counts])]
    ids = [f"sim{number:0{len(str(organisms))}}" for number in rng.permutation(organisms) + 1]
    sizes = np.zeros(1)
    for above, drift in zip(parents, _SIZE_DRIFT, strict=True):
        sizes = sizes[above] + rng.normal(0, drift, len(above))
    sizes -= sizes.mean()
    held: dict[int, NDArray[np.int32]] = {}

    def descend(depth: int, clade: int, draws: NDArray, gaps: NDArray) -> None:
        if depth == len(parents):
            present = (draws < log_odds + sizes[clade])[pathway_of] & (gaps > _GAP_SHARE)
            present[0] = True
            held[clade] = np.flatnonzero(present).astype(np.int32)
            return
        for child in np.flatnonzero(parents[depth] == clade).tolist():
            share = _TURNOVER[depth] * rng.uniform(0.3, 1.7)
            new_draws = np.where(rng.random(len(draws)) < share, rng.logistic(size=len(draws)), draws)
            new_gaps = np.where(rng.random(len(gaps)) < share, rng.random(len(gaps)), gaps)
            descend(depth + 1, child, new_draws, new_gaps)

    descend(0, 0, rng.logistic(size=len(log_odds)), rng.random(len(edges)))
    lineages, clades = {}, np.arange(organisms)
    for (level, rank), above in zip(reversed(_RANKS.items()), reversed(parents), strict=False):
        clades = above[clades]
        lineages[level] = [f"{rank} {clade + 1}" for clade in clades]
    return Cohort.from_pairs(
        ids,
        edges,
        np.repeat(np.array(list(held), np.int32), [len(row) for row in held.values()]),
        np.concatenate(list(held.values())),
        taxonomy=pd.DataFrame(lineages, ids)[list(_RANKS)],
        origin=Origin(f"simulated, with {organisms:,} organisms and seed {seed}", "simulated", simulated=True),
    )


def _parents(children: int, parents: int, rng: np.random.Generator) -> NDArray[np.int64]:
    """Every parent has a child, and a few have many, as heavily sequenced groups do."""
    weights = rng.lognormal(0, 0.8, parents)
    return np.sort([*range(parents), *rng.choice(parents, children - parents, p=weights / weights.sum())])


def _network(size: int, rng: np.random.Generator) -> tuple[list[list[str]], NDArray[np.int64], NDArray[np.float64]]:
    """Chains of reactions that branch from, and often rejoin, older and commoner ones."""
    edges: list[list[int]] = []
    pathway_of: list[int] = []
    log_odds: list[float] = []
    compounds = 2

    def older() -> int:
        return int(min(compounds, _KEGG_HYPEREDGES) * rng.random() ** 2.5)

    while len(edges) < size:
        fresh = range(compounds, compounds + rng.geometric(0.28) - 1)
        rejoins = not fresh or rng.random() < 0.3
        chain = [older(), *fresh, *([older()] if rejoins else [])]
        for pair in pairwise(chain):
            edges.append([*pair, *(older() for _ in range(rng.choice(3, p=[0.92, 0.07, 0.01])))])
            pathway_of.append(len(log_odds))
        compounds += len(fresh)
        rank = len(edges) / _KEGG_HYPEREDGES
        log_odds.append(3.2 - 9 * rank**0.7 + rng.normal(0, 0.7) if rank <= 1 else -7.0)
    names = [f"sim:C{number:05}" for number in rng.permutation(compounds)]
    return [[names[compound] for compound in edge] for edge in edges], np.array(pathway_of), np.array(log_odds)
