"""The whole study beside the paper's 14 methods and evaluation, assembled plainly from the best libraries.

    python -m benchmarks.plain_study COHORT --taxonomy TAXONOMY

The plain study is one process. Its libraries use every core where they can, but the centralities, the evaluation and
the subsamples run on one, while hypertaxa uses all throughout. It reads no file, stores nothing and draws no report.
Its slow parts are timed on a sample and scaled up, and are marked so.

The work is matched as far as it can be: the plain auto-encoders take as many steps as ours, and as many matrices get
subsamples. What the paper's longer training would add is given apart. Two differences remain. A plain step takes one
organism, where a step of our `hgae-hyperedges` takes them all, and no plain auto-encoder embeds the cohort afterwards.
And the plain Doc2Vec trains on every organism to get its vector, where ours trains on 500 and then infers all vectors.
"""

import argparse
import os
import tempfile
from collections.abc import Iterator

import numpy as np
from gensim.models.doc2vec import Doc2Vec, TaggedDocument
from scipy.cluster.hierarchy import cophenet, fcluster, linkage
from scipy.spatial.distance import squareform
from sklearn import metrics

import hypertaxa
from benchmarks import peers
from benchmarks.neural import plain_step_seconds
from benchmarks.plain_autoencoder import EPOCHS
from benchmarks.timing import HYPERTAXA, best, watched
from hypertaxa.cohort import Cohort
from hypertaxa.evaluation.levels import Level, plan_levels
from hypertaxa.methods.graph2vec.method import Graph2VecParameters

AUTOENCODERS = ("hgae-hyperedges", "hgae-complete", "hgae-onehot")
SAMPLE = 400
DISTINCT_MATRICES = 13
CORES = os.cpu_count() or 1
ON_ONE_CORE = ("Centralities", "Evaluation", "Subsamples")


def set_distances(cohort: Cohort) -> list[np.ndarray]:
    present = cohort.membership.toarray().astype(np.float32)
    shared = present @ present.T
    sizes = present.sum(axis=1)
    both = np.add.outer(sizes, sizes)
    return [1 - shared / (both - shared), both - 2 * shared, 1 - shared / np.sqrt(np.outer(sizes, sizes))]


def bags(sample: Cohort) -> None:
    for _, graph in peers.graphs(sample):
        for measure in peers.degree_centrality, peers.betweenness, peers.pagerank:
            measure(graph)


def graph2vec(sample: Cohort, graphs: list) -> None:
    """With hypertaxa's own cheap defaults, and not the paper's."""
    settings = Graph2VecParameters()
    documents = []
    for number, (compounds, graph) in enumerate(graphs):
        labels = [sample.compounds[compound] for compound in compounds]
        around = [" ".join(sorted(labels[other] for other in others)) for others in graph.get_adjlist()]
        words = labels + [f"{own}:{others}" for own, others in zip(labels, around, strict=True)]
        documents.append(TaggedDocument(words, [number]))
    options = {"vector_size": settings.dimensions, "epochs": settings.epochs, "min_count": len(sample) // 50}
    Doc2Vec(documents, dm=0, sample=1e-4, workers=CORES, **options)


def evaluation(matrix: np.ndarray, levels: list[Level]) -> None:
    trees = {}
    for level in levels:
        square = matrix[np.ix_(level.rows, level.rows)]
        if (key := level.rows.tobytes()) not in trees:
            condensed = squareform(square, checks=False).astype(float)
            trees[key] = linkage(condensed, "ward")
            cophenet(trees[key], condensed)
        for k in level.window:
            cut = fcluster(trees[key], k, "maxclust")
            metrics.silhouette_score(square, cut, metric="precomputed")
            if level.scored:
                metrics.homogeneity_score(level.classes, cut)


def subsample(matrix: np.ndarray, levels: list[Level]) -> None:
    trees = {}
    for level in levels:
        drawn = np.sort(np.random.default_rng(0).choice(len(level.rows), int(0.8 * len(level.rows)), replace=False))
        rows = level.rows[drawn]
        if (key := rows.tobytes()) not in trees:
            trees[key] = linkage(squareform(matrix[np.ix_(rows, rows)], checks=False), "ward")
        if level.scored:
            metrics.homogeneity_score(level.classes[drawn], fcluster(trees[key], len(level.class_names), "maxclust"))


def parts(cohort: Cohort, study: hypertaxa.Study, step_seconds: dict[str, float]) -> Iterator[tuple[str, float, str]]:
    sample = cohort.take(slice(None, None, max(len(cohort) // SAMPLE, 1)))
    scale = len(cohort) / len(sample)
    how = f"scaled from {len(sample)} organisms"
    yield "Centralities (igraph)", scale * best(lambda: bags(sample), 1)[0], how
    degrees = (cohort.membership.astype(np.float32) @ cohort.incidence).toarray()
    yield "Euclidean distances (BLAS)", 4 * best(lambda: metrics.euclidean_distances(degrees), 1)[0], "4 × one bag"
    seconds, matrices = best(lambda: set_distances(cohort), 1)
    yield "Set distances (BLAS)", seconds, "whole"
    texts = [[peers.words(sample)], peers.strata(sample)]
    seconds = best(lambda: [peers.edit(text, [list(words) for words in text], CORES) for text in texts], 1)[0]
    yield "Two edit kernels (RapidFuzz)", seconds * scale**2 / 2, how
    graphs = peers.graphs(sample)
    yield "graph2vec (gensim)", scale * best(lambda: graph2vec(sample, graphs), 1)[0], how
    for name, seconds in step_seconds.items():
        steps = study.results[name]["training"]["step"].max()
        yield f"{name} (torch-geometric)", steps * seconds, f"{steps} steps, scaled from 100"
    seconds = best(lambda: evaluation(matrices[0], plan_levels(cohort.taxonomy)), 1)[0]
    yield "Evaluation (SciPy, scikit-learn)", DISTINCT_MATRICES * seconds, f"{DISTINCT_MATRICES} × one matrix"
    subsamples = len(study.tables["resamples"].drop_duplicates(["method", "resample"]))
    twins = study.tables["resamples"].query("method == 'jaccard-kernel'")["resample"].nunique()
    seconds = best(lambda: subsample(matrices[0], plan_levels(cohort.taxonomy)), 1)[0]
    yield "Subsamples (SciPy, scikit-learn)", (subsamples - twins) * seconds, f"{subsamples - twins} × one"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cohort")
    parser.add_argument("--taxonomy", required=True)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as out:
        ours = watched(HYPERTAXA, "run", options.cohort, "--taxonomy", options.taxonomy, "--out", out)
        study = hypertaxa.open_study(out)
    cohort = study.cohort
    step_seconds = {name: plain_step_seconds(cohort, name, "cpu") for name in AUTOENCODERS}
    print("| Part of the plain study | Seconds | Timed |\n|---|---|---|")
    total = 0.0
    spread = 0.0
    for name, seconds, how in parts(cohort, study, step_seconds):
        print(f"| {name} | {seconds:,.0f} | {how} |", flush=True)
        total += seconds
        spread += seconds / CORES if name.startswith(ON_ONE_CORE) else seconds
    print(f"\nPlain: {total:,.0f} s. hypertaxa, with its own method and the report: {ours}.")
    print(f"Like for like: {total / ours.wall:.1f}× (target 6×).")
    print(f"If the plain study's one-core parts were spread perfectly over all cores: {spread / ours.wall:.1f}×.")
    print(f"The paper's schedule would train for {sum(step_seconds.values()) * EPOCHS * len(cohort):,.0f} s.")


if __name__ == "__main__":
    main()
