"""The one trainer of the three auto-encoders."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from hypertaxa.cohort import Arrays, Cohort
from hypertaxa.errors import InputError
from hypertaxa.methods.autoencoders.batches import COHORT_CELLS, ORGANISM_CELLS, Batch
from hypertaxa.methods.autoencoders.model import Weights, gradients, initial_weights, loss_and_f1
from hypertaxa.methods.autoencoders.optimiser import Optimiser, Rates
from hypertaxa.methods.autoencoders.parameters import AutoencoderParameters
from hypertaxa.methods.method import Training

# By the number of convolutions.
RATES = (
    Rates(compounds=0.4, hyperedges=0.16, shared=0.2, layers=0, momentum=0.5),
    Rates(compounds=0.2, hyperedges=0.1, shared=0.04, layers=0.003, momentum=0.9),
    Rates(compounds=0.2, hyperedges=0.1, shared=0.05, layers=0.001, momentum=0.9),
)
_WARM_UP = 0.03
_CHECKPOINTS = 10
_WATCHED_ORGANISMS = 16
_SAMPLED_ORGANISMS = 512  # In a step on a cohort whose matrix is too large to take whole.
_STEPS, _ORDER, _WATCH = 1, 2, 3  # Separate streams of random numbers.


def fit(cohort: Cohort, parameters: AutoencoderParameters, training: Training) -> Arrays:
    """Train, from the checkpoint if there is one. A step depends only on the seed, its number and the weights."""
    device, cohort = _device(training.device), _without_gaps(cohort)
    seed, steps, rates = training.seed, parameters.steps, RATES[parameters.convolutions]
    with _one_thread_without_denormals():
        if checkpoint := training.load_checkpoint():
            curve = checkpoint["curve"].tolist()
            tensors = {name: array for name, array in checkpoint.items() if name != "curve"}
            optimiser = Optimiser(_to_tensors(tensors, device), rates)
        else:
            curve, shape = [], cohort.incidence.T.shape
            start = initial_weights(parameters.convolutions, *shape, parameters.dimensions, seed)
            optimiser = Optimiser.starting_at(_to_tensors(start, device), rates)
            del start

        whole = not parameters.convolutions and np.prod(cohort.incidence.shape) <= COHORT_CELLS
        everyone = Batch(cohort, np.arange(len(cohort)), device) if whole else None
        size, cells = (1, ORGANISM_CELLS) if parameters.convolutions else (_SAMPLED_ORGANISMS, COHORT_CELLS)
        draws = _draws(len(cohort), min(size, len(cohort)), steps, np.random.default_rng([seed, _ORDER]))
        watched = np.random.default_rng([seed, _WATCH]).permutation(len(cohort))[:_WATCHED_ORGANISMS]
        watched_batches = [Batch(cohort, [organism], device) for organism in watched]
        pull = _pull(cohort, len(cohort) if whole else draws.shape[1]) * parameters.shrinkage * 2 / steps
        pulls = torch.as_tensor(pull, dtype=torch.float32, device=device)

        done = int(curve[-1][0]) if curve else 0
        for stop in np.unique(np.linspace(0, steps, _CHECKPOINTS + 1).astype(int))[len(curve) :].tolist():
            for step in range(done, stop):
                batch, left = everyone or Batch(cohort, draws[step], device), 1 - step / steps
                patches = batch.patches(np.random.default_rng([seed, _STEPS, step]), cells)
                pace = parameters.pace * min(left, (step + 1) / (_WARM_UP * steps))
                optimiser.step(step + 1, pace, batch, gradients(optimiser.weights(batch), batch, patches))
                optimiser.shrink(batch.hyperedges, -torch.expm1(-left * pulls[batch.hyperedges]))
            done = stop
            loss, f1 = _assess(optimiser, watched_batches, np.random.default_rng([seed, _WATCH]))
            curve.append([done, loss, f1])
            if 0 < done < steps:
                training.save_checkpoint(_to_arrays(optimiser.tensors) | {"curve": np.array(curve)})
            training.report(done, steps, loss, f1)
        weights = {name: tensor.cpu().numpy() for name, tensor in optimiser.weights().items()}
    return weights | cohort.take(slice(0, 0)).to_arrays() | {"curve": np.array(curve)}


def _device(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError("The device is cuda, but PyTorch finds no GPU here. Choose the device cpu or auto.")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def _without_gaps(cohort: Cohort) -> Cohort:
    """Leave out organisms with no hyperedge, and hyperedges of no organism, which would keep their random start."""
    if not cohort.membership.nnz:
        raise InputError("No organism has a hyperedge, so there is nothing to train on.")
    if not cohort.hyperedge_counts.all():
        cohort = cohort.take(np.flatnonzero(cohort.hyperedge_counts))
    if np.bincount(cohort.membership.indices, minlength=len(cohort.hyperedges)).all():
        return cohort
    return Cohort.from_pairs(cohort.organisms, cohort.hyperedges, *cohort.membership.nonzero())


def _draws(organisms: int, size: int, steps: int, rng: np.random.Generator) -> np.ndarray:
    """Each step's organisms: one shuffled pass over the cohort after another."""
    passes = [rng.permutation(organisms) for _ in range(-(-size * steps // organisms))]
    return np.concatenate(passes)[: size * steps].reshape(steps, size)


def _pull(cohort: Cohort, batch_size: int) -> np.ndarray:
    """The square of each hyperedge's frequency, over its chance of being in a batch and so of being pulled."""
    frequency = np.bincount(cohort.membership.indices) / len(cohort)
    return frequency**2 / (1 - (1 - frequency) ** batch_size)


def _assess(optimiser: Optimiser, batches: list[Batch], rng: np.random.Generator) -> list[float]:
    scores = [loss_and_f1(optimiser.weights(batch), batch, batch.patches(rng, ORGANISM_CELLS)) for batch in batches]
    return torch.stack(scores).mean(0).tolist()


def _to_tensors(arrays: Arrays, device: torch.device) -> Weights:
    return {name: torch.tensor(array, device=device) for name, array in arrays.items()}


def _to_arrays(tensors: Weights) -> Arrays:
    return {name: tensor.to("cpu", copy=True).numpy() for name, tensor in tensors.items()}


@contextmanager
def _one_thread_without_denormals() -> Iterator[None]:
    """Threads would change the order of sums, and so the result. Denormals make a trained model many times slower."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(threads)
