"""The time of `groups`, `variation`, `contrast` and `odd`, beside vegan's adonis2 and phylolm, and their agreement.

    python -m benchmarks.analyses DATA [--rscript PATH] [--only peers cohorts growth wide]

DATA is the folder of reference data. R needs the packages vegan and phylolm; conda-forge has r-vegan and r-phylolm.
Both sides get one thread, and neither is timed while it reads its input or computes the distances.
"""

import argparse
import io
import subprocess
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import fastcluster
import numpy as np
import pandas as pd
from scipy.spatial.distance import squareform
from threadpoolctl import threadpool_limits

import hypertaxa
from benchmarks.contrast_quality import drawn, markov, read_cohort, scattered
from benchmarks.reference_data import ARCHAEA
from benchmarks.timing import best
from hypertaxa import Cohort
from hypertaxa.analysis import groups, odd, variation
from hypertaxa.analysis.permanova import Term, permanova
from hypertaxa.analysis.variables import variables

PHYLOLM_KOS = 20
WIDE_ORGANISMS = 20_000
WIDE_COLUMNS = 200

ADONIS = """
suppressMessages(library(vegan))
known <- read.delim("known.tsv", check.names = FALSE)
if ("sample" %in% names(known)) known$sample <- factor(known$sample)  # Its ids are numbers, and no measurements.
distances <- matrix(readBin("distances.bin", "double", nrow(known)^2), nrow(known))
cat("r2\\tp\\tseconds\\n")
for (formula in readLines("formulas.txt")) {
  rows <- complete.cases(known[all.vars(as.formula(formula))[-1]])
  d <- as.dist(distances[rows, rows])
  seconds <- system.time(fit <- adonis2(as.formula(formula), known[rows, ], by = "terms"))[["elapsed"]]
  cat(fit$R2[nrow(fit) - 2], fit$`Pr(>F)`[nrow(fit) - 2], seconds, sep = "\\t")
  cat("\\n")
}
"""
PHYLOLM = """
suppressMessages(library(phylolm))
tree <- ape::multi2di(ape::read.tree("tree.nwk"))
tree$edge.length <- pmax(tree$edge.length, 1e-6)
held <- read.delim("held.tsv", row.names = 1)
fit <- function(ko) phylolm(as.formula(paste(ko, "~ trait")), held, tree, model = "lambda")
cat("seconds\\n", system.time(suppressWarnings(lapply(names(held)[-1], fit)))[["elapsed"]], "\\n")
"""


def jaccard(cohort: Cohort) -> np.ndarray:
    method = "ko-jaccard" if cohort.has_kos else "boh-jaccard"
    return np.ascontiguousarray(hypertaxa.distances(cohort, method), np.float32)


def run_r(rscript: str, script: str, files: dict[str, bytes]) -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as folder:
        for name, content in (files | {"script.R": script.encode()}).items():
            Path(folder, name).write_bytes(content)
        done = subprocess.run([rscript, "script.R"], cwd=folder, check=True, stdout=subprocess.PIPE, text=True)
    return pd.read_csv(io.StringIO(done.stdout), sep="\t")


def against_adonis(cohort: Cohort, names: list[str], rscript: str) -> None:
    matrix = jaccard(cohort)
    by_name = {variable.name: variable for variable in variables(cohort)}
    terms = {f"d ~ {name}": Term(by_name[name]) for name in ["completeness", *names]}
    terms |= {f"d ~ completeness + {name}": Term(by_name[name], by_name["completeness"]) for name in names}
    seconds, found = best(partial(permanova, matrix, list(terms.values()), 0))
    files = {
        "known.tsv": cohort.taxonomy.join(cohort.metadata).to_csv(sep="\t", na_rep="NA").encode(),
        "distances.bin": matrix.astype(float).tobytes(),
        "formulas.txt": "".join(f"{formula}\n" for formula in terms).encode(),
    }
    peer = run_r(rscript, ADONIS, files)
    table = pd.DataFrame(found)[["r2", "p"]].join(peer[["r2", "p"]].add_prefix("adonis2 ")).set_axis(list(terms))
    print(table.to_string(float_format="{:.7f}".format))
    peer_seconds = peer["seconds"].sum()
    print(f"{len(cohort):,} genomes: {seconds:.3f} s, adonis2 {peer_seconds:.1f} s: {peer_seconds / seconds:.0f}×\n")


