"""What speaks for or against the class of a genome's closest match.

"Genes" here are KOs or hyperedges. Closeness is the cosine of two sets of them, since losing genes at random scales
all of a genome's cosines alike.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hypertaxa.methods.kernels.sets import cosine
from hypertaxa.methods.tiling import blocks
from hypertaxa.neighbours import Neighbours, nearest

# Given some rows of the queries, the reference organisms that each may not see.
Hidden = Callable[[slice], NDArray[np.bool_]]
Floats = NDArray[np.float64]
Bits = NDArray[np.uint64]

_NEIGHBOURHOOD = 100
_VOTERS = 10
_CLASS_MEMBERS = 12  # The nearest members of a class, whose genes together stand for it.
# Added before a logarithm, so that differences too small to matter stay small.
_DISTANCE_FLOOR = 0.01
_SHARE_FLOOR = 0.003
_LEAST_COSINE = 0.001


class Figures(NamedTuple):
    """Each has a value for every query. The rival is the closest organism of another class."""

    log_distance: Floats
    log_unmatched: Floats  # The share of the query's genes that the match lacks.
    log_unmatched_by_class: Floats
    log_margin: Floats  # By how much the match is closer than the rival.
    votes: Floats  # The share of the closest organisms that are of the match's class.
    log_relative_size: Floats
    # Of the genes that only the match has, and of those that only the rival has, the share that the query has, over
    # its share of those that both have. Neither lost nor foreign genes change these much.
    like_match: Floats
    like_rival: Floats


@dataclass(frozen=True)
class Evidence:
    """At one level."""

    classes: NDArray[np.intp]  # Of each query's closest match that has one, or −1.
    figures: Figures


def gather_evidence(
    queries: csr_array, reference: csr_array, classes: NDArray[np.intp], hidden: Hidden | None = None
) -> list[Evidence]:
    """The evidence at each level. `classes` is levels × reference organisms, with −1 for no class."""
    has_lineage = classes.max(axis=0) >= 0
    closest = Neighbours.stacked(
        nearest(cosine(queries[span], reference), _NEIGHBOURHOOD, allowed=_visible(has_lineage, hidden, span))
        for span in blocks(queries.shape[0])
    )
    query_bits = _packed(queries)
    reference_bits = _packed(reference)
    return [_evidence_at(codes, closest, query_bits, reference_bits) for codes in classes]


def _visible(candidates: NDArray[np.bool_], hidden: Hidden | None, rows: slice) -> NDArray[np.bool_]:
    return candidates if hidden is None else candidates & ~hidden(rows)


def _evidence_at(codes: NDArray[np.intp], closest: Neighbours, query: Bits, reference: Bits) -> Evidence:
    rows = np.arange(len(query))
    is_filled = closest.positions >= 0
    classes = np.where(is_filled, codes[closest.positions], -1)
    match_rank = (classes >= 0).argmax(axis=1)
    called = classes[rows, match_rank]
    agrees = classes == called[:, None]
    is_rival = (classes >= 0) & ~agrees
    # With no rival in the neighbourhood, its farthest member stands in.
    rival_rank = np.where(is_rival.any(axis=1), is_rival.argmax(axis=1), is_filled.sum(axis=1) - 1)

    cosines = np.maximum(1 - closest.distances.astype(float), _LEAST_COSINE)
    match_cosine = cosines[rows, match_rank]
    match = reference[closest.positions[rows, match_rank]]
    rival = reference[closest.positions[rows, rival_rank]]
    whole_class = match.copy()
    for ranks in np.argsort(~agrees, axis=1, kind="stable")[:, 1:_CLASS_MEMBERS].T:
        has_member = agrees[rows, ranks]
        whole_class[has_member] |= reference[closest.positions[rows, ranks][has_member]]

    size = np.maximum(_count(query), 1)
    completeness = (_count(query & match & rival) + 1) / (_count(match & rival) + 1)
    figures = Figures(
        log_distance=np.log(1 - match_cosine + _DISTANCE_FLOOR),
        log_unmatched=np.log(_count(query & ~match) / size + _SHARE_FLOOR),
        log_unmatched_by_class=np.log(_count(query & ~whole_class) / size + _SHARE_FLOOR),
        log_margin=np.log(np.log(match_cosine / cosines[rows, rival_rank]).clip(min=0) + _SHARE_FLOOR),
        votes=agrees[:, :_VOTERS].mean(axis=1),
        log_relative_size=np.log(size / _count(match)),
        like_match=_share_held(query, match & ~rival, completeness),
        like_rival=_share_held(query, rival & ~match, completeness),
    )
    return Evidence(called, figures)


def _share_held(query: Bits, genes: Bits, completeness: Floats) -> Floats:
    """Corrected for the query's losses, and a half where there are no such genes."""
    return np.minimum((_count(query & genes) / completeness + 0.5) / (_count(genes) + 1), 1)


def _count(bits: Bits) -> Floats:
    return np.bitwise_count(bits).sum(axis=1, dtype=float)


def _packed(genes: csr_array) -> Bits:
    """A bit for each gene."""
    words = -(-genes.shape[1] // 64)
    bits = np.zeros((genes.shape[0], 8 * words), np.uint8)
    for span in blocks(genes.shape[0]):
        packed = np.packbits(genes[span].toarray(), axis=1)
        bits[span, : packed.shape[1]] = packed
    return bits.view(np.uint64)
