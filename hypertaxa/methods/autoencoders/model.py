"""The three models, their loss and its gradients.

Weights are a dictionary. `compounds` and `hyperedges` are tables with a row each. For one-hot input, `compounds`
is the first convolution's linear layer, whose product with a one-hot row is one of its rows. `hidden_bias` is that
convolution's bias, and `weight` (inputs × outputs) and `bias` belong to the last one.
"""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from hypertaxa.cohort import Arrays
from hypertaxa.methods.autoencoders.batches import Batch, Patch

Weights = dict[str, Tensor]

# oneDNN compiles a kernel for each new shape of product, which takes as long as the product. Padding keeps them few.
_SHAPE_STEP = 64
_LEAST_LOGIT = -40  # Spares exp its slow path, for results too small to count.


def initial_weights(convolutions: int, compounds: int, hyperedges: int, width: int, seed: int) -> Arrays:
    """Vectors start as N(0, 1), and convolutions as torch-geometric starts them: Glorot weights and no bias."""
    rng = np.random.default_rng(seed)

    def glorot(inputs: int, outputs: int) -> np.ndarray:
        return (2 * rng.random((inputs, outputs), np.float32) - 1) * math.sqrt(6 / (inputs + outputs))

    weights = {"hyperedges": rng.standard_normal((hyperedges, width), np.float32)}
    if convolutions == 2:
        weights |= {"compounds": glorot(compounds, 2 * width), "hidden_bias": np.zeros(2 * width, np.float32)}
    else:
        weights["compounds"] = rng.standard_normal((compounds, width), np.float32)
    if convolutions:
        weights |= {"weight": glorot(weights["compounds"].shape[1], width), "bias": np.zeros(width, np.float32)}
    return weights


class _Propagation(torch.autograd.Function):
    """D⁻¹ H B⁻¹ Hᵀ x, the message passing of `HypergraphConv`, in which a hub's row stays as it is.

    All but D⁻¹ is symmetric, so it serves both ways.
    """

    @staticmethod
    def forward(context: Any, vectors: Tensor, batch: Batch) -> Tensor:
        context.batch = batch
        means = batch.spread(vectors.detach()).mul_(batch.inverse_degrees)
        return means.index_add_(0, batch.hubs, vectors[batch.hubs])

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        batch = context.batch
        through_means = batch.spread(gradients[0] * batch.inverse_degrees)
        return through_means.index_add_(0, batch.hubs, gradients[0][batch.hubs]), None


def encode(weights: Weights, batch: Batch) -> Tensor:
    """N, from weights whose tables hold the batch's rows. A convolution needs a batch of one organism."""
    vectors = weights["compounds"]
    if "hidden_bias" in weights:
        vectors = _Propagation.apply(vectors, batch).add_(weights["hidden_bias"]).relu_()
    if "weight" in weights:
        projected = _product(_padded(vectors), weights["weight"])[: len(vectors)]
        vectors = _Propagation.apply(projected, batch).add_(weights["bias"])
    return vectors


def gradients(weights: Weights, batch: Batch, patches: Iterable[Patch]) -> Weights:
    """The gradient of the patches' loss. The decoder's is written out, which spares computing the loss itself."""
    leaves = {name: tensor.detach().requires_grad_() for name, tensor in weights.items() if name != "hyperedges"}
    with torch.enable_grad():
        encoded = encode(leaves, batch)
    to_compounds = torch.zeros_like(encoded)
    to_hyperedges = torch.zeros_like(weights["hyperedges"])
    for patch in patches:
        decoded = _decode(encoded.detach(), weights["hyperedges"], patch)
        errors = decoded.padded_logits.sigmoid_()
        errors[patch.ones] -= 1
        errors[: decoded.height, : decoded.width].mul_(patch.weights)
        # The padding's errors meet rows of zeros, and so add nothing.
        _add_rows(to_compounds, patch.compounds, _product(errors, decoded.padded_hyperedges)[: decoded.height])
        _add_rows(to_hyperedges, patch.hyperedges, _product(errors.T, decoded.padded_compounds)[: decoded.width])
    with torch.enable_grad():
        # Given `to_compounds` as its third argument, `grad` would import sympy, which takes longer than all these sums.
        to_leaves = torch.autograd.grad((encoded * to_compounds).sum(), list(leaves.values()))
    return dict(zip(leaves, to_leaves, strict=True)) | {"hyperedges": to_hyperedges}


def loss_and_f1(weights: Weights, batch: Batch, patches: Iterable[Patch]) -> Tensor:
    """The patches' loss, and the F1 of their logits above 0. For one organism, these are the paper's."""
    compounds = encode(weights, batch)
    loss = compounds.new_zeros(())
    true_positives = compounds.new_zeros(())
    predicted_and_true = compounds.new_zeros(())
    for patch in patches:
        decoded = _decode(compounds, weights["hyperedges"], patch)
        logits = decoded.padded_logits[: decoded.height, : decoded.width]
        at_ones = logits[patch.ones]
        one_weights = patch.weights.expand_as(logits)[patch.ones]
        true_positives += ((at_ones > 0) * one_weights).sum()
        predicted_and_true += logits.clone().gt_(0).mul_(patch.weights).sum() + one_weights.sum()
        logits[patch.ones] = -at_ones
        loss += torch.nn.functional.softplus(logits.clamp_(min=_LEAST_LOGIT)).mul_(patch.weights).sum()
    return torch.stack([loss, 2 * true_positives / predicted_and_true])


class _Decoded(NamedTuple):
    """A patch's vectors and logits. Only the first `height` compounds and `width` hyperedges are real."""

    padded_compounds: Tensor
    padded_hyperedges: Tensor
    padded_logits: Tensor
    height: int
    width: int


def _decode(compounds: Tensor, hyperedges: Tensor, patch: Patch) -> _Decoded:
    if patch.compounds is not None and patch.hyperedges is not None:
        compounds = compounds.index_select(0, patch.compounds)
        hyperedges = hyperedges.index_select(0, patch.hyperedges)
    rows = _padded(compounds)
    columns = _padded(hyperedges)
    # MKL multiplies a third faster when neither side is a transposed view.
    return _Decoded(rows, columns, _product(rows, columns.T.contiguous()), len(compounds), len(hyperedges))


def _product(left: Tensor, right: Tensor) -> Tensor:
    """Training may multiply in bfloat16. All that follows is in float32."""
    return (left @ right).float()


def _padded(vectors: Tensor) -> Tensor:
    return torch.cat([vectors, vectors.new_zeros(-len(vectors) % _SHAPE_STEP, vectors.shape[1])])


def _add_rows(total: Tensor, rows: Tensor | None, values: Tensor) -> None:
    if rows is None:
        total.add_(values)
    else:
        total.index_add_(0, rows, values)
