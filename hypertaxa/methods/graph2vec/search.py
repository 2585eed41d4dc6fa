"""The paper's search for Graph2Vec's parameters: where it looks, and how it scores a trial without any label."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hypertaxa.methods.euclidean import euclidean
from hypertaxa.methods.graph2vec.inference import infer
from hypertaxa.methods.graph2vec.labels import Labels
from hypertaxa.methods.graph2vec.method import Graph2VecParameters, train

MOST_ROUNDS = 4


def search_space(organisms: int, given: Graph2VecParameters) -> dict[str, Any]:
    """Optuna distributions for the parameters that were not given."""
    from optuna.distributions import FloatDistribution, IntDistribution

    space = {
        "dimensions": IntDistribution(50, 300),
        "rounds": IntDistribution(1, MOST_ROUNDS),
        "epochs": IntDistribution(5, 40),
        "learning_rate": FloatDistribution(0.01, 0.1),
        # On a small cohort, a count near its size would keep only the words that tell nobody apart.
        "min_count": IntDistribution(1, min(1000, max(1, organisms // 5))),
    }
    return {name: values for name, values in space.items() if name not in given.model_fields_set}


def score(documents: Sequence[Labels], cohort_size: int, parameters: Graph2VecParameters, seed: int) -> float:
    """The Hopkins statistic of the training documents' vectors. The documents may have more rounds than are used."""
    documents = [document[: parameters.rounds + 1] for document in documents]
    return hopkins(infer(train(documents, cohort_size, parameters, seed), documents), seed)


def hopkins(points: NDArray[np.float32], seed: int) -> float:
    """Σu / (Σu + Σw): about 0.5 for points spread evenly, and near 1 for tight clusters.

    w is the distance from each of a tenth of the points to the nearest other one. u is the distance to the nearest
    point from as many probes, uniform in the bounding box.
    """
    rng = np.random.default_rng(seed)
    count = max(1, round(len(points) / 10))
    drawn = rng.choice(len(points), count, replace=False)
    probes = rng.uniform(points.min(0), points.max(0), (count, points.shape[1]))
    to_others = euclidean(points[drawn], points)
    to_others[np.arange(count), drawn] = np.inf
    u, w = (float(tile.min(1).sum(dtype=float)) for tile in (euclidean(probes, points), to_others))
    return u / (u + w) if u else 0.0
