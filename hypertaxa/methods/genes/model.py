"""The model of gene content: what a genome's nearest relatives have, it probably has too."""

import json

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from hypertaxa.cohort import Arrays
from hypertaxa.methods.genes.inventory import Inventory, renamed
from hypertaxa.methods.kernels.sets import cosine
from hypertaxa.methods.tiling import blocks
from hypertaxa.methods.weighted_overlap import landmark_rows, learn_scales, on_grid, packed

FAINTEST = 0.05  # Lower probabilities are not kept.
_NEIGHBOURS = 40


def fit(genomes: Inventory) -> Arrays:
    landmarks = genomes.take(landmark_rows(genomes.membership))
    seen, scales, unseen = learn_scales(landmarks.membership)
    membership = landmarks.membership[:, seen]
    return {
        "names": packed([genomes.names[column] for column in seen]),
        "scales": scales,
        "unseen": unseen,
        "indptr": membership.indptr,
        "indices": membership.indices,
        "completeness": np.nan_to_num(landmarks.completeness, nan=1).clip(0.1, 1),
    }


def names_of(state: Arrays) -> list[str]:
    return json.loads(state["names"].tobytes())


def gaps(state: Arrays, genomes: Inventory, least: float = FAINTEST) -> tuple[csr_array, NDArray[np.float64]]:
    """The probability of each of the state's names that a genome lacks, from `least` up, and its completeness."""
    names = names_of(state)
    shape = len(state["completeness"]), len(names)
    landmarks = csr_array((np.ones(len(state["indices"]), bool), state["indices"], state["indptr"]), shape=shape)
    known = renamed(genomes.membership, genomes.names, names)
    completeness = genomes.completeness.clip(0.1, 1)
    parts = []
    for span in blocks(known.shape[0]):
        block = known[span].toarray()
        chances = np.zeros(block.shape, np.float32)
        for row, similarity in enumerate(np.nan_to_num(1 - cosine(known[span], landmarks))):
            similarity[similarity == 1] = 0
            near = np.argsort(-similarity, kind="stable")[:_NEIGHBOURS]
            weights = (similarity[near] / max(similarity[near[0]], 1e-9)) ** 20
            prevalence = (weights @ landmarks[near] / max(weights @ state["completeness"][near], 1e-9)).clip(0, 0.99)
            core = prevalence > 0.9
            if np.isnan(completeness[span][row]):
                completeness[span][row] = max(block[row, core].mean(), 0.1) if core.any() else 1
            share = completeness[span][row]
            chances[row] = ~block[row] * prevalence * (1 - share) / (1 - share * prevalence)
        parts.append(csr_array(chances * (chances >= least)))
    return vstack(parts, format="csr"), completeness


def features(state: Arrays, genomes: Inventory) -> csr_array:
    names = names_of(state)
    filled = genomes.membership.astype(np.float32) + renamed(gaps(state, genomes)[0], names, genomes.names)
    known = dict(zip(names, state["scales"].tolist(), strict=True))
    scales = np.array([known.get(name, state["unseen"].item()) for name in genomes.names])
    filled.data = on_grid(filled.data * scales[filled.indices])
    return filled
