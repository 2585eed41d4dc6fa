"""A genome's completeness, estimated as the share that it holds of its relatives' core."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hypertaxa.methods.genes.landmarks import Landmarks, Relatives, divide

LEAST_COMPLETENESS = 0.1
_CORE_RELATIVES = 32
_CLOSENESS_POWER = 8
# A KO counts towards the core by its prevalence among the relatives, and in the whole cohort, to these powers.
_LOCAL_POWER = 8
_GLOBAL_POWER = 4
# A complete genome lacks some of the core too: about its novelty times this, and more among few landmarks.
_NATURAL_LOSS = 0.2
_NATURAL_LOSS_OF_FEW = 2.0

# Genes of translation and protein export that even the smallest cells keep.
_UNIVERSAL = frozenset(
    # Aminoacyl-tRNA synthetases
    ["K01866", "K01867", "K01868", "K01869", "K01870", "K01872", "K01873", "K01874", "K01875", "K01881", "K01883"]
    + ["K01885", "K01887", "K01889", "K01890", "K01892"]
    # ksgA, secY, ffh, ftsY and ychF
    + ["K02528", "K03076", "K03106", "K03110", "K06942"]
    # Ribosomal proteins L1, L2, L11, L13, S2, S4, S7, S9, S12 and S15, which lie in several operons
    + ["K02863", "K02886", "K02867", "K02871", "K02967", "K02986", "K02992", "K02996", "K02950", "K02956"]
)
_LEAST_UNIVERSAL = 15
_UNIVERSAL_MARGIN = 2  # They are few, so the loss may well be this many times theirs.


def universal_columns(names: Sequence[str], landmarks: Landmarks) -> NDArray[np.intp]:
    """The universal genes that most landmarks have, or none if the annotation covers too few of them."""
    columns = np.flatnonzero([name in _UNIVERSAL for name in names] & (2 * landmarks.holders > len(landmarks)))
    return columns if len(columns) >= _LEAST_UNIVERSAL else columns[:0]


def estimate(
    landmarks: Landmarks, universal: NDArray[np.intp], queries: csr_array, sizes: NDArray[np.int32], near: Relatives
) -> NDArray[np.float64]:
    """From 0.1 to 1. A genome counts as complete unless it lacks more of the core than its novelty explains."""
    present = queries.toarray()
    weights = near.closeness[:, :_CORE_RELATIVES] ** _CLOSENESS_POWER
    local = landmarks.blend(near.rows[:, :_CORE_RELATIVES], divide(weights, weights.sum(axis=1, keepdims=True)))
    others = np.maximum(len(landmarks) - near.is_landmark, 1).astype(np.float32)
    overall = (landmarks.holders - (present & near.is_landmark[:, None])) / others[:, None]
    core = local**_LOCAL_POWER * overall**_GLOBAL_POWER
    loss = divide((core * ~present).sum(axis=1), core.sum(axis=1)).astype(np.float64)
    if len(universal):  # A reduced genome lacks much of the core, and none of these.
        loss = np.minimum(loss, _UNIVERSAL_MARGIN * (1 - present[:, universal].mean(axis=1)))

    novelty = 1 - (local * present).sum(axis=1) / np.maximum(sizes, 1)
    natural = novelty * (_NATURAL_LOSS + _NATURAL_LOSS_OF_FEW / others)
    belief = divide(loss**4, loss**4 + natural**4)
    return np.maximum(1 - belief * loss, LEAST_COMPLETENESS).round(3)
