"""The methods that compare organisms' hyperedges directly: two bags and four kernels."""

from functools import partial

import numpy as np
from scipy.sparse import csr_array

from hypertaxa.cohort import Arrays, Cohort
from hypertaxa.methods.kernels.edit import edit, stratified_edit
from hypertaxa.methods.kernels.sets import cosine, jaccard, manhattan
from hypertaxa.methods.method import Embedding, Method, Representation


def _sized_membership(state: Arrays, organisms: Cohort) -> csr_array:
    """The membership matrix, with each hyperedge's size as its value."""
    sizes = np.diff(organisms.incidence.indptr)
    membership = organisms.membership
    values = sizes.astype(np.min_scalar_type(sizes.max()))[membership.indices]
    return csr_array((values, membership.indices, membership.indptr), shape=membership.shape)


def _by_hyperedge(features: csr_array, organisms: Cohort) -> Embedding:
    return features.sign().astype(np.int8), organisms.labels


_HYPEREDGES = Representation("hyperedges", _sized_membership, embedding=_by_hyperedge)
_kernel = partial(Method, family="kernels", representation=_HYPEREDGES, has_embedding=False)

METHODS = (
    Method("boh-jaccard", "bags", "Presence of each hyperedge; Jaccard", _HYPEREDGES, jaccard),
    Method("boh-manhattan", "bags", "Presence of each hyperedge; Manhattan", _HYPEREDGES, manhattan),
    _kernel("histogram-cosine", summary="Cosine of the hyperedge sets", distances=cosine),
    _kernel("jaccard-kernel", summary="Jaccard index; on sets, the same matrix as boh-jaccard", distances=jaccard),
    _kernel("edit", summary="Edit distance between the sorted hyperedges", distances=edit),
    _kernel("stratified-edit", summary="Edit distance per hyperedge size, averaged", distances=stratified_edit),
)
