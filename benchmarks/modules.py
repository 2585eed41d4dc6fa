"""Modules: the CPU time beside EBI's kegg-pathways-completeness, and whether `chance_whole` can be believed.

    python -m benchmarks.modules DATA [--peer PATH/TO/give_completeness] [--only time|chances]

The peer has pins of its own: install it in another environment, with `pip install kegg-pathways-completeness`.
"""

import argparse
import os
import subprocess
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.reference_data import read_archaea, read_genomes
from hypertaxa import Cohort, module_completeness
from hypertaxa.analysis.missing import missing
from hypertaxa.analysis.modules import modules
from hypertaxa.kegg import completeness
from tests.kegg.real import real_glossary

PEER_GENOMES = 3
BINS = [0, 0.05, 0.25, 0.5, 0.75, 0.95, 1]
USUAL_THRESHOLD = 0.75


def cohort_of(data: Path, name: str) -> Cohort:
    return replace(read_genomes(data, name), glossary=real_glossary(data))


def times(data: Path, peer: Path | None) -> None:
    for name in ("fox", "img"):
        cohort = cohort_of(data, name)
        completeness._parse.cache_clear()
        start = time.process_time()
        rows = len(module_completeness(cohort))
        seconds = time.process_time() - start
        print(f"{name}: {rows:,} rows in {seconds:.2f} s, {1000 * seconds / len(cohort):.3f} ms a genome")
        if peer and name == "fox":
            theirs = peer_seconds(peer, cohort)
            print(f"EBI's tool: {theirs:.2f} s a genome, less its start: {theirs * len(cohort) / seconds:,.0f} times")


def peer_seconds(peer: Path, cohort: Cohort) -> float:
    """For one genome, less the peer's start. A call for each genome is its quickest way. It uses its own modules."""
    seconds = []
    with TemporaryDirectory() as folder:
        file = Path(folder, "kos.txt")
        for columns in cohort.ko_membership[:PEER_GENOMES].tolil().rows:
            file.write_text(",".join(cohort.kos[column] for column in columns))
            seconds.append(cpu_seconds(peer, "--input-list", file, "--outdir", folder))
    return float(np.mean(seconds)) - cpu_seconds(peer, "--version")


def cpu_seconds(*command: str | Path) -> float:
    before = os.times()
    subprocess.run(command, check=True, capture_output=True)
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def real_gaps(data: Path) -> tuple[Cohort, dict[str, np.ndarray]]:
    """MAGs under 80% complete. The truth is the best MAG of their species, if 90% complete. It is hidden."""
    cohort = cohort_of(data, "ocean")
    table = pd.read_csv(data / "cohorts/ocean/metadata.tsv", sep="\t", index_col=0).loc[list(cohort.organisms)]
    table["completeness"] = cohort.completeness
    best = table.groupby("drep_cluster")["completeness"].transform("idxmax").dropna()
    is_query = (table["completeness"][best.index] < 80) & (table["completeness"][best].to_numpy() >= 90)
    whole = dict(zip(cohort.organisms, completeness.module_steps(cohort).shares == 1, strict=True))
    hidden = set(best[is_query])
    truth = {query: whole[relative] for query, relative in best[is_query].items()}
    return cohort.select([organism for organism in cohort.organisms if organism not in hidden]), truth


def archaea(data: Path) -> Cohort:
    return replace(read_archaea(data, ["metadata"]), glossary=real_glossary(data))


def deleted_genes(cohort: Cohort) -> tuple[Cohort, dict[str, np.ndarray]]:
    """Every fourth genome that is 95% complete loses 30% of its KOs, at random."""
    rows = np.flatnonzero(cohort.completeness >= 95)[::4]
    whole = completeness.module_steps(cohort).shares == 1
    kept = np.ones(len(cohort))
    kept[rows] = 0.7
    membership = cohort.ko_membership.copy()
    membership.data = np.random.default_rng(0).random(membership.nnz) < kept.repeat(cohort.ko_counts)
    membership.eliminate_zeros()
    metadata = pd.DataFrame({"completeness": cohort.completeness * kept}, cohort.organisms)
    return replace(cohort, ko_membership=membership, metadata=metadata), {cohort.organisms[r]: whole[r] for r in rows}


def chances(name: str, cohort: Cohort, truth: dict[str, np.ndarray]) -> None:
    """Over the modules of which a genome has some KO, and that were not seen whole."""
    table = modules(cohort, missing(cohort, None))["modules"]
    table = table[table["organism"].isin(truth) & (table["steps_present"] < table["steps"])]
    cells = zip(table["organism"], table["module"].cat.codes, strict=True)
    is_whole = np.array([truth[organism][column] for organism, column in cells])
    print(f"\n{name}: {len(truth):,} genomes, {len(table):,} modules, of which {is_whole.sum():,} are really whole")
    by_bin = table.assign(whole=is_whole).groupby(
        pd.cut(table["chance_whole"], BINS, include_lowest=True), observed=True
    )
    print(by_bin.agg(count=("whole", "size"), chance=("chance_whole", "mean"), whole=("whole", "mean")).round(2))
    calls = {
        "chance of 0.5": table["chance_whole"] >= 0.5,
        "75% of the steps": table["steps_present"] >= USUAL_THRESHOLD * table["steps"],
    }
    for rule, is_called in calls.items():
        right = (is_called & is_whole).sum()
        print(f"Whole from {rule}: precision {right / is_called.sum():.2f}, recall {right / is_whole.sum():.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--peer", type=Path)
    parser.add_argument("--only", choices=["time", "chances"])
    given = parser.parse_args()
    if given.only != "chances":
        times(given.data, given.peer)
    if given.only != "time":
        chances("ocean, real gaps", *real_gaps(given.data))
        chances("archaea, genes deleted", *deleted_genes(archaea(given.data)))
        chances("fox, genes deleted", *deleted_genes(cohort_of(given.data, "fox")))
