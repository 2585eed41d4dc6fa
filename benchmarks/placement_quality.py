"""How often `place` is right, and whether its support can be believed.

    python -m benchmarks.placement_quality DATA [--tasks NAME...] [--method NAME] [--seed N]

DATA is the folder of real cohorts. The constants of support were chosen on the tasks `hidden`, `archaea`, `fox` and
`other-domain`. The others had no part in that.
"""

import argparse
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import hypertaxa
from benchmarks.reference_data import MAP, read_archaea, read_kegg
from hypertaxa.cohort import Cohort
from hypertaxa.methods import find_method, fit
from hypertaxa.methods.tiling import blocks
from hypertaxa.placement import LEAST_SUPPORT, default_method
from hypertaxa.placement.lineages import Genes
from hypertaxa.placement.search import distance_rows, search
from hypertaxa.placement.support import Calibration, class_codes
from hypertaxa.placement.trials import thinned

CONFIDENT = 0.9
RANKS = ["domain", "phylum", "class", "order", "family", "genus"]


def thinned_copies(cohort: Cohort, rows: np.ndarray, completeness: np.ndarray, rng: np.random.Generator) -> Cohort:
    """Copies of some organisms, with no KOs, that keep each hyperedge with the given chance."""
    names = tuple(f"{number:09}" for number in range(len(rows)))
    return Cohort(names, cohort.hyperedges, thinned(cohort.membership[rows], completeness, rng), origin=cohort.origin)


def placed(queries: Cohort, reference: Cohort, method: str | None, seed: int) -> pd.DataFrame:
    """A row for each query and each level at which its class is known: the support, and whether the class is right."""
    table = hypertaxa.place(queries, reference, method=method, neighbours=1, min_support=0, seed=seed)
    results = []
    for level in RANKS:
        truth = queries.taxonomy[level].to_numpy()
        outcome = {
            "level": level,
            "is_new": ~queries.taxonomy[level].isin(reference.taxonomy[level]).to_numpy(),
            "is_right": table[f"predicted_{level}"] == truth,
            "support": table[f"support_{level}"],
        }
        results.append(pd.DataFrame(outcome)[pd.notna(truth)])
    return pd.concat(results)


def each_hidden(
    cohort: Cohort, method: str | None, seed: int, hides: str | None = None, completeness: float = 1
) -> pd.DataFrame:
    """The same for a cohort of hyperedges in which each organism is hidden from itself, or from its class at `hides`.

    The finest classes are split in two halves, and each half gets a calibration that was trained on the other.
    """
    rng = np.random.default_rng(seed)
    classes = class_codes(cohort.taxonomy)
    alone = np.arange(len(cohort))
    finest = np.where(classes[-1] < 0, classes[-1].max() + 1 + alone, classes[-1])
    groups = alone if hides is None else np.where(cohort.taxonomy[hides].isna(), -1 - alone, finest)
    halves = rng.integers(2, size=finest.max() + 1)[finest]
    chosen = find_method(method or default_method(cohort, cohort))
    state = fit(cohort, chosen, seed=seed)
    results = []
    for half in (0, 1):
        sources = np.flatnonzero(halves == half)
        queries = thinned_copies(cohort, sources, np.full(len(sources), completeness), rng)

        def hidden(rows: slice, sources: np.ndarray = sources) -> np.ndarray:
            return groups == groups[sources[rows], None]

        rows = zip(blocks(len(queries)), distance_rows(queries, cohort, chosen, state), strict=True)
        proposed = search((np.where(hidden(span), np.inf, block) for span, block in rows), classes, 1).proposed
        genes = Genes.of(queries, cohort)
        calibration = Calibration(genes.reference, classes, seed, trainees=np.flatnonzero(halves != half))
        support = calibration.support(genes.queries, proposed, hidden).chance
        for index, (level, codes) in enumerate(zip(cohort.taxonomy, classes, strict=True)):
            truth = codes[sources]
            outcome = {
                "level": level,
                "is_new": ~((codes == truth[:, None]) & ~hidden(slice(None))).any(axis=1),
                "is_right": codes[proposed[index]] == truth,
                "support": support[index],
            }
            results.append(pd.DataFrame(outcome)[truth >= 0])
    return pd.concat(results)


