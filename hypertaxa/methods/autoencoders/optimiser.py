"""An optimiser whose step costs as much as the batch, whatever the size of the vocabulary."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from hypertaxa.methods.autoencoders.batches import Batch
from hypertaxa.methods.autoencoders.model import Weights

TABLES = ("compounds", "hyperedges")
_ROW_MEMORY = 0.5  # Short, as a row's gradient falls by orders of magnitude once its cells are right.
_TINY = 1e-12


@dataclass(frozen=True)
class Rates:
    """The largest step that each kind of weight takes, per coordinate."""

    compounds: float
    hyperedges: float
    shared: float  # The tables' offsets, and the last bias.
    layers: float
    momentum: float  # Of all but the tables.


class Optimiser:
    """RMSProp on the batch's rows of the tables, with one second moment a row, and Adam on the other weights.

    Nearly every cell is a zero, so all vectors must drift the same way until most logits are negative. A table is
    therefore held as its rows plus one offset, which carries the rows of rare hyperedges along with the others.
    All that it remembers is in `tensors`.
    """

    def __init__(self, tensors: Weights, rates: Rates) -> None:
        self.tensors = tensors
        self._rates = rates
        self._layers = [name for name in tensors if name not in TABLES and "." not in name]

    @classmethod
    def starting_at(cls, weights: Weights, rates: Rates) -> "Optimiser":
        tensors = dict(weights)
        for name, weight in weights.items():
            moved_by_adam = weight
            if name in TABLES:
                tensors[f"{name}.row_squares"] = weight.new_zeros(len(weight))
                tensors[f"{name}.row_visits"] = weight.new_zeros(len(weight))
                tensors[f"{name}.offset"] = weight.new_zeros(weight.shape[1])
                moved_by_adam = tensors[f"{name}.offset"]
            tensors[f"{name}.mean"] = torch.zeros_like(moved_by_adam)
            tensors[f"{name}.square"] = torch.zeros_like(moved_by_adam)
        return cls(tensors, rates)

    def weights(self, batch: Batch | None = None) -> Weights:
        """The model's weights: with a batch, only its rows of the tables."""
        weights = {name: self.tensors[name] for name in self._layers}
        for name in TABLES:
            table = self.tensors[name]
            rows = table.clone() if batch is None else table.index_select(0, getattr(batch, name))
            weights[name] = rows.add_(self.tensors[f"{name}.offset"])
        return weights

    def step(self, number: int, pace: float, batch: Batch, gradients: Weights) -> None:
        """Take step `number` (from 1) at the share `pace` of the full rates. This uses up `gradients`."""
        for name in self._layers:
            rate = self._rates.shared if name == "bias" else self._rates.layers
            self.tensors[name].sub_(self._adam(name, gradients[name], number), alpha=pace * rate)
        for name in TABLES:
            if name == "hyperedges" or not self._layers:  # After a convolution, its bias is the compounds' offset.
                direction = self._adam(name, gradients[name].sum(0), number)
                self.tensors[f"{name}.offset"].sub_(direction, alpha=pace * self._rates.shared)
            self._move_rows(name, getattr(batch, name), gradients[name], pace * getattr(self._rates, name))

    def shrink(self, hyperedges: Tensor, decay: Tensor, centring: Tensor) -> None:
        """Let these hyperedges' vectors decay by exp(−decay) towards their mean, weighted by `centring`."""
        rows = self.tensors["hyperedges"].index_select(0, hyperedges)
        centre = (centring[:, None] * rows).sum(0) / centring.sum()  # As a product, each shape would be compiled.
        self.tensors["hyperedges"].index_copy_(0, hyperedges, rows.lerp_(centre, -torch.expm1(-decay)[:, None]))

    def _adam(self, name: str, gradient: Tensor, number: int) -> Tensor:
        momentum = self._rates.momentum
        memory = (1 + momentum) / 2
        mean = self.tensors[f"{name}.mean"].lerp_(gradient, 1 - momentum)
        square = self.tensors[f"{name}.square"].lerp_(gradient.square(), 1 - memory)
        return (mean / square.sqrt().add_(_TINY)).mul_(math.sqrt(1 - memory**number) / (1 - momentum**number))

    def _move_rows(self, name: str, rows: Tensor, gradient: Tensor, rate: float) -> None:
        """RMSProp. Each row keeps a fading sum of its gradient's squares, and a fading count of their terms."""
        all_squares = self.tensors[f"{name}.row_squares"]
        all_counts = self.tensors[f"{name}.row_visits"]
        squares = _ROW_MEMORY * all_squares[rows] + torch.linalg.vector_norm(gradient, dim=1).square_()
        counts = _ROW_MEMORY * all_counts[rows] + gradient.shape[1]
        all_squares[rows] = squares
        all_counts[rows] = counts
        root_mean_square = (squares / counts).sqrt_().add_(_TINY)
        self.tensors[name].index_add_(0, rows, gradient.mul_(-rate / root_mean_square[:, None]))
