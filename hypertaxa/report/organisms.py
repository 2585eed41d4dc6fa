"""How the report names and measures organisms."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hypertaxa.cohort import Cohort
from hypertaxa.report.lettering import shortened
from hypertaxa.study.study import Study
from hypertaxa.wording import capitalised

NAMED_ORGANISMS = 30  # Up to this many, charts name each organism.


@dataclass(frozen=True)
class Unit:
    """What an organism's size is counted in: its hyperedges, or its KOs in a cohort that has none."""

    noun: str
    counts: NDArray[np.int32]

    @property
    def plural(self) -> str:
        return f"{self.noun}s"

    @property
    def heading(self) -> str:
        return capitalised(self.plural)


def unit_of(cohort: Cohort) -> Unit:
    return Unit("hyperedge", cohort.hyperedge_counts) if cohort.has_hyperedges else Unit("KO", cohort.ko_counts)


def marked_rows(cohort: Cohort) -> NDArray[np.intp]:
    """The positions of the user's own genomes."""
    return np.flatnonzero(cohort.taxonomy.index.isin(cohort.origin.marked))


def short_names(study: Study, limit: int = 44) -> list[str]:
    """Each organism's name for a chart, with a star if it is one of the user's own."""
    names = [shortened(study.display_name(organism), limit) for organism in study.cohort.organisms]
    for row in marked_rows(study.cohort):
        names[row] = f"★ {names[row]}"
    return names


def clusters_at(study: Study, method: str, level: str) -> NDArray[np.int64]:
    """Each organism's cluster, counted from 1. It is 0 for those that the level leaves out."""
    rows = study.at(method, "clusters", level)
    clusters = np.zeros(len(study.cohort), np.int64)
    clusters[study.cohort.taxonomy.index.get_indexer(rows["organism"])] = rows["cluster"]
    return clusters


def group_numbers(study: Study) -> NDArray[np.int64]:
    """Each organism's group, counted from 1."""
    return study.tables["groups"].set_index("organism")["group"].loc[list(study.cohort.organisms)].to_numpy(np.int64)


def map_positions(study: Study, method: str) -> NDArray[np.float64]:
    """Organisms × 2: the UMAP, centred in a square of side 1. Its own units mean nothing."""
    points = study.results[method]["umap"][["x", "y"]].to_numpy(float)
    centre = (points.min(axis=0) + points.max(axis=0)) / 2
    return 0.5 + (points - centre) / (np.ptp(points, axis=0).max() or 1)
