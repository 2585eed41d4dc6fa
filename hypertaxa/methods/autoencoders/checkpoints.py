"""When a fit saves its progress."""

from time import monotonic

import numpy as np

from hypertaxa.methods.autoencoders.model import Weights
from hypertaxa.methods.method import Training

Curve = list[list[float]]  # Rows of step, loss and F1.

# Saved for each second of training, at most. With a large vocabulary, saving would otherwise outlast the steps.
_BYTES_PER_SECOND = 10_000_000


class Checkpoints:
    """A small model is saved at each chance, and one of 300 MB at most every 30 seconds."""

    def __init__(self, training: Training) -> None:
        self._training = training
        self._last_saved = monotonic()

    def save_if_due(self, tensors: Weights, curve: Curve) -> None:
        seconds_between = sum(tensor.nbytes for tensor in tensors.values()) // _BYTES_PER_SECOND
        if monotonic() - self._last_saved < seconds_between:
            return
        arrays = {name: tensor.to("cpu", copy=True).numpy() for name, tensor in tensors.items()}
        self._training.save_checkpoint(arrays | {"curve": np.array(curve)})
        self._last_saved = monotonic()
