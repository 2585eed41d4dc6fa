"""`predict_missing` beside a vote of five neighbours and a network with one hidden layer. Run by benchmarks.genes."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.metrics import average_precision_score, f1_score

from hypertaxa import Cohort, predict_missing
from hypertaxa.methods.genes.inventory import Inventory
from hypertaxa.methods.genes.model import COEFFICIENTS, Model, fit
from hypertaxa.methods.kernels.sets import jaccard

DELETED = 0.3
# For the coefficients: the rank that is hidden, the most genomes in the reference, and the most queries.
TRAINING_SPLITS = [("species", 9999, 100), ("genus", 9999, 150), ("family", 9999, 50)]
TRAINING_SPLITS += [("genus", 30, 25), ("genus", 8, 12), ("genus", 2, 8)]
TRAINING_ROWS = 100_000  # From each cohort.


@dataclass(frozen=True)
class Split:
    """`truth` is what the queries really have, on the KOs that both cohorts are written on."""

    reference: Cohort
    queries: Cohort
    truth: NDArray[np.bool_]


def with_completeness(cohort: Cohort, completeness: NDArray | float) -> Cohort:
    return replace(cohort, metadata=cohort.metadata.assign(completeness=completeness))


def thinned(reference: Cohort, whole: Cohort, kept: NDArray[np.bool_], completeness: NDArray) -> Split:
    truth = whole.ko_membership.toarray()
    queries = replace(with_completeness(whole, completeness), ko_membership=csr_array(truth & kept))
    return Split(reference, queries, truth)


def simulated_gaps(cohort: Cohort, seed: int, one_a_genus: bool) -> Iterator[Split]:
    """Half of the genera are hidden at a time, and their genomes lose KOs at random."""
    rng = np.random.default_rng(seed)
    genus = pd.factorize(cohort.taxonomy["genus"])[0]
    halves = rng.permutation(genus.max() + 1)[genus] % 2
    asked = ~pd.Series(genus).duplicated().to_numpy() | (not one_a_genus)
    for half in 0, 1:
        whole = cohort.take(np.flatnonzero((halves == half) & asked))
        kept = rng.random(whole.ko_membership.shape) >= DELETED
        yield thinned(cohort.take(np.flatnonzero(halves != half)), whole, kept, (1 - DELETED) * whole.completeness)


def real_gaps(ocean: Cohort, seed: int) -> Iterator[Split]:
    """MAGs under 80% complete, against their species' best of 90% or more. Half of the species are hidden at a time."""
    species = ocean.metadata["drep_cluster"].to_numpy()
    completeness = ocean.completeness
    best = {species[row]: row for row in np.argsort(completeness, kind="stable") if completeness[row] >= 90}
    asked = (completeness < 80) & np.isin(species, list(best))
    shuffled = np.random.default_rng(seed).permutation(np.unique(species[asked]))
    for half in shuffled[::2], shuffled[1::2]:
        hidden = np.isin(species, half)
        rows = np.flatnonzero(hidden & asked)
        truth = ocean.ko_membership[[best[name] for name in species[rows]]].toarray()
        yield Split(ocean.take(np.flatnonzero(~hidden)), ocean.take(rows), truth)


def ours(split: Split) -> NDArray:
    calls = predict_missing(split.queries, split.reference, min_probability=0)
    chances = np.zeros(split.truth.shape)
    rows = split.queries.taxonomy.index.get_indexer(calls["organism"])
    chances[rows, pd.Index(split.queries.kos).get_indexer(calls["ko"])] = calls["probability"]
    return chances


def ours_estimating(split: Split) -> NDArray:
    return ours(
        Split(with_completeness(split.reference, np.nan), with_completeness(split.queries, np.nan), split.truth)
    )


def vote(split: Split) -> NDArray:
    known = split.reference.ko_membership
    nearest = np.argsort(jaccard(split.queries.ko_membership, known), axis=1, kind="stable")[:, :5]
    return known.toarray()[nearest].mean(axis=1)


