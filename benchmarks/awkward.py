"""Simulated cohorts unlike KEGG's, which no kernel was tuned to: each method's seconds, and an auto-encoder's F1.

    python -m benchmarks.awkward MODEL... [--methods A,B] [--write FOLDER]

MODEL are genome-scale models that use the same ids. With --write, each cohort is saved for `benchmarks.study`.
"""

import argparse
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import hypertaxa
from benchmarks.placement_quality import thinned_copies
from benchmarks.study import as_inputs
from hypertaxa.cohort import Cohort
from hypertaxa.methods import applicable_methods
from hypertaxa.simulate import simulate


def cohorts(models: Sequence[str]) -> Iterator[tuple[str, Cohort]]:
    rng = np.random.default_rng(0)
    real = hypertaxa.read(models)
    yield "models", thinned_copies(real, rng.integers(len(real), size=200), rng.uniform(0.7, 1, 200), rng)
    yield "uneven", thinned_copies(simulate(2000), np.arange(2000), 10 ** rng.uniform(-3, 0, 2000), rng)
    yield "wide", simulate(2000, hyperedges=300_000)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--methods", help="by default, all that apply")
    parser.add_argument("--write", type=Path)
    options = parser.parse_args()
    for name, cohort in cohorts(options.models):
        sizes = cohort.hyperedge_counts
        print(f"{name}: {cohort}, {sizes.min()} to {sizes.max()} each", flush=True)
        if options.write:
            (options.write / name).mkdir(parents=True)
            as_inputs(cohort, options.write / name)
            continue
        for method in options.methods.split(",") if options.methods else applicable_methods(cohort):
            with threadpool_limits(1):
                start = time.perf_counter()
                state = hypertaxa.fit(cohort, method)
                hypertaxa.distances(cohort, method, state=state)
            learned = "  {0:,.0f} steps, F1 {2:.3f}".format(*state["curve"][-1]) if "curve" in state else ""
            print(f"  {method:24}{time.perf_counter() - start:6.1f} s{learned}", flush=True)


if __name__ == "__main__":
    main()
