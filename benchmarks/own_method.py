"""The `hypertaxa` method beside `histogram-cosine`: mean homogeneity over ten 80% subsamples, and CPU-seconds.

    python -m benchmarks.own_method DATA             its tables in docs/hypertaxa-method.md
    python -m benchmarks.own_method --scale 85000    the cost of the fit and of one tile on a simulated cohort

DATA holds kegg/cohort.parquet, kegg/taxonomy.tsv, kegg/kgml/ko01100_2022-03-17.xml.gz, and PICRUSt2's archaeal
reference as user/picrust2/archaea_reference_ko.txt.gz and archaea_reference_taxonomy.tsv.
"""

import argparse
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.reference_data import MAP, read_archaea, read_kegg
from hypertaxa import Cohort, distances, evaluate
from hypertaxa.methods import METHODS, fit
from hypertaxa.methods.tiling import TILE_SIZE
from hypertaxa.simulate import simulate

COMPARED = ("histogram-cosine", "hypertaxa")
DRAWS = 5


def with_model_noise(cohort: Cohort, seed: int, genera: int = 40) -> Cohort:
    """Five to twelve bacteria of each of some genera, with the simulated errors of automatically built models."""
    rng = np.random.default_rng(seed)
    genus = cohort.taxonomy["C4"].where(cohort.taxonomy["C2"] == "Bacteria")
    sizes = genus.value_counts().sort_index()
    chosen = rng.choice(sizes.index[sizes >= 5], genera, replace=False)
    part = cohort.take(np.sort(np.concatenate([rng.permutation(np.flatnonzero(genus == g))[:12] for g in chosen])))
    count = len(part)
    kept = part.membership.toarray() & (rng.random(part.membership.shape) > rng.uniform(0, 0.15, (count, 1)))
    gap_filled = rng.random((count, 2500)) < rng.gamma(2, 0.5, (count, 1)) * rng.gamma(0.4, 0.08, 2500)
    pathways = rng.random((count, 250)) < rng.beta(0.5, 2.5, 250)
    spurious = np.repeat(pathways, rng.geometric(0.25, 250), axis=1)
    present = np.hstack([kept, gap_filled, spurious, np.ones((count, 150), bool)])
    added = [(f"added{number}",) for number in range(present.shape[1] - len(part.hyperedges))]
    taxonomy = part.taxonomy[["C3", "C4"]]
    return Cohort.from_pairs(part.organisms, [*part.hyperedges, *added], *present.nonzero(), taxonomy=taxonomy)


def cohorts(data: Path) -> Iterator[tuple[str, Sequence[Cohort]]]:
    kegg = read_kegg(data)
    yield "KEGG", [kegg]
    archaea = read_archaea(data, ["taxonomy"], kegg_map=data / MAP)
    yield "Archaea", [replace(archaea, taxonomy=archaea.taxonomy[["phylum", "class", "order", "genus"]])]
    yield "Bacteria with simulated noise", [with_model_noise(kegg, seed) for seed in range(100, 100 + DRAWS)]
    yield "Simulated", [simulate(600, seed) for seed in range(DRAWS)]


def compare(name: str, draws: Sequence[Cohort]) -> None:
    rows = {}
    for method in COMPARED:
        start = time.process_time()
        matrices = [distances(cohort, method) for cohort in draws]
        seconds = (time.process_time() - start) / len(draws)
        tables = [evaluate(d, cohort.taxonomy, resamples=10) for d, cohort in zip(matrices, draws, strict=True)]
        scores = pd.concat(tables).groupby("level", sort=False)[["homogeneity_mean", "homogeneity_sd"]].mean().dropna()
        cells = {level: f"{mean:.3f} ± {sd:.3f}" for level, mean, sd in scores.itertuples()}
        rows[method] = {**cells, "mean": f"{scores['homogeneity_mean'].mean():.3f}", "CPU-s": f"{seconds:.2f}"}
    print(f"\n{name}: {len(draws)} × about {len(draws[0]):,} organisms\n{pd.DataFrame(rows).T.to_string()}", flush=True)


def cost(cohort: Cohort) -> None:
    method = METHODS["hypertaxa"]
    start = time.process_time()
    state = fit(cohort, method)
    fitted = time.process_time()
    a, b = (method.representation.features(state, cohort.take(slice(at, at + TILE_SIZE))) for at in (0, TILE_SIZE))
    featured = time.process_time()
    pairs = method.distances(a, b).size
    print(
        f"{cohort}: fit {fitted - start:.1f} CPU-s, features {(featured - fitted) / 2:.2f} CPU-s a block, "
        f"{(time.process_time() - featured) / pairs * 1e9:.0f} ns a pair"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("data", nargs="?", type=Path)
    source.add_argument("--scale", type=int, metavar="ORGANISMS", help="at least 2,048")
    parser.add_argument("--hyperedges", type=int, default=3000, help="of the simulated map")
    arguments = parser.parse_args()
    with threadpool_limits(1):
        for method in COMPARED:
            distances(simulate(20), method)  # Loads the compiled kernels.
        if arguments.scale:
            cost(simulate(arguments.scale, hyperedges=arguments.hyperedges))
        else:
            for name, draws in cohorts(arguments.data):
                compare(name, draws)


if __name__ == "__main__":
    main()