def network(split: Split, epochs: int = 150) -> NDArray:
    """DNNGIOR's kind: 256 hidden units learn to restore reference genomes that lose 10 to 50% of their KOs."""
    import torch

    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    seen = np.unique(split.reference.ko_membership.indices)
    known = torch.tensor(split.reference.ko_membership[:, seen].toarray(), dtype=torch.float32)
    layers = torch.nn.Sequential(torch.nn.Linear(len(seen), 256), torch.nn.ReLU(), torch.nn.Linear(256, len(seen)))
    optimiser = torch.optim.Adam(layers.parameters(), 2e-3, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, epochs)
    for _ in range(epochs):
        for batch in known[torch.randperm(len(known))].split(64):
            kept = batch * (torch.rand_like(batch) > 0.1 + 0.4 * torch.rand(len(batch), 1))
            optimiser.zero_grad()
            torch.nn.functional.binary_cross_entropy_with_logits(layers(kept), batch, weight=1 - kept).backward()
            optimiser.step()
        schedule.step()
    chances = np.zeros(split.truth.shape)
    queries = torch.tensor(split.queries.ko_membership[:, seen].toarray(), dtype=torch.float32)
    chances[:, seen] = layers(queries).sigmoid().detach().numpy()
    torch.set_flush_denormal(False)
    return chances


PREDICTORS: dict[str, Callable[[Split], NDArray]] = {
    "vote of 5": vote,
    "network": network,
    "predict_missing": ours,
    "predict_missing, completeness estimated": ours_estimating,
}


def scores(splits: list[Split], predict: Callable[[Split], NDArray]) -> dict[str, float]:
    """Over all absent KOs. The calibration error is the largest over the tenths of probability."""
    absent = [~split.queries.ko_membership.toarray() for split in splits]
    truth = np.concatenate([split.truth[cells] for split, cells in zip(splits, absent, strict=True)])
    chances = np.concatenate([predict(split)[cells] for split, cells in zip(splits, absent, strict=True)])
    tenths = np.minimum(chances * 10, 9).astype(int)
    errors = np.bincount(tenths, truth - chances) / np.maximum(np.bincount(tenths), 1)
    return {
        "average precision": average_precision_score(truth, chances),
        "F1": f1_score(truth, chances >= 0.5),
        "calibration error": errors[np.abs(errors).argmax()],
    }


def missing(cohorts: Mapping[str, Cohort], seed: int = 1, with_network: bool = True) -> None:
    tasks = {
        "ocean, real gaps (target: average precision 0.80)": real_gaps(cohorts["ocean"], seed),
        "archaea, every genome (targets: F1 0.83, calibration 0.07)": simulated_gaps(cohorts["archaea"], seed, False),
        "archaea, one genome a genus": simulated_gaps(cohorts["archaea"], seed, True),
    }
    compare_predictors(tasks, with_network)


def unseen_gaps(cohorts: Mapping[str, Cohort], seed: int = 1) -> None:
    """On img, which had no part in the model. Its genomes with a genus are taken as complete."""
    img = cohorts["img"]
    named = with_completeness(img.take(img.taxonomy["genus"].notna().to_numpy()), 100.0)
    compare_predictors({"img, one genome a genus": simulated_gaps(named, seed, True)}, with_network=False)


def compare_predictors(tasks: Mapping[str, Iterator[Split]], with_network: bool) -> None:
    for name, task in tasks.items():
        splits = list(task)
        rows = {key: scores(splits, f) for key, f in PREDICTORS.items() if with_network or f is not network}
        print(f"\n{name}: {sum(len(split.queries) for split in splits)} genomes")
        print(pd.DataFrame(rows).T.round(3).to_string(), flush=True)


