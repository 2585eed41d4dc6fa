"""The one trainer of the three auto-encoders."""

import math

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray

from hypertaxa.cohort import Arrays, Cohort
from hypertaxa.errors import InputError
from hypertaxa.methods.autoencoders.batches import COHORT_CELLS, ORGANISM_CELLS, Batch
from hypertaxa.methods.autoencoders.checkpoints import Checkpoints, Curve
from hypertaxa.methods.autoencoders.devices import chosen_device, fast_and_repeatable
from hypertaxa.methods.autoencoders.hubs import find_hubs
from hypertaxa.methods.autoencoders.model import gradients, initial_weights, loss_and_f1
from hypertaxa.methods.autoencoders.optimiser import Optimiser, Rates
from hypertaxa.methods.autoencoders.parameters import AutoencoderParameters, ConvolutionalParameters
from hypertaxa.methods.autoencoders.schedule import Round, allowed_rounds, is_finished
from hypertaxa.methods.method import Training

# By the number of convolutions.
RATES = (
    Rates(compounds=0.3, hyperedges=0.08, shared=0.15, layers=0, momentum=0.5),
    Rates(compounds=0.04, hyperedges=0.08, shared=0.02, layers=0.003, momentum=0.9),
    Rates(compounds=0.15, hyperedges=0.06, shared=0.05, layers=0.0007, momentum=0.7),
)
_WATCHED_ORGANISMS = 4  # They only show a round's progress.
_JUDGED_ORGANISMS = 64  # They decide whether training ends. A few would miss those that are learned last.
_SAMPLED_ORGANISMS = 64  # In a step on a cohort whose matrix is too large to take whole.
_LEAST_CENTRING = 1e-6  # Keeps the mean vector defined when every organism has every hyperedge.
# Separate streams of random numbers.
_PATCH_STREAM = 1
_ORDER_STREAM = 2
_ASSESSMENT_STREAM = 3


def fit(cohort: Cohort, parameters: AutoencoderParameters, training: Training) -> Arrays:
    """Train, from the checkpoint if there is one. The state: the weights, their vocabulary, its hubs and the curve."""
    device = torch.device(chosen_device(training.device))
    cohort = without_gaps(cohort)
    with fast_and_repeatable():
        optimiser, curve = _start(cohort, parameters, training, device)
        trainer = Trainer(cohort, parameters, training.seed, device)
        checkpoints = Checkpoints(training)
        for current in allowed_rounds(parameters, len(cohort), trainer.batch_size):
            _train_round(trainer, optimiser, current, curve, training, checkpoints)
            f1_by_step = {step: f1 for step, _, f1 in curve}
            if is_finished(current, f1_by_step[current.start], f1_by_step[current.stop]):
                break
        weights = {name: tensor.cpu().numpy() for name, tensor in optimiser.weights().items()}
    vocabulary = cohort.take(slice(0, 0)).hypergraph_arrays()
    return weights | vocabulary | {"is_hub": trainer.is_hub, "curve": np.array(curve)}


