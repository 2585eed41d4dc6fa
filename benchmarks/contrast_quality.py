"""False and true discoveries of `hypertaxa.contrast` on real genes, beside Fisher's test.

    python -m benchmarks.contrast_quality DATA [--traits 40] [--seed 1000]

DATA is the folder of reference data. The null traits and the losses of genes are simulated.
"""

import argparse
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.stats import false_discovery_control, hypergeom

import hypertaxa
from benchmarks.reference_data import read_archaea, read_genomes, read_kegg
from hypertaxa import Cohort

Trait = NDArray[np.bool_]

DISCOVERY = 0.05
SMALLEST_SHARE = 0.08
HEME_O_SYNTHASE = "R07411"
OXOBUTANOATE_SYNTHASE = "R01199"
MCR = ["K00399", "K00401", "K00402"]


def read_cohort(data: Path, name: str) -> Cohort:
    if name == "kegg":
        return read_kegg(data)
    if name == "archaea":
        return read_archaea(data, ["taxonomy", "metadata", "tree"])
    return read_genomes(data, name, tree=data / "cohorts/fox/tree.nwk" if name == "fox" else None)


def summed_from_the_root(cohort: Cohort, steps: NDArray) -> NDArray:
    """Each organism's sum of a value on each branch above it."""
    sums = steps.astype(float)
    for node, parent in enumerate(cohort.tree.parents[1:], 1):
        sums[node] += sums[parent]
    return pd.Series(sums, cohort.tree.labels).drop("").loc[list(cohort.organisms)].to_numpy()


def markov(cohort: Cohort, generator: np.random.Generator) -> Trait:
    """A two-state chain with 5 to 100 expected changes."""
    lengths = cohort.tree.lengths
    changes = generator.poisson(generator.choice([5, 10, 20, 50, 100]) * lengths / lengths.sum())
    return summed_from_the_root(cohort, changes) % 2 == 1


def brownian(cohort: Cohort, generator: np.random.Generator) -> Trait:
    values = summed_from_the_root(cohort, generator.normal(scale=np.sqrt(cohort.tree.lengths)))
    return values > np.quantile(values, generator.uniform(0.5, 0.85))


def families(cohort: Cohort, generator: np.random.Generator) -> Trait:
    codes, names = pd.factorize(cohort.taxonomy["family"])
    return (generator.random(len(names)) < generator.uniform(0.2, 0.5))[codes]


def scattered(cohort: Cohort, generator: np.random.Generator) -> Trait:
    return generator.random(len(cohort)) < generator.uniform(0.2, 0.5)


def drawn(kind: Callable[..., Trait], cohort: Cohort, generator: np.random.Generator) -> Trait:
    while True:
        trait = kind(cohort, generator)
        if SMALLEST_SHARE < trait.mean() < 1 - SMALLEST_SHARE:
            return trait


def of_the_trait(cohort: Cohort, trait: Trait, features: str = "kos") -> pd.DataFrame:
    table = hypertaxa.contrast(cohort, pd.Series(np.where(trait, "yes", "no"), cohort.organisms), features)
    return table[table["group"] == "yes"].reset_index(drop=True)


def discovers(cohort: Cohort, trait: Trait) -> bool:
    return bool((of_the_trait(cohort, trait)["q"] < DISCOVERY).any())


def fisher_discovers(cohort: Cohort, trait: Trait) -> bool:
    within = cohort.ko_membership[np.flatnonzero(trait)].sum(axis=0)
    null = hypergeom(len(cohort), cohort.ko_membership.sum(axis=0), trait.sum())
    p = np.minimum(2 * np.minimum(null.cdf(within), null.sf(within - 1)), 1)
    return bool((false_discovery_control(p) < DISCOVERY).any())


def views(cohort: Cohort) -> dict[str, Cohort]:
    return {
        "tree and taxonomy": cohort,
        "tree": replace(cohort, taxonomy=pd.DataFrame()),
        "taxonomy": replace(cohort, tree=None),
    }


