"""Time `hypertaxa profile` as a user calls it, from start to exit, with its report.

    python -m benchmarks.profiling DATA
    python -m benchmarks.profiling --simulate 20000

DATA has the folders cohorts/fox, cohorts/ocean and cohorts/img, each with kos.parquet and metadata.tsv. For modules and
names, the workspace needs a snapshot: `hypertaxa refresh --map-only`. Run it once beforehand, to compile the kernels.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.timing import HYPERTAXA, watched
from hypertaxa.simulate import simulate

# The column to contrast, and the targets in seconds and GB.
COHORTS = {"fox": (None, 5, 0.7), "ocean": ("watermass", 10, 1), "img": ("habitat", 60, 3)}
REPEATS = 3


def profile(label: str, folder: Path, by: str | None, repeats: int, targets: str = "") -> None:
    arguments = [folder / "kos.parquet", "--metadata", folder / "metadata.tsv"]
    arguments += ["--tree", folder / "tree.nwk"] if (folder / "tree.nwk").exists() else []
    arguments += ["--by", by] if by else []
    usages = []
    for _ in range(repeats):
        with tempfile.TemporaryDirectory() as out:
            usages.append(watched(HYPERTAXA, "profile", *arguments, "--out", out))
            megabytes = Path(out, "report.html").stat().st_size / 1e6
    median = sorted(usages, key=lambda usage: usage.wall)[repeats // 2]
    print(f"{label}: {median}; a report of {megabytes:.1f} MB. {targets}", flush=True)


def write_simulated(genomes: int, folder: Path) -> None:
    cohort = simulate(genomes)
    rows = np.repeat(np.arange(len(cohort), dtype=np.int32), cohort.ko_counts)
    kos = [ko.removeprefix("sim:") for ko in cohort.kos]
    columns = {
        "genome": pa.DictionaryArray.from_arrays(rows, pa.array(cohort.organisms)),
        "ko": pa.DictionaryArray.from_arrays(cohort.ko_membership.indices, pa.array(kos)),
    }
    pq.write_table(pa.table(columns), folder / "kos.parquet")
    ranks = cohort.taxonomy.set_axis(["domain", "phylum", "order", "genus"], axis="columns")
    ranks.join(cohort.metadata).to_csv(folder / "metadata.tsv", sep="\t")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("data", nargs="?", type=Path)
    source.add_argument("--simulate", type=int, metavar="GENOMES")
    options = parser.parse_args()
    if options.simulate:
        with tempfile.TemporaryDirectory() as folder:
            write_simulated(options.simulate, Path(folder))
            profile(f"{options.simulate:,} simulated", Path(folder), "habitat", 1)
        return
    for name, (by, seconds, gigabytes) in COHORTS.items():
        profile(name, options.data / "cohorts" / name, by, REPEATS, f"Targets: {seconds} s, {gigabytes} GB, 15 MB.")


if __name__ == "__main__":
    main()
