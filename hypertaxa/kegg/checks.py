"""What a reading of KEGG must pass before it is published."""

from __future__ import annotations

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
    witnesses, agreement = _witnesses(cohort), {}
    for organism in witnesses:
        if (own_map := read_kgml(client, organism)) is None:
            client.warn(f"KEGG has no map {organism}01100 to check the projection against.")
            continue
        ours, theirs = set(cohort.hyperedges_of(organism)), {element.hyperedge for element in own_map.elements}
        agreement[organism] = len(ours & theirs) / len(ours | theirs)
        if agreement[organism] < LEAST_JACCARD:
            raise Implausible(
                f"The KOs of {organism} give {len(ours):,} hyperedges and its own KGML has {len(theirs):,}, with "
                f"{len(ours & theirs):,} in common: Jaccard {agreement[organism]:.2f}, below {LEAST_JACCARD}."
            )
    if not agreement:
        raise Implausible(f"KEGG has no KGML for {listed(witnesses)}, so the projection cannot be checked.")
    return agreement


def check_no_collapse(old: Cohort, new: Cohort) -> None:
    common = sorted(set(old.organisms) & set(new.organisms))
    before, after = _measures(old, common), _measures(new, common)
    fallen = [
        f"{what} fell from {count:,} to {after[what]:,}"
        for what, count in before.items()
        if after[what] < min(LEAST_SHARE_KEPT * count, count - HARMLESS_LOSS)
    ]
    if fallen:
        raise Implausible(
            f"The cohort has collapsed since snapshot {old.origin.snapshot}: {'; '.join(fallen)}.",
            "If KEGG has really shrunk, run `hypertaxa refresh --allow-shrink` once.",
        )


def _measures(cohort: Cohort, common: list[str]) -> dict[str, int]:
    rows = cohort.taxonomy.index.get_indexer(common)
    classified = cohort.taxonomy.iloc[rows].notna().sum()
    return {
        "the number of organisms": len(cohort),
        "the hyperedges of the organisms in both": int(cohort.hyperedge_counts[rows].sum()),
        **{f"those with a class at {level}": int(count) for level, count in classified.items()},
    }


def _witnesses(cohort: Cohort) -> list[str]:
    """Organisms from different branches. None is tiny, since there one reaction would swing the index."""
    counts = cohort.hyperedge_counts
    rows = np.flatnonzero(counts >= np.median(counts) / 2)
    lineages = dict(zip(cohort.organisms, map(tuple, cohort.taxonomy.to_numpy()), strict=True))
    classified = [cohort.organisms[row] for row in rows if any(lineages[cohort.organisms[row]])]
    return spread(classified or cohort.organisms, lineages)[:WITNESSES]
