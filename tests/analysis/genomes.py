"""Simulated genomes for the tests of the statistics."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import pdist, squareform

from hypertaxa.analysis import groups
from hypertaxa.cohort import Cohort
from hypertaxa.phylogeny import Phylogeny


def ids(count):
    return [f"g{number:04}" for number in range(count)]


def cohort_of(held, **details):
    """Column c of the boolean matrix is the KO numbered c."""
    kos = {
        name: [f"K{column:05}" for column in np.flatnonzero(row)]
        for name, row in zip(ids(len(held)), held, strict=True)
    }
    for table in "taxonomy", "metadata":
        if table in details:
            details[table] = pd.DataFrame(details[table]).set_axis(ids(len(held)))
    return Cohort.from_kos(kos, **details)


def with_metadata(cohort, **columns):
    return replace(cohort, metadata=pd.DataFrame(columns).set_axis(cohort.organisms))


def jaccard(cohort):
    held = cohort.ko_membership if cohort.has_kos else cohort.membership
    return squareform(pdist(held.toarray(), "jaccard")).astype(np.float32)


def grouped(cohort, group_count=None):
    matrix = jaccard(cohort)
    ward = pd.DataFrame(linkage(squareform(matrix), "ward"), columns=["left", "right", "height", "size"])
    return groups.ANALYSIS.compute(cohort, matrix, {"linkage": ward}, 0, group_count)


def clumps(sizes, generator, kos=400, noise=0.04):
    """Noisy copies of unrelated genomes, and which each is a copy of."""
    labels = np.repeat(np.arange(len(sizes)), sizes)
    founders = generator.random((len(sizes), kos)) < 0.4
    return founders[labels] ^ (generator.random((len(labels), kos)) < noise), labels


def random_tree(tips, generator, widest=3):
    parents, labels = [], []
    names = iter(generator.permutation(ids(tips)))

    def grow(parent, size):
        node = len(parents)
        parents.append(parent)
        labels.append(str(next(names)) if size == 1 else "")
        if size > 1:
            cuts = np.unique(generator.integers(1, size, generator.integers(1, widest)))
            for part in np.diff([0, *cuts, size]):
                grow(node, part)

    grow(-1, tips)
    lengths = generator.exponential(size=len(parents))
    lengths[0] = 0
    return Phylogeny(np.array(parents, np.int32), lengths, tuple(labels))


def paths_to_tips(tree):
    """Organisms (by id) × nodes: whether the node's branch lies above the organism."""
    above = np.eye(len(tree.parents), dtype=bool)
    for node, parent in enumerate(tree.parents[1:], 1):
        above[node] |= above[parent]
    return above[[tree.labels.index(organism) for organism in sorted(tree.organisms)]]


def evolved(tree, columns, changes, generator):
    """Organisms × two-state traits, each with that many expected changes."""
    switches = generator.poisson(changes * tree.lengths[:, None] / tree.lengths.sum(), (len(tree.lengths), columns))
    return (paths_to_tips(tree).astype(float) @ switches + generator.integers(2, size=columns)) % 2 == 1
