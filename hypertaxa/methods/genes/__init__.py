"""The methods that compare organisms by all their KOs. docs/hypertaxa-method.md gives the formulas."""

import numpy as np
from scipy.sparse import csr_array

from hypertaxa.cohort import Arrays, Cohort
from hypertaxa.methods.genes import model
from hypertaxa.methods.genes.inventory import Inventory
from hypertaxa.methods.kernels.sets import jaccard
from hypertaxa.methods.method import Embedding, Method, Parameters, Representation, Tile, Training
from hypertaxa.methods.weighted_overlap import dissimilarities

_LEAST_SIMILARITY = 1 / 16  # Puts genomes that share nothing at 4, and not at infinity.


def _presence(state: Arrays, organisms: Cohort) -> csr_array:
    return organisms.on_covered_kos().ko_membership.astype(np.int8)


def _fit(cohort: Cohort, parameters: Parameters, training: Training) -> Arrays:
    return model.fit(Inventory.of_covered_kos(cohort))


def _filled_in(state: Arrays, organisms: Cohort) -> csr_array:
    return model.Model(state).features(Inventory.of_covered_kos(organisms))


def _by_ko(features: csr_array, organisms: Cohort) -> Embedding:
    return features, organisms.on_covered_kos().kos


def _log_distances(a: csr_array, b: csr_array) -> Tile:
    """About −ln K, which grows in step with time. Square roots are rounded alike on every machine; `log` is not."""
    unshared = dissimilarities(a, b, filled_in=True)
    return (unshared / np.sqrt(1 + _LEAST_SIMILARITY - unshared)).astype(np.float32)


METHODS = (
    Method(
        "ko-jaccard",
        "genes",
        "Presence of each KO; Jaccard",
        Representation("kos", _presence, embedding=_by_ko, reads="kos"),
        jaccard,
    ),
    Method(
        "hypertaxa-ko",
        "genes",
        "KOs weighted by how seldom and how independently they change; fills in what an incomplete genome lacks",
        Representation("weighted-kos", _filled_in, _fit, _by_ko, reads="kos", uses_completeness=True),
        _log_distances,
    ),
)