def null_rates(whole: Cohort, count: int, generator: np.random.Generator) -> pd.DataFrame:
    cohorts = views(whole) | {"taxonomy to order": replace(whole, tree=None, taxonomy=whole.taxonomy.loc[:, :"order"])}
    rates = {}
    for kind in markov, brownian, families:
        traits = [drawn(kind, whole, generator) for _ in range(count)]
        found = {name: sum(discovers(cohort, trait) for trait in traits) for name, cohort in cohorts.items()}
        rates[kind.__name__] = found | {"Fisher": sum(fisher_discovers(whole, trait) for trait in traits)}
    return pd.DataFrame(rates)


def thinned(cohort: Cohort, kept: NDArray[np.float64], generator: np.random.Generator) -> Cohort:
    """Each genome keeps that share of its KOs, and its completeness is known to within a few points."""
    held = cohort.ko_membership.toarray() & (generator.random(cohort.ko_membership.shape) < kept[:, None])
    completeness = (cohort.completeness * kept + generator.normal(0, 3, len(kept))).clip(0, 100)
    metadata = pd.DataFrame({"completeness": completeness}, cohort.organisms)
    return replace(cohort, ko_membership=csr_array(held), metadata=metadata)


def incomplete_rates(archaea: Cohort, count: int, generator: np.random.Generator) -> pd.DataFrame:
    """The trait's genomes lose 20 to 45% of their KOs."""
    rates = {}
    for kind in scattered, markov:
        found = []
        for _ in range(count):
            trait = drawn(kind, archaea, generator)
            cohort = thinned(archaea, np.where(trait, generator.uniform(0.55, 0.8, len(trait)), 1), generator)
            unknown = replace(cohort, metadata=pd.DataFrame())
            found.append([discovers(cohort, trait), discovers(unknown, trait), fisher_discovers(cohort, trait)])
        rates[kind.__name__] = np.sum(found, axis=0)
    return pd.DataFrame(rates, ["completeness given", "completeness unknown", "Fisher"])


def report_aerobes(data: Path) -> None:
    folder = data / "kegg"
    cohort = hypertaxa.read(
        folder / "cohort.parquet",
        taxonomy=folder / "taxonomy.tsv",
        metadata=folder / "traits.tsv",
        tree=folder / "tree_bacteria.nwk",
    )
    oxygen = cohort.metadata["oxygen"].dropna()
    cohort = cohort.select(oxygen.index.intersection(cohort.tree.organisms))
    mapped = hypertaxa.read(data / "cohorts/fox/kos.parquet", kegg_map=folder / "kgml/ko01100_2022-03-17.xml.gz")
    for name, view in views(cohort).items():
        table = of_the_trait(view, (cohort.metadata["oxygen"] == "aerobe").to_numpy(), "hyperedges")
        discovered = table["feature"][table["q"] < DISCOVERY]
        reactions = set(" ".join(mapped.annotations["reactions"].reindex(discovered).dropna()).split())
        known = sorted(reactions & {HEME_O_SYNTHASE, OXOBUTANOATE_SYNTHASE})
        print(f"{len(cohort)} aerobes and anaerobes, by {name}: {len(discovered)} discoveries, with {known}")


def report_methanogens(archaea: Cohort) -> None:
    """The column is made from the names of classes and orders, not from the genes."""
    taxonomy = archaea.taxonomy
    trait = taxonomy["class"].str.startswith("Methano") | (taxonomy["order"] == "Methanomassiliicoccales")
    for name, view in views(archaea).items():
        table = of_the_trait(view, trait.to_numpy())
        mcr = table[table["feature"].isin(MCR)]
        print(f"Methanogens, by {name}: Mcr at ranks {list(mcr.index + 1)}, q up to {mcr['q'].max():.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--traits", type=int, default=40)
    parser.add_argument("--seed", type=int, default=1000)
    options = parser.parse_args()
    generator = np.random.default_rng(options.seed)
    archaea = read_cohort(options.data, "archaea")
    report_aerobes(options.data)
    report_methanogens(archaea)
    print(f"\nOf {options.traits} traits whose genomes are less complete, those with any discovery:")
    print(incomplete_rates(archaea, options.traits, generator))
    for name, cohort in ("archaea", archaea), ("fox", read_cohort(options.data, "fox")):
        print(f"\nOf {options.traits} null traits on {name}, those with any discovery:")
        print(null_rates(cohort, options.traits, generator))


if __name__ == "__main__":
    main()
