"""Cohorts unlike KEGG's, which no kernel was tuned to: each method's seconds, and an auto-encoder's F1.

    python -m benchmarks.awkward MODEL... [--cohorts A,B] [--methods A,B] [--seeds 0,1] [--no-hubs] [--write FOLDER]

MODEL are genome-scale models that use the same ids. They are the cohort `originals`, and `models` is 200 strains of
them, which each lose up to 30% of their reactions at random. With --write, each cohort is saved for `benchmarks.study`.
"""

import argparse
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from threadpoolctl import threadpool_limits

import hypertaxa
from benchmarks.placement_quality import thinned_copies
from benchmarks.study import as_inputs
from hypertaxa.cohort import Arrays, Cohort
from hypertaxa.methods import applicable_methods
from hypertaxa.methods.autoencoders.batches import Batch
from hypertaxa.methods.autoencoders.model import loss_and_f1
from hypertaxa.methods.autoencoders.optimiser import TABLES
from hypertaxa.methods.autoencoders.training import without_gaps
from hypertaxa.simulate import simulate

_F1_ORGANISMS = 50
_LAYERS = ("weight", "bias", "hidden_bias")


def cohorts(models: Sequence[str]) -> Iterator[tuple[str, Cohort]]:
    rng = np.random.default_rng(0)
    real = hypertaxa.read(models)
    yield "originals", real
    yield "models", thinned_copies(real, rng.integers(len(real), size=200), rng.uniform(0.7, 1, 200), rng)
    yield "uneven", thinned_copies(simulate(2000), np.arange(2000), 10 ** rng.uniform(-3, 0, 2000), rng)
    yield "wide", simulate(2000, hyperedges=300_000)


def f1_of_random_organisms(cohort: Cohort, state: Arrays) -> float:
    """The curve's own F1 would flatter: it is of the organisms that tell training when to stop."""
    cohort = without_gaps(cohort)
    rng = np.random.default_rng(0)
    layers = {name: torch.as_tensor(state[name]) for name in _LAYERS if name in state}
    scores = []
    for row in rng.permutation(len(cohort))[:_F1_ORGANISMS]:
        batch = Batch(cohort, [row], state["is_hub"], torch.device("cpu"))
        tables = {name: torch.as_tensor(state[name])[getattr(batch, name)] for name in TABLES}
        _, f1 = loss_and_f1(layers | tables, batch, batch.patches(rng, sys.maxsize))
        scores.append(float(f1))
    return float(np.mean(scores))


def measured(cohort: Cohort, method: str, seed: int, **parameters: Any) -> str:
    with threadpool_limits(1):
        start = time.perf_counter()
        state = hypertaxa.fit(cohort, method, seed=seed, **parameters)
        hypertaxa.distances(cohort, method, state=state)
    line = f"  {method:24}seed {seed}{time.perf_counter() - start:7.1f} s"
    if "curve" in state:
        line += f"  {state['curve'][-1, 0]:,.0f} steps, F1 {f1_of_random_organisms(cohort, state):.3f}"
    return line


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--methods", help="by default, all that apply")
    parser.add_argument("--cohorts", default="originals,models,uneven,wide")
    parser.add_argument("--seeds", default="0")
    parser.add_argument("--no-hubs", action="store_true", help="convolve every compound, as the paper does")
    parser.add_argument("--write", type=Path)
    options = parser.parse_args()
    for name, cohort in cohorts(options.models):
        if name not in options.cohorts.split(","):
            continue
        sizes = cohort.hyperedge_counts
        print(f"{name}: {cohort}, {sizes.min()} to {sizes.max()} each", flush=True)
        if options.write:
            (options.write / name).mkdir(parents=True)
            as_inputs(cohort, options.write / name)
            continue
        for method in options.methods.split(",") if options.methods else applicable_methods(cohort):
            parameters = {"hub_degree": 0} if options.no_hubs else {}
            for seed in options.seeds.split(","):
                print(measured(cohort, method, int(seed), **parameters), flush=True)


if __name__ == "__main__":
    main()
