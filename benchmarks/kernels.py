"""Each kernel beside its fastest peer, on one thread, with a check that both give the same numbers.

    python -m benchmarks.kernels COHORT --taxonomy TAXONOMY [--only edit]

Peers get their input ready-made (strings, packed bits, graphs), outside the clock. Each time is the best of three.
"""

import argparse
from collections.abc import Iterator
from typing import Any

import fastcluster
import numpy as np
import simsimd
from scipy.linalg.blas import ssyrk
from scipy.spatial.distance import squareform
from sklearn.metrics import euclidean_distances, silhouette_score
from threadpoolctl import threadpool_limits

import hypertaxa
from benchmarks import peers
from benchmarks.timing import best
from hypertaxa.cohort import Cohort
from hypertaxa.evaluation.fidelity import Fidelity
from hypertaxa.evaluation.levels import plan_levels
from hypertaxa.evaluation.matrix import row_blocks
from hypertaxa.evaluation.ward import ward_trees
from hypertaxa.methods import METHODS
from hypertaxa.methods.tiling import TILE_SIZE, blocks, upper_tiles

Race = tuple[str, str, float, float, str, float | None]  # Work, peer, our time, the peer's, their unit, the target.
PEER_ROWS = 64  # RapidFuzz is timed on this many rows of the tile.


def features(method: str, cohort: Cohort) -> Any:
    return METHODS[method].representation.features({}, cohort)


def two_blocks(cohort: Cohort) -> list[Cohort]:
    drawn = np.random.default_rng(0).permutation(len(cohort))[: 2 * TILE_SIZE]
    return [cohort.take(np.sort(half)) for half in np.array_split(drawn, 2)]


def edit(cohort: Cohort) -> Iterator[Race]:
    left, right = two_blocks(cohort)
    for method, as_text in ("edit", lambda part: [peers.words(part)]), ("stratified-edit", peers.strata):
        a = features(method, left)
        b = features(method, right)
        ours, tile = best(lambda method=method, a=a, b=b: METHODS[method].distances(a, b))
        step = max(len(left) // PEER_ROWS, 1)
        texts = as_text(left.take(slice(None, None, step))), as_text(right)
        theirs, expected = best(lambda texts=texts: peers.edit(*texts))
        np.testing.assert_allclose(tile[::step], expected, rtol=1e-6)
        yield f"{method} tile", "RapidFuzz cdist", 1e6 * ours / tile.size, 1e6 * theirs / expected.size, "µs a pair", 15


def jaccard(cohort: Cohort) -> Iterator[Race]:
    spans = blocks(len(cohort))
    dense = cohort.membership.toarray()
    parts = [features("boh-jaccard", cohort.take(span)) for span in spans]
    bits = [np.packbits(dense[span], axis=1) for span in spans]
    tiles = list(upper_tiles(len(spans)))
    ours, found = best(lambda: [METHODS["boh-jaccard"].distances(parts[i], parts[j]) for i, j in tiles])
    options = {"metric": "jaccard", "dtype": "bin8", "out_dtype": "float32", "threads": 1}
    theirs, expected = best(lambda: [simsimd.cdist(bits[i], bits[j], **options) for i, j in tiles])
    np.testing.assert_allclose(found[0], np.asarray(expected[0]), atol=1e-6)
    yield "Jaccard, all tiles", "SimSIMD cdist", 1e3 * ours, 1e3 * theirs, "ms", 2.5
    floats = np.asfortranarray(dense, np.float32)
    yield "Jaccard, all tiles", "float32 syrk", 1e3 * ours, 1e3 * best(lambda: ssyrk(1, floats))[0], "ms", 5


def centralities(cohort: Cohort) -> Iterator[Race]:
    sample = cohort.take(slice(None, None, max(len(cohort) // 300, 1)))
    graphs = peers.graphs(sample)
    for method, measure, target in ("bon-betweenness", peers.betweenness, 5), ("bon-pagerank", peers.pagerank, 3):
        ours, found = best(lambda method=method: features(method, sample))
        theirs, expected = best(lambda measure=measure: [measure(graph) for _, graph in graphs])
        for row, (compounds, _), values in zip(found.toarray(), graphs, expected, strict=True):
            np.testing.assert_allclose(row[compounds], values, rtol=1e-5, atol=1e-12)
        yield method, "igraph", 1e3 * ours / len(sample), 1e3 * theirs / len(sample), "ms an organism", target


def euclidean(cohort: Cohort) -> Iterator[Race]:
    a, b = (features("bon-pagerank", part) for part in two_blocks(cohort))
    ours, tile = best(lambda: METHODS["bon-pagerank"].distances(a, b))
    dense = a.toarray(), b.toarray()
    theirs, expected = best(lambda: euclidean_distances(*dense))
    np.testing.assert_allclose(tile, expected, atol=1e-6)
    yield "Euclidean tile of a bag", "scikit-learn", 1e3 * ours, 1e3 * theirs, "ms", 2


def silhouettes(cohort: Cohort) -> Iterator[Race]:
    level = plan_levels(cohort.taxonomy)[-2]
    matrix = hypertaxa.distances(cohort.take(level.rows), "boh-jaccard").to_numpy()
    rows = np.arange(len(level.rows))
    [tree] = ward_trees(matrix, [rows])
    cuts = [tree.cut(k) for k in level.window]

    def all_cuts() -> np.ndarray:
        fidelity = Fidelity(tree, rows, level.window[-1])
        for start, block in row_blocks(matrix):
            fidelity.add(start, block)
        return fidelity.silhouettes()[level.window]

    ours, found = best(all_cuts)
    theirs, expected = best(lambda: [silhouette_score(matrix, cut, metric="precomputed") for cut in cuts])
    np.testing.assert_allclose(found, expected, atol=1e-5)
    yield f"Silhouettes of {len(cuts)} cuts at {level.name}", "scikit-learn", 1e3 * ours, 1e3 * theirs, "ms", 20


def ward(cohort: Cohort) -> Iterator[Race]:
    matrix = hypertaxa.distances(cohort, "boh-jaccard").to_numpy()
    rows = np.arange(len(cohort))
    condensed = squareform(matrix, checks=False).astype(float)
    ours, [tree] = best(lambda: ward_trees(matrix, [rows]))
    theirs, expected = best(lambda: fastcluster.linkage(condensed, "ward"))
    np.testing.assert_array_equal(tree.linkage, expected)
    yield "Ward's linkage", "fastcluster", 1e3 * ours, 1e3 * theirs, "ms", 2


def main() -> None:
    races = {race.__name__: race for race in (edit, jaccard, centralities, euclidean, ward, silhouettes)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cohort")
    parser.add_argument("--taxonomy", required=True)
    parser.add_argument("--map")
    parser.add_argument("--only", nargs="+", choices=races, default=list(races))
    options = parser.parse_args()
    cohort = hypertaxa.read(options.cohort, taxonomy=options.taxonomy, kegg_map=options.map)
    print("| Work | Peer | hypertaxa | The peer | Unit | Ratio | Target |\n|---|---|---|---|---|---|---|")
    with threadpool_limits(1):
        for name in options.only:
            for work, peer, ours, theirs, unit, target in races[name](cohort):
                print(f"| {work} | {peer} | {ours:.3g} | {theirs:.4g} | {unit} | {theirs / ours:.1f}× | {target}× |")


if __name__ == "__main__":
    main()
