"""`ko-jaccard`, `hypertaxa-ko` and `predict_missing` beside their peers: the tables of docs/hypertaxa-method.md.

    python -m benchmarks.genes DATA [PART...]

    grouping      homogeneity on the archaea, ocean and fox, on which hypertaxa-ko was chosen
    unseen        the same on img, on which it was not
    bias          how the distance between MAGs of one species follows their completeness
    missing       predict_missing, a vote of five neighbours, and a network (the network takes minutes)
    unseen_gaps   the first two on img, which had no part in the model
    complete      calls for complete genomes
    coefficients  fits the six coefficients of predict_missing again
    speed         on one thread: ko-jaccard against SimSIMD, and the costs of hypertaxa-ko and predict_missing

DATA holds cohorts/{ocean,fox,img}/{kos.parquet,metadata.tsv}, PICRUSt2's archaeal reference in user/picrust2,
kegg/{cohort.parquet,taxonomy.tsv} and kegg/kgml/ko01100_2022-03-17.xml.gz.
"""

import argparse
import time
import tracemalloc
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import simsimd
from scipy.stats import spearmanr
from threadpoolctl import threadpool_limits

from benchmarks import gene_gaps
from benchmarks.reference_data import MAP, read_archaea, read_genomes, read_kegg
from benchmarks.timing import best
from hypertaxa import Cohort, distances, evaluate, predict_missing
from hypertaxa.methods import METHODS
from hypertaxa.methods.genes.inventory import Inventory
from hypertaxa.methods.genes.model import Model, fit
from hypertaxa.methods.tiling import blocks, upper_tiles

RANKS = ["phylum", "class", "order", "family", "genus"]
COMPARED = ("histogram-cosine", "hypertaxa", "ko-jaccard", "hypertaxa-ko")
LEAST_KOS = 50
MANY_GENOMES = 20_000


class Cohorts(dict[str, Cohort]):
    """Reads each cohort when it is first asked for."""

    def __init__(self, data: Path) -> None:
        self.data = data

    def __missing__(self, name: str) -> Cohort:
        self[name] = self._read(name)
        return self[name]

    def _read(self, name: str) -> Cohort:
        if name == "kegg":
            return read_kegg(self.data)
        if name == "archaea":
            return read_archaea(self.data, ["taxonomy", "metadata"], kegg_map=self.data / MAP)
        cohort = read_genomes(self.data, name, kegg_map=self.data / MAP, skip_empty=True)
        return cohort.take(np.flatnonzero(cohort.ko_counts >= LEAST_KOS))


def homogeneity(cohort: Cohort, method: str) -> pd.Series:
    """By rank, the mean over ten 80% subsamples."""
    scores = evaluate(distances(cohort, method), cohort.taxonomy[RANKS], resamples=10)
    return scores.set_index("level")["homogeneity_mean"].dropna()


def grouping(cohorts: Mapping[str, Cohort], names: tuple[str, ...] = ("archaea", "ocean", "fox")) -> None:
    for name in names:
        cohort = cohorts[name]
        rows = {method: homogeneity(cohort, method) for method in COMPARED}
        if np.isfinite(cohort.completeness).any():
            rows["completeness estimated"] = homogeneity(gene_gaps.with_completeness(cohort, np.nan), "hypertaxa-ko")
        table = pd.DataFrame(rows).T
        table["mean"] = table.mean(axis=1)
        table["error saved"] = 1 - (1 - table["mean"]) / (1 - table.loc["ko-jaccard", "mean"])
        print(f"\n{name}: {len(cohort):,} genomes\n{table.round(3).to_string()}", flush=True)
    print("Targets: 40% of the error saved on the mean of ocean, fox and img, and none added on the archaea.")


def unseen(cohorts: Mapping[str, Cohort]) -> None:
    grouping(cohorts, ("img",))


