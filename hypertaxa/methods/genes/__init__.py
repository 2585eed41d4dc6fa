"""The methods that compare organisms by all their KOs. docs/hypertaxa-method.md gives the formulas."""

import numpy as np
from scipy.sparse import csr_array

from hypertaxa.cohort import Arrays, Cohort
from hypertaxa.methods.genes import model
from hypertaxa.methods.genes.inventory import Inventory
from hypertaxa.methods.kernels.sets import jaccard
from hypertaxa.methods.method import Embedding, Method, Parameters, Representation, Training
from hypertaxa.methods.weighted_overlap import forgiving_overlap


def _presence(state: Arrays, organisms: Cohort) -> csr_array:
    return Inventory.of_kos(organisms).membership.astype(np.int8)


def _fit(cohort: Cohort, parameters: Parameters, training: Training) -> Arrays:
    return model.fit(Inventory.of_kos(cohort))


def _filled_in(state: Arrays, organisms: Cohort) -> csr_array:
    return model.features(state, Inventory.of_kos(organisms))


def _by_ko(features: csr_array, organisms: Cohort) -> Embedding:
    return features, Inventory.of_kos(organisms).names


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
        forgiving_overlap,
    ),
)
