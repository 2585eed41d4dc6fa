"""How fast inputs are read and placed.

    python -m benchmarks.reading tables COHORT.parquet TAXONOMY.tsv
    python -m benchmarks.reading kos KOS.parquet METADATA.tsv [--map KGML]
    python -m benchmarks.reading growth
    python -m benchmarks.reading sbml MODEL...
    python -m benchmarks.reading eggnog ANNOTATIONS... --map KGML [--files 1000]
    python -m benchmarks.reading inspect FILE... [--map KGML]
    python -m benchmarks.reading place ANNOTATIONS... [--against kegg] [--files 200]

`eggnog` and `place` make their folder from the files given: each copy lacks a random tenth of the genes. `eggnog`,
`inspect` and `place` time the whole command, start-up included. `kos` reads a cohort such as the 6,221 genomes from
IMG, in a process of its own. `growth` makes a tree, a folder and a metadata table at two sizes, ten times apart.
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


def usage(code: str, *arguments: object) -> str:
    """The time and the memory that some Python takes in a process of its own, imports included."""
    report = "import resource; used = resource.getrusage(0); print(used.ru_utime + used.ru_stime, used.ru_maxrss)"
    words = [sys.executable, "-c", f"import sys; {code}; {report}", *map(str, arguments)]
    seconds, output = best(lambda: subprocess.check_output(words, text=True), 2)
    cpu_seconds, kilobytes = map(float, output.split())
    return f"{seconds:.1f} s, {cpu_seconds:.1f} CPU-s, {kilobytes / 1e6:.2f} GB"


def kos(options: argparse.Namespace) -> None:
    ours = "import hypertaxa; hypertaxa.read(sys.argv[1], metadata=sys.argv[2], kegg_map=sys.argv[3])"
    theirs = "import pandas as pd; pd.read_parquet(sys.argv[1]).groupby('genome').ko.agg(set)"
    print(f"A cohort: {usage(ours, *options.paths, options.map or '')} (the target is 4 s and 1 GB)")
    print(f"pandas, each genome's set of KOs: {usage(theirs, options.paths[0])}")


def growth(options: argparse.Namespace) -> None:
    rng = random.Random(0)
    read = "import hypertaxa; hypertaxa.read(sys.argv[1], **{option: sys.argv[3] for option in sys.argv[2:3]})"
    for scale in (1, 10):
        with TemporaryDirectory() as name:
            folder = Path(name)
            genomes = [f"bin.{number}" for number in range(2000 * scale)]
            pairs = folder / "pairs.tsv"
            pairs.write_text("genome\tko\n" + "".join(f"{genome}\tK00001\n" for genome in genomes))

            clades = [f"bin.{number}:1" for number in range(10_000 * scale)]
            while len(clades) > 1:
                clades = [f"({','.join(clades[start : start + 2])}):0.5" for start in range(0, len(clades), 2)]
            (folder / "tree.nwk").write_text(clades[0] + ";")
            print(f"A tree of {10_000 * scale:,} tips: {usage(read, pairs, 'tree', folder / 'tree.nwk')}")

            rows = [["genome", *(f"column{number}" for number in range(200))]]
            for genome in genomes:
                numbers = [f"{rng.random():.4f}" for _ in range(150)]
                rows.append([genome, *numbers, *rng.choices(["soil", "sea", "gut", ""], k=50)])
            (folder / "facts.tsv").write_text("".join("\t".join(row) + "\n" for row in rows))
            print(f"200 columns of {len(genomes):,} genomes: {usage(read, pairs, 'metadata', folder / 'facts.tsv')}")

            (folder / "koala").mkdir()
            for genome in genomes[: 500 * scale]:
                genes = (f"g{gene}\tK{rng.randrange(9999):05d}\n" if gene % 2 else f"g{gene}\n" for gene in range(3000))
                (folder / "koala" / f"{genome}.txt").write_text("".join(genes))
            print(f"{500 * scale:,} files of 3,000 genes (CPU-s without the workers): {usage(read, folder / 'koala')}")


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
    parts = {part.__name__: part for part in (tables, kos, growth, sbml, eggnog, inspect, place)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("paths", nargs="*", type=Path)
    parser.add_argument("--map")
    parser.add_argument("--against", default="kegg")
    parser.add_argument("--files", type=int)
    options = parser.parse_args()
    parts[options.part](options)


if __name__ == "__main__":
    main()
