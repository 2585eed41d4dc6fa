"""What a reading of KEGG must pass before it is stored."""

from __future__ import annotations

from statistics import median

import numpy as np

from hypertaxa.cohort import Cohort
from hypertaxa.errors import listed
from hypertaxa.kegg.content import Content
from hypertaxa.kegg.crawl import read_kgml
from hypertaxa.kegg.rest import Client
from hypertaxa.kegg.selection import spread
from hypertaxa.kegg.service import Implausible

WITNESSES = 4
LEAST_JACCARD = 0.9
LEAST_SHARE_KEPT = 0.9
HARMLESS_LOSS = 2  # In a cohort of a few organisms, a tenth is one withdrawal.


def check_projection(client: Client, content: Content) -> dict[str, float]:
    """Compare a few organisms' hyperedges with those of their own KGML, and return each one's Jaccard index."""
    cohort = content.cohort
    if len(cohort) < len(content.organisms) / 2:
        raise Implausible(f"Only {len(cohort):,} of {len(content.organisms):,} organisms have a KO of the map.")
    witnesses = _witnesses(cohort)
    agreement = {}
    for organism in witnesses:
        if (own_map := read_kgml(client, organism)) is None:
            client.warn(f"KEGG has no map {organism}01100 to check the hyperedges against.")
            continue
        ours = set(cohort.hyperedges_of(organism))
        theirs = {element.hyperedge for element in own_map.elements}
        agreement[organism] = len(ours & theirs) / len(ours | theirs)
    if not agreement:
        raise Implausible(f"KEGG has no KGML for {listed(witnesses)}, so the hyperedges cannot be checked.")
    # KEGG redraws organisms' maps one by one, so a single one may be stale.
    if (typical := median(agreement.values())) < LEAST_JACCARD:
        indices = listed(f"{organism} {index:.2f}" for organism, index in agreement.items())
        raise Implausible(
            f"Organisms' KOs give other hyperedges than their own KGML: the median is Jaccard {typical:.2f}, "
            f"below {LEAST_JACCARD} ({indices})."
        )
    return agreement


def check_no_collapse(old: Cohort, new: Cohort, command: str) -> None:
    """`command` is the one that would repeat this refresh."""
    before = _measures(old, new)
    after = _measures(new, old)
    fallen = [
        f"{what} fell from {count:,} to {after[what]:,}"
        for what, count in before.items()
        if after[what] < min(LEAST_SHARE_KEPT * count, count - HARMLESS_LOSS)
    ]
    if fallen:
        raise Implausible(
            f"KEGG's content has collapsed since snapshot {old.origin.snapshot}: {'; '.join(fallen)}.",
            f"If it has really shrunk, run `{command} --allow-shrink` once.",
        )


def _measures(cohort: Cohort, other: Cohort) -> dict[str, int]:
    in_both = cohort.taxonomy.index.isin(other.organisms)
    classified = cohort.taxonomy[in_both].notna().sum()
    return {
        "the number of organisms": len(cohort),
        "the number of organisms that KEGG lists": len(cohort.origin.listed),
        "the hyperedges of the organisms in both": int(cohort.hyperedge_counts[in_both].sum()),
        **{f"those with a class at {level}": int(count) for level, count in classified.items()},
        "the number of modules": len(cohort.glossary.modules),
        "the KOs with a name": int((cohort.glossary.kos["name"] != "").sum()),
        "the KOs with a pathway": int((cohort.glossary.kos["pathways"] != "").sum()),
    }


def _witnesses(cohort: Cohort) -> list[str]:
    """Organisms from different branches. None is tiny, since there one reaction would swing the index."""
    counts = cohort.hyperedge_counts
    rows = np.flatnonzero(counts >= np.median(counts) / 2)
    lineages = dict(zip(cohort.organisms, map(tuple, cohort.taxonomy.to_numpy()), strict=True))
    classified = [cohort.organisms[row] for row in rows if any(lineages[cohort.organisms[row]])]
    return spread(classified or cohort.organisms, lineages)[:WITNESSES]
