"""The three auto-encoders as the paper defines them, written plainly with torch-geometric: an oracle and a baseline."""

import numpy as np
import torch
from torch import Tensor, nn
from torch_geometric.nn import HypergraphConv

from hypertaxa.cohort import Arrays, Cohort

EPOCHS = 13
RATE = 1e-3

Organism = tuple[Tensor, Tensor, Tensor]  # Its compounds, its hyperedges, and the incidence matrix between them.


def organism(cohort: Cohort, row: int) -> Organism:
    hyperedges = cohort.membership[[row]].indices
    incidence = cohort.incidence[hyperedges]
    compounds = np.unique(incidence.indices)
    matrix = torch.tensor(incidence[:, compounds].T.toarray(), dtype=torch.float32)
    return torch.tensor(compounds).long(), torch.tensor(hyperedges).long(), matrix


class PlainAutoencoder(nn.Module):
    def __init__(self, weights: Arrays) -> None:
        """Start from hypertaxa's weights, which also say which of the three models this is."""
        super().__init__()
        given = {name: torch.tensor(array) for name, array in weights.items() if array.dtype == np.float32}
        self.hyperedges = nn.Parameter(given["hyperedges"])
        self.first = _convolution(given["compounds"], given["hidden_bias"]) if "hidden_bias" in given else None
        self.compounds = None if self.first else nn.Parameter(given["compounds"])
        self.last = _convolution(given["weight"], given["bias"]) if "weight" in given else None
        self.is_hub = torch.tensor(weights["is_hub"]) if "is_hub" in weights and weights["is_hub"].any() else None

    def forward(self, compounds: Tensor, hyperedges: Tensor, incidence: Tensor) -> tuple[Tensor, Tensor]:
        """N and M."""
        index = incidence.nonzero().T if self.last else None
        if self.first:
            one_hot = nn.functional.one_hot(compounds, self.first.in_channels).float()
            vectors = self._convolve(self.first, one_hot, compounds, index).relu()
        else:
            vectors = self.compounds[compounds]
        if self.last:
            vectors = self._convolve(self.last, vectors, compounds, index)
        return vectors, self.hyperedges[hyperedges]

    def _convolve(self, layer: HypergraphConv, inputs: Tensor, compounds: Tensor, index: Tensor) -> Tensor:
        """The paper's layer. A hub, if there is any, gets its linear part alone."""
        if self.is_hub is None:
            return layer(inputs, index)
        return torch.where(self.is_hub[compounds, None], layer.lin(inputs) + layer.bias, layer(inputs, index))

    def loss(self, organism: Organism) -> Tensor:
        n, m = self(*organism)
        return nn.functional.binary_cross_entropy_with_logits(n @ m.T, organism[2])

    @torch.no_grad()
    def f1(self, organism: Organism) -> float:
        n, m = self(*organism)
        predicted = (n @ m.T).gt_(0)
        true = organism[2]
        return float(2 * (predicted * true).sum() / (predicted.sum() + true.sum()))

    @torch.no_grad()
    def embedding(self, organism: Organism) -> Tensor:
        n, m = self(*organism)
        return torch.cat([n.mean(0), m.mean(0)]) if self.last else m.mean(0)

    def gradients(self) -> dict[str, Tensor]:
        """Under hypertaxa's names."""
        found = {"hyperedges": self.hyperedges.grad}
        if self.first:
            found |= {"compounds": self.first.lin.weight.grad.T, "hidden_bias": self.first.bias.grad}
        else:
            found["compounds"] = self.compounds.grad
        return found | ({"weight": self.last.lin.weight.grad.T, "bias": self.last.bias.grad} if self.last else {})


def _convolution(weight: Tensor, bias: Tensor) -> HypergraphConv:
    layer = HypergraphConv(*weight.shape)
    layer.lin.weight.data = weight.T.contiguous()
    layer.bias.data = bias
    return layer
