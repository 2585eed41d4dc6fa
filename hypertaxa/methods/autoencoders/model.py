"""The three models, their loss and its gradients.

Weights are a dictionary. `compounds` and `hyperedges` are tables with a row each. For one-hot input, `compounds`
is the first convolution's linear layer, whose product with a one-hot row is one of its rows. `hidden_bias` is that
convolution's bias, and `weight` (inputs × outputs) and `bias` belong to the last one.
"""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from hypertaxa.cohort import Arrays
from hypertaxa.methods.autoencoders.batches import Batch, Patch

Weights = dict[str, Tensor]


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
    """D⁻¹ H B⁻¹ Hᵀ x, the message passing of `HypergraphConv`. All but D⁻¹ is symmetric, so it serves both ways."""

    @staticmethod
    def forward(context: Any, vectors: Tensor, batch: Batch) -> Tensor:
        context.batch = batch
        return batch.spread(vectors.detach()).mul_(batch.inverse_degrees)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return context.batch.spread(gradients[0] * context.batch.inverse_degrees), None


def encode(weights: Weights, batch: Batch) -> Tensor:
    """N, from weights whose tables hold the batch's rows. A convolution needs a batch of one organism."""
    vectors = weights["compounds"]
    if "hidden_bias" in weights:
        vectors = _Propagation.apply(vectors, batch).add_(weights["hidden_bias"]).relu_()
    if "weight" in weights:
        vectors = _Propagation.apply(vectors @ weights["weight"], batch).add_(weights["bias"])
    return vectors


def gradients(weights: Weights, batch: Batch, patches: Iterable[Patch]) -> Weights:
    """The gradient of the patches' loss. The decoder's is written out, which spares computing the loss itself."""
    leaves = {name: tensor.detach().requires_grad_() for name, tensor in weights.items() if name != "hyperedges"}
    with torch.enable_grad():
        encoded = encode(leaves, batch)
    compounds, hyperedges = encoded.detach(), weights["hyperedges"]
    to_compounds, to_hyperedges = torch.zeros_like(compounds), torch.zeros_like(hyperedges)
    for patch in patches:
        rows, columns, logits = _decode(compounds, hyperedges, patch)
        errors = logits.sigmoid_()
        errors[patch.ones] -= 1
        errors.mul_(patch.weights)
        if patch.compounds is None or patch.hyperedges is None:
            to_compounds.addmm_(errors, columns)
            to_hyperedges.addmm_(errors.T, rows)
        else:
            to_compounds.index_add_(0, patch.compounds, errors @ columns)
            to_hyperedges.index_add_(0, patch.hyperedges, errors.T @ rows)
    to_leaves = torch.autograd.grad(encoded, list(leaves.values()), to_compounds)
    return dict(zip(leaves, to_leaves, strict=True)) | {"hyperedges": to_hyperedges}


def loss_and_f1(weights: Weights, batch: Batch, patches: Iterable[Patch]) -> Tensor:
    """The patches' loss, and the F1 of their logits above 0. For one organism, these are the paper's."""
    compounds = encode(weights, batch)
    loss = found = predicted_and_true = compounds.new_zeros(())
    for patch in patches:
        logits = _decode(compounds, weights["hyperedges"], patch)[2]
        at_ones, one_weights = logits[patch.ones], patch.weights.expand_as(logits)[patch.ones]
        found = found + ((at_ones > 0) * one_weights).sum()
        predicted_and_true = predicted_and_true + logits.clone().gt_(0).mul_(patch.weights).sum() + one_weights.sum()
        logits[patch.ones] = -at_ones
        # log(1 + eˣ), with a floor under x that spares exp its slow path for results too small to count.
        loss = loss + torch.nn.functional.softplus(logits.clamp_(min=-40)).mul_(patch.weights).sum()
    return torch.stack([loss, 2 * found / predicted_and_true])


def _decode(compounds: Tensor, hyperedges: Tensor, patch: Patch) -> tuple[Tensor, Tensor, Tensor]:
    if patch.compounds is not None and patch.hyperedges is not None:
        compounds, hyperedges = compounds.index_select(0, patch.compounds), hyperedges.index_select(0, patch.hyperedges)
    # MKL multiplies a third faster when neither side is a transposed view.
    return compounds, hyperedges, compounds @ hyperedges.T.contiguous()