def complete(cohorts: Mapping[str, Cohort]) -> None:
    """Calls for genomes that should get next to none. No completeness is given."""
    rows = {}

    def count(name: str, cohort: Cohort, chosen: NDArray[np.intp], hidden_rank: str | None = None) -> None:
        cohort = with_completeness(cohort, np.nan)
        reference = cohort
        if hidden_rank:
            classes = cohort.taxonomy[hidden_rank]
            reference = cohort.take(np.flatnonzero(~classes.isin(classes.iloc[chosen])))
        queries = cohort.take(np.sort(chosen))
        calls = predict_missing(queries, reference)["organism"].value_counts().reindex(queries.organisms, fill_value=0)
        rows[name] = {"genomes": len(queries), "mean calls": calls.mean().round(2), "most": calls.max()}

    for name in "archaea", "fox":
        count(f"{name}, 99% complete or more", cohorts[name], np.flatnonzero(cohorts[name].completeness >= 99))
    smallest = np.argsort(cohorts["archaea"].ko_counts, kind="stable")[:10]
    count("the smallest archaea", cohorts["archaea"], smallest)
    count("the smallest archaea, their phyla hidden", cohorts["archaea"], smallest, "phylum")
    smallest = np.argsort(cohorts["kegg"].hyperedge_counts, kind="stable")[:100]
    count("KEGG's smallest, on hyperedges", cohorts["kegg"], smallest)
    count("KEGG's smallest, on hyperedges, their genera hidden", cohorts["kegg"], smallest, "C4")
    print(pd.DataFrame(rows).T.to_string())


def training_examples(cohort: Cohort, rng: np.random.Generator) -> Iterator[pd.DataFrame]:
    """The model's evidence on good genomes that lose up to half of their KOs: singly, or in runs as contigs do."""
    taxonomy = cohort.taxonomy.assign(species=cohort.metadata.get("drep_cluster", cohort.taxonomy["species"]))
    for rank, most_known, most_asked in TRAINING_SPLITS:
        classes = pd.factorize(taxonomy[rank])[0]
        hidden = (rng.random(classes.max() + 1) < 0.3)[classes]
        good = cohort.completeness >= min(95, np.quantile(cohort.completeness, 0.8))
        whole = cohort.take(np.sort(rng.permutation(np.flatnonzero(hidden & good))[:most_asked]))
        reference = cohort.take(np.sort(rng.permutation(np.flatnonzero(~hidden))[:most_known]))
        shares = rng.uniform(0.5, 1, len(whole))
        draws = rng.random(whole.ko_membership.shape)
        draws[::2] = draws[::2, np.arange(len(cohort.kos)) // 4]  # An operon's KOs often have successive numbers.
        split = thinned(reference, whole, draws < shares[:, None], 100 * shares)
        model = Model(fit(Inventory.of_kos(reference)))
        truth = split.truth[:, pd.Index(cohort.kos).get_indexer(model.names)]
        for span, block in model.blocks(Inventory.of_kos(split.queries)):
            queries, columns, terms = model.evidence(block)
            offsets = np.log(1 - block.completeness)[queries]
            yield pd.DataFrame(terms | {"offset": offsets, "truth": truth[span][queries, columns]})


def coefficients(cohorts: Mapping[str, Cohort]) -> None:
    """Fit the logistic regression of the model. scikit-learn's takes no offset."""
    from statsmodels.discrete.discrete_model import Logit

    rng = np.random.default_rng(0)
    tables = [pd.concat(training_examples(cohorts[name], rng)) for name in ("archaea", "ocean", "fox")]
    examples = pd.concat(table.sample(min(len(table), TRAINING_ROWS), random_state=0) for table in tables)
    examples = examples.reset_index(drop=True).astype(float)
    fitted = Logit(examples["truth"], examples[list(COEFFICIENTS)], offset=examples["offset"]).fit(disp=False).params
    print(pd.DataFrame({"in use": COEFFICIENTS, "fitted": fitted.round(2)}))
