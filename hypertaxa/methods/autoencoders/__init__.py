"""The three hypergraph auto-encoders. Each learns vectors N and M whose logits N·Mᵀ give back the incidence matrix."""

from hypertaxa.cohort import Arrays, Cohort
from hypertaxa.methods.autoencoders.embedding import features
from hypertaxa.methods.autoencoders.parameters import (
    AutoencoderParameters,
    CompleteParameters,
    HyperedgesParameters,
    OneHotParameters,
)
from hypertaxa.methods.euclidean import euclidean
from hypertaxa.methods.method import Method, Representation, Training


def fit(cohort: Cohort, parameters: AutoencoderParameters, training: Training) -> Arrays:
    from hypertaxa.methods.autoencoders.training import fit  # Only training needs torch.

    return fit(cohort, parameters, training)


def _method(name: str, summary: str, parameters: type[AutoencoderParameters]) -> Method:
    representation = Representation(
        name, features, fit, parameters=parameters, uses_gpu=True, version=4, libraries=("torch",)
    )
    return Method(name, "neural", summary, representation, euclidean)


METHODS = (
    _method("hgae-hyperedges", "Auto-encoder: the mean of learned hyperedge vectors", HyperedgesParameters),
    _method("hgae-complete", "Auto-encoder with one convolution of learned compound vectors", CompleteParameters),
    _method("hgae-onehot", "Auto-encoder with two convolutions of one-hot compounds", OneHotParameters),
)
