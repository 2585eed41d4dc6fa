"""A simulated cohort of KEGG-like organisms, which gain and lose pathways along a tree."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hypertaxa.cohort import Cohort, Origin
from hypertaxa.phylogeny import Phylogeny
from hypertaxa.simulate.genes import Genes, simulate_genes
from hypertaxa.simulate.network import KEGG_HYPEREDGES, Network, simulate_network

_RANKS = {"C1": "Domain", "C2": "Kingdom", "C3": "Phylum", "C4": "Genus"}
# On each branch, down to the organism's own: the share of pathways drawn anew, and the drift of genome size.
_TURNOVER = (0.3, 0.22, 0.2, 0.3, 0.14)
_SIZE_DRIFT = (0.4, 0.4, 0.5, 0.6, 0.35)
_RATE_RANGE = (0.3, 1.7)  # A branch's turnover, as a multiple of the usual one.
_GAP_SHARE = 0.12  # Of the reactions of a pathway that is present: real annotations have gaps.

Parents = Sequence[NDArray[np.int64]]  # The parent of each clade, for each depth down to the organisms.


def simulate(organisms: int = 600, seed: int = 0, *, hyperedges: int = KEGG_HYPEREDGES) -> Cohort:
    """Simulate a cohort, with hypergraphs, genes, modules, a taxonomy, metadata and a tree.

    Parameters
    ----------
    organisms
        How many to simulate.
    seed
        The same seed gives the same cohort.
    hyperedges
        The size of the map. A larger map adds rare pathways, and hardly changes organisms' sizes.

    Returns
    -------
    A cohort with the levels C1 to C4. The hypergraphs are those of whole genomes. The KOs are thinned to each
    organism's `completeness`, and the modules called "Simulated transport" follow its `habitat`.

    Examples
    --------
    >>> cohort = simulate(20, hyperedges=100)
    >>> len(cohort), list(cohort.metadata), cohort.kos[0]
    (20, ['completeness', 'habitat'], 'sim:K00001')
    """
    rng = np.random.default_rng(seed)
    network = simulate_network(hyperedges, rng)
    parents = _clades(organisms, rng)
    ids = [f"sim{number:0{len(str(organisms))}}" for number in rng.permutation(organisms) + 1]
    held, tree = _evolve(network, parents, ids, rng)
    cohort = Cohort.from_pairs(
        ids,
        network.reactions,
        np.repeat(np.arange(organisms, dtype=np.int32), [len(row) for row in held]),
        np.concatenate(held),
        taxonomy=_taxonomy(parents, ids),
        origin=Origin(f"simulated, with {organisms:,} organisms and seed {seed}", "simulated", simulated=True),
        tree=tree.pruned(ids),
    )
    return _with_genes(cohort, simulate_genes(network, held, parents, rng), network, ids)


def _clades(organisms: int, rng: np.random.Generator) -> Parents:
    phyla = max(6, round(3 * organisms**0.23))
    genera = max(6, round(1.6 * organisms**0.5))
    counts = np.minimum(np.maximum.accumulate([2, 6, phyla, genera, organisms]), organisms).tolist()
    return [_parents(children, above, rng) for above, children in pairwise([1, *counts])]


def _parents(children: int, parents: int, rng: np.random.Generator) -> NDArray[np.int64]:
    """Every parent has a child, and a few have many, as heavily sequenced groups do."""
    weights = rng.lognormal(0, 0.8, parents)
    return np.sort([*range(parents), *rng.choice(parents, children - parents, p=weights / weights.sum())])


def _evolve(
    network: Network, parents: Parents, ids: Sequence[str], rng: np.random.Generator
) -> tuple[list[NDArray[np.int32]], Phylogeny]:
    """Each organism's reactions, and the tree, in which a branch is as long as its turnover."""
    sizes = np.zeros(1)
    for above, drift in zip(parents, _SIZE_DRIFT, strict=True):
        sizes = sizes[above] + rng.normal(0, drift, len(above))
    sizes -= sizes.mean()
    held = []
    nodes = [(-1, 0.0, "")]

    def descend(depth: int, clade: int, draws: NDArray, gaps: NDArray) -> None:
        if depth == len(parents):
            present = (draws < network.log_odds + sizes[clade])[network.pathway_of] & (gaps > _GAP_SHARE)
            present[0] = True
            held.append(np.flatnonzero(present).astype(np.int32))
            return
        node = len(nodes) - 1
        for child in np.flatnonzero(parents[depth] == clade).tolist():
            share = _TURNOVER[depth] * rng.uniform(*_RATE_RANGE)
            new_draws = np.where(rng.random(len(draws)) < share, rng.logistic(size=len(draws)), draws)
            new_gaps = np.where(rng.random(len(gaps)) < share, rng.random(len(gaps)), gaps)
            nodes.append((node, share, ids[child] if depth == len(parents) - 1 else ""))
            descend(depth + 1, child, new_draws, new_gaps)

    descend(0, 0, rng.logistic(size=len(network.log_odds)), rng.random(len(network.reactions)))
    node_parents, lengths, labels = zip(*nodes, strict=True)
    return held, Phylogeny(np.array(node_parents, np.int32), np.array(lengths), labels)


def _taxonomy(parents: Parents, ids: Sequence[str]) -> pd.DataFrame:
    lineages = {}
    clades = np.arange(len(ids))
    for (level, rank), above in zip(reversed(_RANKS.items()), reversed(parents), strict=False):
        clades = above[clades]
        lineages[level] = [f"{rank} {clade + 1}" for clade in clades]
    return pd.DataFrame(lineages, ids)[list(_RANKS)]


def _with_genes(cohort: Cohort, genes: Genes, network: Network, ids: Sequence[str]) -> Cohort:
    labels = [" ".join(sorted(set(reaction))) for reaction in network.reactions[: len(genes.described)]]
    annotations = genes.described.set_axis(labels)
    held_kos = np.flatnonzero(genes.membership.sum(axis=0))
    return replace(
        cohort,
        annotations=annotations[annotations.index.isin(cohort.labels) & ~annotations.index.duplicated()],
        kos=tuple(genes.kos[column] for column in held_kos),
        ko_membership=genes.membership[np.argsort(ids)][:, held_kos],
        metadata=genes.metadata.set_axis(ids),
        glossary=genes.glossary,
    )
