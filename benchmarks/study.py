"""Time `hypertaxa run` as a user calls it: into a new folder, and then once more into the same one.

    python -m benchmarks.study COHORT --taxonomy TAXONOMY [any option of run]
    python -m benchmarks.study --simulate 8467 [--hyperedges 100000] [any option of run]

A simulated cohort is first written as Parquet, so that reading counts. Run `hypertaxa demo` once beforehand, to
compile the kernels. Memory is the highest sum of PSS over all processes, sampled twice a second. The sum of RSS stands
beside it, and counts a shared library once for each process.
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.timing import HYPERTAXA, watched
from hypertaxa.cohort import Cohort
from hypertaxa.simulate import simulate


def as_inputs(cohort: Cohort, folder: Path) -> list[str]:
    """Write a cohort as files, and return the arguments that name them."""
    rows = np.repeat(np.arange(len(cohort), dtype=np.int32), cohort.hyperedge_counts)
    columns = {
        "organism": pa.DictionaryArray.from_arrays(rows, pa.array(cohort.organisms)),
        "hyperedge": pa.DictionaryArray.from_arrays(cohort.membership.indices, pa.array(cohort.labels)),
    }
    pq.write_table(pa.table(columns), folder / "cohort.parquet")
    if cohort.taxonomy.empty:
        return [str(folder / "cohort.parquet")]
    cohort.taxonomy.to_csv(folder / "taxonomy.tsv", sep="\t")
    return [str(folder / "cohort.parquet"), "--taxonomy", str(folder / "taxonomy.tsv")]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("--simulate", type=int, metavar="ORGANISMS")
    parser.add_argument("--hyperedges", type=int, default=3000)
    parser.add_argument("--once", action="store_true", help="do not repeat the run")
    options, arguments = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as scratch:
        if options.simulate:
            arguments += as_inputs(simulate(options.simulate, hyperedges=options.hyperedges), Path(scratch))
        out = Path(scratch, "results")
        print("New run:", watched(HYPERTAXA, "run", *arguments, "--out", str(out)), flush=True)
        manifest = json.loads((out / "manifest.json").read_text())
        print("Stages, which overlap:", manifest["seconds"])
        seconds = {name: sum(cost["seconds"] for cost in costs.values()) for name, costs in manifest["costs"].items()}
        print("Workers' seconds up to the distances:", {name: round(total, 1) for name, total in seconds.items()})
        print(f"On disk: {sum(path.stat().st_size for path in out.rglob('*')) / 1e9:.2f} GB", flush=True)
        if not options.once:
            print("Repeated:", watched(HYPERTAXA, "run", *arguments, "--out", str(out)))


if __name__ == "__main__":
    main()
