"""The one trainer of the three auto-encoders."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from hypertaxa.cohort import Arrays, Cohort
from hypertaxa.errors import InputError
from hypertaxa.methods.autoencoders.batches import COHORT_CELLS, ORGANISM_CELLS, Batch
from hypertaxa.methods.autoencoders.model import gradients, initial_weights, loss_and_f1
from hypertaxa.methods.autoencoders.optimiser import Optimiser, Rates
from hypertaxa.methods.autoencoders.parameters import AutoencoderParameters
from hypertaxa.methods.method import Training

# By the number of convolutions.
RATES = (
    Rates(compounds=0.3, hyperedges=0.08, shared=0.15, layers=0, momentum=0.5),
    Rates(compounds=0.04, hyperedges=0.08, shared=0.02, layers=0.003, momentum=0.9),
    Rates(compounds=0.15, hyperedges=0.06, shared=0.05, layers=0.0007, momentum=0.7),
)
_WARM_UP = 0.03
_CHECKPOINTS = 10
_WATCHED_ORGANISMS = 16
_SAMPLED_ORGANISMS = 256  # In a step on a cohort whose matrix is too large to take whole.
_STEPS, _ORDER, _WATCH = 1, 2, 3  # Separate streams of random numbers.


def fit(cohort: Cohort, parameters: AutoencoderParameters, training: Training) -> Arrays:
    """Train, from the checkpoint if there is one. The state is the weights, their vocabulary and the curve."""
    device, cohort = _device(training.device), _without_gaps(cohort)
    steps = parameters.steps_for(len(cohort))
    with _one_thread_without_denormals():
        optimiser, curve = _start(cohort, parameters, training, device)
        trainer = Trainer(cohort, parameters, training.seed, device)
        for stop in np.unique(np.linspace(0, steps, _CHECKPOINTS + 1).astype(int))[len(curve) :].tolist():
            for step in range(int(curve[-1][0]) if curve else 0, stop):
                trainer.step(optimiser, step)
            loss, f1 = trainer.assess(optimiser)
            if not math.isfinite(loss):
                raise InputError(f"The auto-encoder's training diverged by step {stop}. Lower its pace.")
            curve.append([stop, loss, f1])
            if 0 < stop < steps:
                tensors = {name: tensor.to("cpu", copy=True).numpy() for name, tensor in optimiser.tensors.items()}
                training.save_checkpoint(tensors | {"curve": np.array(curve)})
            training.report(stop, steps, loss, f1)
        weights = {name: tensor.cpu().numpy() for name, tensor in optimiser.weights().items()}
    return weights | cohort.take(slice(0, 0)).hypergraph_arrays() | {"curve": np.array(curve)}


class Trainer:
    """The schedule. A step depends only on the seed, its number and the optimiser, so any step can be the first."""

    def __init__(self, cohort: Cohort, parameters: AutoencoderParameters, seed: int, device: torch.device) -> None:
        self._cohort, self._parameters, self._seed, self._device = cohort, parameters, seed, device
        self._steps = parameters.steps_for(len(cohort))
        if parameters.convolutions:
            size, self._cells = 1, ORGANISM_CELLS
        else:
            fits = math.prod(cohort.incidence.shape) <= COHORT_CELLS
            size, self._cells = len(cohort) if fits else min(len(cohort), _SAMPLED_ORGANISMS), COHORT_CELLS
        self._everyone = Batch(cohort, np.arange(size), device) if size == len(cohort) else None
        self._draws = _draws(len(cohort), size, 0 if self._everyone else self._steps, self._rng(_ORDER))
        watched = self._rng(_WATCH).permutation(len(cohort))[:_WATCHED_ORGANISMS]
        self._watched = [Batch(cohort, [organism], device) for organism in watched]

        # A hyperedge that all organisms have tells none apart, but its random start sets small genomes far from the
        # rest. So vectors decay in proportion to their frequency, towards the mean of those that vary.
        frequency = np.bincount(cohort.membership.indices) / len(cohort)
        per_visit = frequency if self._everyone else frequency / (1 - (1 - frequency) ** size)
        self._decay, self._centring = (
            torch.as_tensor(values, dtype=torch.float32, device=device)
            for values in (per_visit * parameters.shrinkage * 2 / self._steps, per_visit * (1.000001 - frequency))
        )

    def step(self, optimiser: Optimiser, step: int) -> None:
        """Rates and decay fall in a straight line to 0."""
        steps = self._steps
        batch, left = self._everyone or Batch(self._cohort, self._draws[step], self._device), 1 - step / steps
        found = gradients(optimiser.weights(batch), batch, batch.patches(self._rng(_STEPS, step), self._cells))
        optimiser.step(step + 1, self._parameters.pace * min(left, (step + 1) / (_WARM_UP * steps)), batch, found)
        optimiser.shrink(batch.hyperedges, left * self._decay[batch.hyperedges], self._centring[batch.hyperedges])

    def assess(self, optimiser: Optimiser) -> list[float]:
        """The mean loss and F1 of a few organisms, the same each time."""
        rng = self._rng(_WATCH, 1)
        scores = [loss_and_f1(optimiser.weights(one), one, one.patches(rng, ORGANISM_CELLS)) for one in self._watched]
        return torch.stack(scores).mean(0).tolist()

    def _rng(self, *stream: int) -> np.random.Generator:
        return np.random.default_rng([self._seed, *stream])


def _start(
    cohort: Cohort, parameters: AutoencoderParameters, training: Training, device: torch.device
) -> tuple[Optimiser, list[list[float]]]:
    checkpoint, rates = training.load_checkpoint(), RATES[parameters.convolutions]
    shape = len(cohort.compounds), len(cohort.hyperedges), parameters.dimensions
    arrays = checkpoint or initial_weights(parameters.convolutions, *shape, training.seed)
    tensors = {name: torch.tensor(array, device=device) for name, array in arrays.items() if name != "curve"}
    if checkpoint:
        return Optimiser(tensors, rates), checkpoint["curve"].tolist()
    return Optimiser.starting_at(tensors, rates), []


def _device(name: str) -> torch.device:
    if name not in ("auto", "cpu", "cuda"):
        raise InputError(f"There is no device {name!r}. Choose auto, cpu or cuda.")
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
    passes = [rng.permutation(organisms) for _ in range(size * steps // organisms + 1)]
    return np.concatenate(passes)[: size * steps].reshape(steps, size)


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