def against_phylolm(data: Path, rscript: str) -> None:
    archaea = read_cohort(data, "archaea")
    trait = pd.Series(drawn(markov, archaea, np.random.default_rng(0)), archaea.organisms)
    seconds, _ = best(partial(hypertaxa.contrast, archaea, trait))
    prevalences = archaea.ko_membership.mean(axis=0)
    columns = np.flatnonzero((prevalences > 0.1) & (prevalences < 0.9))[:PHYLOLM_KOS]
    held = pd.DataFrame(archaea.ko_membership[:, columns].toarray(), archaea.organisms).add_prefix("ko")
    held.insert(0, "trait", trait)
    tree = (data / ARCHAEA["tree"]).read_bytes()
    peer = run_r(rscript, PHYLOLM, {"held.tsv": held.astype(int).to_csv(sep="\t").encode(), "tree.nwk": tree})
    each = peer["seconds"][0] / PHYLOLM_KOS
    print(f"contrast of {len(archaea.kos):,} KOs: {seconds:.2f} s (target 2). phylolm: {each:.3f} s for each KO\n")


def time_cohorts(data: Path) -> None:
    for name in "fox", "ocean", "kegg", "img":
        cohort = read_cohort(data, name)
        matrix = jaccard(cohort)
        linkage = fastcluster.linkage(squareform(matrix, checks=False), "ward")
        evaluation = {"linkage": pd.DataFrame(linkage, columns=["left", "right", "height", "size"])}
        grouping, grouped = best(partial(groups.ANALYSIS.compute, cohort, matrix, evaluation, 0, None))
        explaining, _ = best(partial(variation.ANALYSIS.compute, cohort, matrix, 0, grouped, {}))
        judging, _ = best(partial(odd.ANALYSIS.compute, cohort, matrix))
        print(f"{name}: groups {grouping:.2f} s, variation {explaining:.2f} s, odd {judging:.2f} s")


def time_growth(data: Path) -> None:
    """A contrast on parts of the largest cohort, with the taxonomy as the tree."""
    cohort = read_cohort(data, "img")
    classified = np.flatnonzero(cohort.taxonomy["genus"].notna())
    generator = np.random.default_rng(0)
    for share in 0.25, 0.5, 1:
        part = cohort.take(np.sort(generator.choice(classified, int(share * len(classified)), replace=False)))
        trait = pd.Series(scattered(part, generator), part.organisms)
        seconds, _ = best(partial(hypertaxa.contrast, part, trait))
        print(f"contrast of {len(part):,} genomes: {seconds:.2f} s, {1000 * seconds / len(part):.2f} ms a genome")


class SimulatedDistances:
    """Between points on a line, computed as they are read."""

    def __init__(self, points: np.ndarray) -> None:
        self.points = points.astype(np.float32)
        self.shape = (len(points), len(points))

    def __getitem__(self, selection: tuple[slice, slice]) -> np.ndarray:
        return np.abs(self.points[selection[0], None] - self.points[selection[1]])


def time_wide() -> None:
    """Simulated metadata: numbers, classes, names, and columns that are mostly empty."""
    generator = np.random.default_rng(0)
    cohort = Cohort.from_kos({f"g{number:05}": ["K00001"] for number in range(WIDE_ORGANISMS)})
    columns = {"completeness": pd.Series(generator.uniform(50, 100, WIDE_ORGANISMS))}
    for number in range(WIDE_COLUMNS):
        classes = generator.choice([0, 2, 30, 3000, 10**9])
        values = pd.Series(generator.random(WIDE_ORGANISMS))
        values = (values * classes).astype(int).astype(str) if classes else values
        columns[f"column {number}"] = values.where(generator.random(WIDE_ORGANISMS) < generator.choice([0.01, 0.9, 1]))
    cohort = replace(cohort, metadata=pd.DataFrame(columns).set_axis(cohort.organisms))
    matrix = SimulatedDistances(generator.normal(size=WIDE_ORGANISMS))
    seconds, tables = best(partial(variation.ANALYSIS.compute, cohort, matrix, 0, {}, {}), repeats=1)
    p = tables["variation"][["p", "p_after"]].stack()
    print(f"variation of {WIDE_ORGANISMS:,} genomes by {WIDE_COLUMNS} random columns: {seconds:.1f} s")
    print(f"p <= 0.05 in {(p <= 0.05).sum()} of {len(p)} tests")


def main() -> None:
    parts = ["peers", "cohorts", "growth", "wide"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rscript", default="Rscript")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    options = parser.parse_args()
    threadpool_limits(1)
    if "peers" in options.only:
        against_adonis(read_cohort(options.data, "fox"), ["contamination", "phylum", "genus"], options.rscript)
        against_adonis(read_cohort(options.data, "ocean"), ["sample", "watermass"], options.rscript)
        against_phylolm(options.data, options.rscript)
    if "cohorts" in options.only:
        time_cohorts(options.data)
    if "growth" in options.only:
        time_growth(options.data)
    if "wide" in options.only:
        time_wide()


if __name__ == "__main__":
    main()
