"""A genome's completeness, estimated as the share that it holds of its relatives' core."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hypertaxa.methods.genes.landmarks import Block, Landmarks, divide

LEAST_COMPLETENESS = 0.1
_CORE_RELATIVES = 32
_CLOSENESS_POWER = 8
_RARE = 1e-3  # A lower prevalence counts as this: its fourth power would be a slow, subnormal number.
# A complete genome lacks some of the core too: up to its novelty times this, and more among few landmarks.
_NATURAL_LOSS = 0.4
_NATURAL_LOSS_OF_FEW = 6.0
_UNIVERSAL_MARGIN = 2  # The universal genes are few, so the whole genome's loss may be this many times theirs.


def estimate(landmarks: Landmarks, block: Block) -> NDArray[np.float64]:
    """From 0.1 to 1. A genome counts as complete unless it lacks more of the core than its novelty explains."""
    present = block.membership.toarray()
    weights = block.closeness[:, :_CORE_RELATIVES] ** _CLOSENESS_POWER
    local = landmarks.blend(block.relatives[:, :_CORE_RELATIVES], divide(weights, weights.sum(axis=1, keepdims=True)))
    others = np.maximum(len(landmarks) - block.is_landmark, 1).astype(np.float32)
    overall = (landmarks.holders - (present & block.is_landmark[:, None])) / others[:, None]
    core = _fourth_power(np.maximum(local * overall, _RARE))
    loss = ((core * ~present).sum(axis=1) / core.sum(axis=1)).astype(np.float64)
    # A reduced genome lacks much of its relatives' core, and none of the universal genes.
    loss = np.minimum(loss, _UNIVERSAL_MARGIN * (1 - block.universal_share))

    novelty = 1 - (local * present).sum(axis=1) / np.maximum(block.sizes, 1)
    natural_loss = novelty * (_NATURAL_LOSS + _NATURAL_LOSS_OF_FEW / others)
    belief = divide(_fourth_power(loss), _fourth_power(loss) + _fourth_power(natural_loss))
    belief[block.closeness[:, 0] == 0] = 0  # Without a relative, nothing says that anything is missing.
    return np.maximum(1 - belief * loss, LEAST_COMPLETENESS).round(3)


def _fourth_power(values: NDArray[Any]) -> NDArray[Any]:
    return np.square(np.square(values))