def bias(cohorts: Mapping[str, Cohort]) -> None:
    ocean = cohorts["ocean"]
    blind = gene_gaps.with_completeness(ocean, np.nan)
    species = ocean.metadata["drep_cluster"].to_numpy()
    first, second = np.nonzero(np.triu(species[:, None] == species, 1))
    products = ocean.completeness[first] * ocean.completeness[second]
    for name, cohort, method in [
        ("ko-jaccard", ocean, "ko-jaccard"),
        ("hypertaxa-ko (target: within 0.2)", ocean, "hypertaxa-ko"),
        ("hypertaxa-ko, completeness estimated (target: within 0.35)", blind, "hypertaxa-ko"),
    ]:
        print(f"{spearmanr(distances(cohort, method).to_numpy()[first, second], products)[0]:+.2f}  {name}")
    genomes = Inventory.of_kos(blind)
    estimates = 100 * Model(fit(genomes)).completeness(genomes)
    agreement = np.corrcoef(estimates, ocean.completeness)[0, 1]
    print(f"The estimate against CheckM: r = {agreement:.2f}, {np.mean(estimates - ocean.completeness):+.0f} points")


def cost(name: str, work: Callable[[], Any]) -> None:
    start = time.process_time()
    work()
    seconds = time.process_time() - start
    tracemalloc.start()  # It slows the work, so memory is measured in a second run.
    work()
    print(f"{name}: {seconds:.1f} CPU-s, and {tracemalloc.get_traced_memory()[1] / 1e9:.2f} GB of arrays", flush=True)
    tracemalloc.stop()


def many_mags(cohort: Cohort, count: int) -> Cohort:
    """Simulated MAGs: copies of real genomes, which keep 50 to 100% of their KOs."""
    rng = np.random.default_rng(0)
    membership = cohort.ko_membership[rng.integers(len(cohort), size=count)]
    shares = np.repeat(rng.uniform(0.5, 1, count), np.diff(membership.indptr))
    membership.data = rng.random(membership.nnz) < shares
    membership.eliminate_zeros()
    names = Cohort.from_kos({f"mag{number:05}": [] for number in range(count)})
    return replace(names, kos=cohort.kos, ko_membership=membership)


def speed(cohorts: Mapping[str, Cohort]) -> None:
    img = cohorts["img"]
    method = METHODS["ko-jaccard"]
    parts = [method.representation.features({}, img.take(span)) for span in blocks(len(img))]
    bits = [np.packbits(part.toarray(), axis=1) for part in parts]
    tiles = list(upper_tiles(len(parts)))
    options = {"metric": "jaccard", "dtype": "bin8", "out_dtype": "float32", "threads": 1}
    ours, found = best(lambda: [method.distances(parts[i], parts[j]) for i, j in tiles])
    theirs, expected = best(lambda: [simsimd.cdist(bits[i], bits[j], **options) for i, j in tiles])
    np.testing.assert_allclose(found[1], np.asarray(expected[1]), atol=1e-6)
    print(f"ko-jaccard on img: {ours:.2f} s; SimSIMD: {theirs:.2f} s; {theirs / ours:.1f}× (target: 2×)")

    distances(cohorts["fox"], "hypertaxa-ko")  # Loads the compiled kernels.
    for name in "fox", "ocean":
        cost(f"hypertaxa-ko on {name}", lambda name=name: distances(cohorts[name], "hypertaxa-ko"))
    cost("hypertaxa-ko on img (target: 12 CPU-s, 2 GB)", lambda: distances(img, "hypertaxa-ko"))
    mags = many_mags(img, MANY_GENOMES)
    cost(f"predict_missing on {MANY_GENOMES:,} simulated MAGs", lambda: predict_missing(mags))


PARTS: dict[str, Callable[[Mapping[str, Cohort]], None]] = {
    "grouping": grouping,
    "unseen": unseen,
    "bias": bias,
    "missing": gene_gaps.missing,
    "unseen_gaps": gene_gaps.unseen_gaps,
    "complete": gene_gaps.complete,
    "coefficients": gene_gaps.coefficients,
    "speed": speed,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", metavar="PART", help="by default, all")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"There is no part {', '.join(sorted(unknown))}. The parts are {', '.join(PARTS)}.")
    cohorts = Cohorts(arguments.data)
    with threadpool_limits(1):
        for part in arguments.parts or PARTS:
            PARTS[part](cohorts)


if __name__ == "__main__":
    main()
