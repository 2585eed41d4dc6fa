"""Graph2Vec and the auto-encoders on a cohort.

python -m benchmarks.neural speed COHORT                 each beside the paper's schedule, written plainly
python -m benchmarks.neural quality COHORT TAXONOMY      F1 and homogeneity, for each seed and their mean
"""

import argparse
import resource
import time
from collections.abc import Sequence

import numpy as np
import pandas as pd
import torch

from benchmarks.plain_autoencoder import EPOCHS, RATE, PlainAutoencoder, organism
from hypertaxa import Cohort, distances, embed, evaluate, read
from hypertaxa.methods import METHODS, fit
from hypertaxa.methods.autoencoders.model import initial_weights

NEURAL = [name for name, method in METHODS.items() if method.family == "neural"]
_PLAIN_STEPS = 100
_F1_ORGANISMS = 100


def plain_step_seconds(cohort: Cohort, name: str, device: str) -> float:
    """One step on one organism, with the incidence matrices ready and every core."""
    settings = METHODS[name].representation.parameters()
    shape = len(cohort.compounds), len(cohort.hyperedges), settings.dimensions
    model = PlainAutoencoder(initial_weights(settings.convolutions, *shape, seed=0)).to(device)
    adam = torch.optim.Adam(model.parameters(), RATE)
    rows = np.random.default_rng(0).integers(len(cohort), size=_PLAIN_STEPS + 5)
    organisms = [tuple(part.to(device) for part in organism(cohort, row)) for row in rows]
    starts = []
    for one in organisms:
        starts.append(time.perf_counter())
        adam.zero_grad()
        loss = model.loss(one)
        loss.backward()
        adam.step()
        loss.item()
    return (time.perf_counter() - starts[-_PLAIN_STEPS]) / _PLAIN_STEPS


def speed(cohort: Cohort, names: Sequence[str], device: str) -> pd.DataFrame:
    rows = {}
    for name in names:
        embed(cohort.take(slice(0, 2)), name, device=device, **{"epochs" if name == "graph2vec" else "steps": 1})
        wall = time.perf_counter()
        cpu = time.process_time()
        embed(cohort, name, device=device)
        rows[name] = {"seconds": time.perf_counter() - wall, "cpu_seconds": time.process_time() - cpu}
        rows[name]["peak_mb_so_far"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    for name in (name for name in names if name != "graph2vec"):
        rows[name]["plain_seconds"] = plain = plain_step_seconds(cohort, name, device) * EPOCHS * len(cohort)
        rows[name]["speed_up"] = plain / rows[name]["seconds"]
    return pd.DataFrame(rows).T.round(1)


def quality(cohort: Cohort, names: Sequence[str], device: str, seeds: Sequence[int]) -> pd.DataFrame:
    """F1 is the plain model's, with the trained weights, on organisms drawn at random."""
    from benchmarks.plain_autoencoder import PlainAutoencoder, organism

    drawn = np.random.default_rng(0).permutation(len(cohort))[:_F1_ORGANISMS]
    rows = {}
    for name in names:
        for seed in seeds:
            state = fit(cohort, name, seed=seed, device=device)
            scores = evaluate(distances(cohort, name, state=state), cohort.taxonomy)
            rows[name, seed] = row = scores.set_index("level")["homogeneity"].dropna().to_dict()
            if name != "graph2vec":
                model = PlainAutoencoder(state)
                row["f1"] = np.mean([model.f1(organism(cohort, one)) for one in drawn])
        rows[name, "mean"] = pd.DataFrame([rows[name, seed] for seed in seeds]).mean().to_dict()
    return pd.DataFrame(rows).T.round(3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["speed", "quality"])
    parser.add_argument("cohort")
    parser.add_argument("taxonomy", nargs="?")
    parser.add_argument("--map", help="the KGML map, for a cohort of KOs")
    parser.add_argument("--methods", nargs="+", choices=NEURAL, default=NEURAL)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    given = parser.parse_args()
    cohort = read(given.cohort, taxonomy=given.taxonomy, kegg_map=given.map)
    print(cohort)
    if given.what == "speed":
        print(speed(cohort, given.methods, given.device).to_string())
    else:
        print(quality(cohort, given.methods, given.device, given.seeds).to_string())


if __name__ == "__main__":
    main()