def summarise(outcomes: pd.DataFrame) -> pd.DataFrame:
    """By level. `middle` are the calls with support from 0.7 to 0.9."""

    def figures(group: pd.DataFrame) -> pd.Series:
        called = group[group.support >= LEAST_SUPPORT]
        confident = group[group.support >= CONFIDENT]
        middle = group[group.support.between(0.7, CONFIDENT)]
        return pd.Series(
            {
                "queries": len(group),
                "new": group.is_new.mean(),
                "nearest_right": group.is_right[~group.is_new].mean(),
                "called": len(called) / len(group),
                "support": called.support.mean(),
                "right": called.is_right.mean(),
                "confident": len(confident) / len(group),
                "confident_right": confident.is_right.mean(),
                "middle_support": middle.support.mean(),
                "middle_right": middle.is_right.mean(),
            }
        )

    return outcomes.groupby("level", sort=False).apply(figures, include_groups=False).astype({"queries": int})


def tasks(data: Path) -> dict[str, Callable[[str | None, int], pd.DataFrame]]:
    @cache
    def kegg(taxonomy: str = "taxonomy.tsv") -> Cohort:
        return read_kegg(data, taxonomy)

    @cache
    def genomes(name: str) -> Cohort:
        cohort = hypertaxa.read(data / "cohorts" / name / "kos.parquet", kegg_map=data / MAP, skip_empty=True)
        table = pd.read_csv(data / "cohorts" / name / "metadata.tsv", sep="\t", index_col=0)
        return replace(cohort, taxonomy=table[RANKS], metadata=table.filter(["completeness", "watermass"]))

    def split(cohort: Cohort, is_query: np.ndarray) -> tuple[Cohort, Cohort]:
        return cohort.take(np.flatnonzero(is_query)), cohort.take(np.flatnonzero(~is_query))

    @cache
    def archaea() -> tuple[Cohort, Cohort]:
        cohort = read_archaea(data, ["taxonomy"], kegg_map=data / MAP)
        return split(cohort, np.char.startswith(cohort.organisms, "GCA"))

    def ocean() -> tuple[Cohort, Cohort]:
        return split(genomes("ocean"), genomes("ocean").metadata["watermass"].to_numpy() == "STW")

    def other_domain() -> tuple[Cohort, Cohort]:
        cohort = kegg("taxonomy_gtdb.tsv")
        return tuple(cohort.take(np.flatnonzero(cohort.taxonomy["domain"] == name)) for name in ("Archaea", "Bacteria"))

    return {
        "hidden": lambda *choice: each_hidden(kegg(), *choice),
        "hidden-half": lambda *choice: each_hidden(kegg(), *choice, completeness=0.5),
        "hidden-genus": lambda *choice: each_hidden(kegg(), *choice, hides="C4"),
        "archaea": lambda *choice: placed(*archaea(), *choice),
        "fox": lambda *choice: placed(genomes("fox"), kegg("taxonomy_gtdb.tsv"), *choice),
        "other-domain": lambda *choice: placed(*other_domain(), *choice),
        "img": lambda *choice: placed(genomes("img"), kegg("taxonomy_gtdb.tsv"), *choice),
        "fox-on-img": lambda *choice: placed(genomes("fox"), genomes("img"), *choice),
        "ocean": lambda *choice: placed(*ocean(), *choice),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--tasks", nargs="+", choices=list(tasks(Path())))
    parser.add_argument("--method")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    known = tasks(options.data)
    for name in options.tasks or known:
        figures = summarise(known[name](options.method, options.seed))
        print(name, figures.to_string(float_format="%.3f"), "", sep="\n", flush=True)


if __name__ == "__main__":
    main()
