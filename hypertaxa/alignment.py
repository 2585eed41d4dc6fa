"""Putting several cohorts on one vocabulary, to compare them or to study them as one."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from scipy.sparse import csr_array, vstack

from hypertaxa.cohort import Cohort, boolean_matrix, positions_in, sorted_vocabulary
from hypertaxa.errors import InputError


def align(*cohorts: Cohort) -> list[Cohort]:
    """Put cohorts on the same hyperedges, KOs and covered KOs, so that their features can be compared."""
    hyperedges = sorted_vocabulary(hyperedge for cohort in cohorts for hyperedge in cohort.hyperedges)
    kos = tuple(sorted({ko for cohort in cohorts for ko in cohort.kos}))
    coverages = [set(cohort.covered_kos) for cohort in cohorts if cohort.covered_kos]
    covered_kos = tuple(sorted(set.intersection(*coverages))) if coverages else ()
    if coverages and not covered_kos:
        raise InputError("These cohorts are known on different KOs, with none in common. Study each alone.")
    return [
        replace(
            cohort,
            hyperedges=hyperedges,
            membership=_widened(cohort.membership, cohort.hyperedges, hyperedges),
            kos=kos,
            ko_membership=_widened(cohort.ko_membership, cohort.kos, kos),
            covered_kos=covered_kos,
        )
        for cohort in cohorts
    ]


def join(*cohorts: Cohort) -> Cohort:
    """One cohort of the hypergraphs and KOs of several that share no organism. Nothing else of theirs is kept."""
    aligned = align(*cohorts)
    organisms = [organism for cohort in cohorts for organism in cohort.organisms]
    order = sorted(range(len(organisms)), key=organisms.__getitem__)
    return Cohort(
        tuple(sorted(organisms)),
        aligned[0].hyperedges,
        vstack([cohort.membership for cohort in aligned], format="csr")[order],
        kos=aligned[0].kos,
        ko_membership=vstack([cohort.ko_membership for cohort in aligned], format="csr")[order],
        covered_kos=aligned[0].covered_kos,
    )


def _widened(matrix: csr_array, columns: Sequence[Any], wider: Sequence[Any]) -> csr_array:
    return boolean_matrix(positions_in(columns, wider)[matrix.indices], matrix.indptr, len(wider))
