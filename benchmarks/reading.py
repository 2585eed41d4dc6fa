"""How fast inputs are read and placed.

    python -m benchmarks.reading tables COHORT.parquet TAXONOMY.tsv
    python -m benchmarks.reading sbml MODEL...
    python -m benchmarks.reading eggnog ANNOTATIONS... --map KGML [--files 1000]
    python -m benchmarks.reading inspect FILE... [--map KGML]
    python -m benchmarks.reading place ANNOTATIONS... [--against kegg] [--files 200]

`eggnog` and `place` make their folder from the files given: each copy lacks a random tenth of the genes. `eggnog`,
`inspect` and `place` time the whole command, start-up included.
"""

import argparse
import logging
import random
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.timing import HYPERTAXA, best


def command(*arguments: object) -> Callable[[], object]:
    return lambda: subprocess.run([HYPERTAXA, *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)


def fill(folder: str, samples: list[Path], count: int) -> float:
    """Write `count` genomes, and return their megabytes."""
    rng = random.Random(0)
    genomes = [sample.read_bytes().splitlines(keepends=True) for sample in samples]
    written = 0
    for number in range(count):
        lines = (line for line in genomes[number % len(genomes)] if line.startswith(b"#") or rng.random() > 0.1)
        written += Path(folder, f"bin.{number}.emapper.annotations").write_bytes(b"".join(lines))
    return written / 1e6


def tables(options: argparse.Namespace) -> None:
    import pandas as pd

    import hypertaxa

    parquet, taxonomy = options.paths
    with TemporaryDirectory() as folder:
        text = Path(folder, "cohort.tsv")
        pd.read_parquet(parquet).to_csv(text, sep="\t", index=False)
        for path, peer in ((parquet, pd.read_parquet), (text, lambda path: pd.read_csv(path, sep="\t"))):
            ours = best(lambda path=path: hypertaxa.read(path, taxonomy=taxonomy), 3)[0]
            theirs = best(lambda path=path, peer=peer: peer(path), 2)[0]
            print(f"{path.name}: a cohort in {ours:.2f} s; pandas loads the table alone in {theirs:.2f} s")


def sbml(options: argparse.Namespace) -> None:
    from cobra.io import read_sbml_model

    import hypertaxa

    logging.disable()
    for path in options.paths:
        ours = best(lambda path=path: hypertaxa.read(path), 3)[0]
        theirs = best(lambda path=path: read_sbml_model(str(path)), 2)[0]
        print(f"{path.name}: {ours:.3f} s; cobrapy {theirs:.2f} s; {theirs / ours:.1f}×")


def eggnog(options: argparse.Namespace) -> None:
    count = options.files or 1000
    code = "import sys, hypertaxa; hypertaxa.read(sys.argv[1], kegg_map=sys.argv[2])"
    with TemporaryDirectory() as folder:
        megabytes = fill(folder, options.paths, count)
        seconds = best(lambda: subprocess.run([sys.executable, "-c", code, folder, options.map], check=True), 1)[0]
    print(f"{count:,} files, {megabytes:,.0f} MB: a cohort in {seconds:.1f} s")


def inspect(options: argparse.Namespace) -> None:
    for path in options.paths:
        print(f"{path.name}: {best(command('inspect', path, *_map_option(options)))[0]:.2f} s")


def place(options: argparse.Namespace) -> None:
    count = options.files or 200
    with TemporaryDirectory() as folder:
        megabytes = fill(folder, options.paths, count)
        seconds = best(command("place", folder, "--against", options.against, *_map_option(options)), 2)[0]
    print(f"{count:,} files, {megabytes:,.0f} MB, against {options.against}: {seconds:.1f} s")


def _map_option(options: argparse.Namespace) -> list[str]:
    return ["--map", options.map] if options.map else []


def main() -> None:
    parts = {part.__name__: part for part in (tables, sbml, eggnog, inspect, place)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--map")
    parser.add_argument("--against", default="kegg")
    parser.add_argument("--files", type=int)
    options = parser.parse_args()
    parts[options.part](options)


if __name__ == "__main__":
    main()