class Trainer:
    """A step depends only on the seed, its number and the optimiser, so a resumed fit equals an unbroken one."""

    def __init__(self, cohort: Cohort, parameters: AutoencoderParameters, seed: int, device: torch.device) -> None:
        self._cohort = cohort
        self._parameters = parameters
        self._seed = seed
        self._device = device
        self._most_cells = ORGANISM_CELLS if parameters.convolutions else COHORT_CELLS
        self.batch_size = _batch_size(cohort, parameters)
        hub_degree = parameters.hub_degree if isinstance(parameters, ConvolutionalParameters) else 0
        self.is_hub = find_hubs(cohort, hub_degree)
        self._whole_cohort = self._batch(np.arange(len(cohort))) if self.batch_size == len(cohort) else None
        self._watched = self._sample(_WATCHED_ORGANISMS)

        # A hyperedge that all organisms have tells none apart, but its random start sets small genomes far from the
        # rest. So vectors decay in proportion to their frequency, towards the mean of those that vary.
        frequency = np.bincount(cohort.membership.indices) / len(cohort)
        chance_in_batch = 1 if self._whole_cohort else 1 - (1 - frequency) ** self.batch_size
        per_visit = frequency / chance_in_batch
        self._decay = self._tensor(per_visit * parameters.shrinkage)
        self._centring = self._tensor(per_visit * (1 + _LEAST_CENTRING - frequency))

    def train(self, optimiser: Optimiser, current: Round, steps: range) -> None:
        """Take some steps of a round."""
        draws = self._draws(current)
        for step in steps:
            batch = self._whole_cohort or self._batch(draws[step - current.start])
            patches = batch.patches(self._rng(_PATCH_STREAM, step), self._most_cells)
            found = gradients(optimiser.weights(batch), batch, patches)
            optimiser.step(step + 1, self._parameters.pace * current.pace(step), batch, found)
            if current.number == 0:  # By its end the random starts are gone.
                share_of_decay = 2 * current.share_remaining(step) / current.length
                rows = batch.hyperedges
                optimiser.shrink(rows, share_of_decay * self._decay[rows], self._centring[rows])

    def assess(self, optimiser: Optimiser, *, ends_round: bool) -> list[float]:
        """The mean loss and F1 of a fixed sample of organisms, which is larger at the end of a round."""
        sample = self._sample(_JUDGED_ORGANISMS) if ends_round else self._watched
        rng = self._rng(_ASSESSMENT_STREAM)
        scores = [loss_and_f1(optimiser.weights(one), one, one.patches(rng, ORGANISM_CELLS)) for one in sample]
        return torch.stack(scores).mean(0).tolist()

    def _sample(self, count: int) -> list[Batch]:
        return [self._batch([row]) for row in _of_all_sizes(self._cohort, count)]

    def _batch(self, organisms: ArrayLike) -> Batch:
        return Batch(self._cohort, organisms, self.is_hub, self._device)

    def _draws(self, current: Round) -> NDArray[np.intp]:
        """Each step's organisms: one shuffled pass over the cohort after another."""
        rng = self._rng(_ORDER_STREAM, current.number)
        wanted = self.batch_size * current.length
        passes = [rng.permutation(len(self._cohort)) for _ in range(math.ceil(wanted / len(self._cohort)))]
        return np.concatenate(passes)[:wanted].reshape(current.length, self.batch_size)

    def _tensor(self, values: NDArray[np.float64]) -> torch.Tensor:
        return torch.as_tensor(values, dtype=torch.float32, device=self._device)

    def _rng(self, *stream: int) -> np.random.Generator:
        return np.random.default_rng([self._seed, *stream])


def _train_round(
    trainer: Trainer, optimiser: Optimiser, current: Round, curve: Curve, training: Training, checkpoints: Checkpoints
) -> None:
    """Take those of a round's steps that the curve does not have yet, and extend it."""
    for pause in current.pauses():
        done = int(curve[-1][0]) if curve else 0
        if curve and pause <= done:
            continue
        trainer.train(optimiser, current, range(done, pause))
        loss, f1 = trainer.assess(optimiser, ends_round=pause == current.stop)
        if not math.isfinite(loss):
            raise InputError(f"The auto-encoder's training diverged by step {pause}. Lower its pace.")
        curve.append([pause, loss, f1])
        if current.start < pause < current.stop:
            checkpoints.save_if_due(optimiser.tensors, curve)
        training.report(pause, current.stop, loss, f1)


def _start(
    cohort: Cohort, parameters: AutoencoderParameters, training: Training, device: torch.device
) -> tuple[Optimiser, Curve]:
    checkpoint = training.load_checkpoint()
    rates = RATES[parameters.convolutions]
    arrays = checkpoint or initial_weights(
        parameters.convolutions, len(cohort.compounds), len(cohort.hyperedges), parameters.dimensions, training.seed
    )
    tensors = {name: torch.tensor(array, device=device) for name, array in arrays.items() if name != "curve"}
    if checkpoint:
        return Optimiser(tensors, rates), checkpoint["curve"].tolist()
    return Optimiser.starting_at(tensors, rates), []


def _batch_size(cohort: Cohort, parameters: AutoencoderParameters) -> int:
    if parameters.convolutions:
        return 1  # A convolution differs from one organism to the next.
    if math.prod(cohort.incidence.shape) <= COHORT_CELLS:
        return len(cohort)
    return min(len(cohort), _SAMPLED_ORGANISMS)


def _of_all_sizes(cohort: Cohort, count: int) -> NDArray[np.intp]:
    """The middle organism of each of `count` equal parts of the cohort, sorted by size."""
    by_size = np.argsort(cohort.hyperedge_counts, kind="stable")
    return np.array([part[len(part) // 2] for part in np.array_split(by_size, min(count, len(cohort)))])


def without_gaps(cohort: Cohort) -> Cohort:
    """Leave out organisms with no hyperedge, and hyperedges of no organism, which would keep their random start."""
    if not cohort.membership.nnz:
        raise InputError("No organism has a hyperedge, so there is nothing to train on.")
    if not cohort.hyperedge_counts.all():
        cohort = cohort.take(np.flatnonzero(cohort.hyperedge_counts))
    if np.bincount(cohort.membership.indices, minlength=len(cohort.hyperedges)).all():
        return cohort
    return Cohort.from_pairs(cohort.organisms, cohort.hyperedges, *cohort.membership.nonzero())
