"""How often `place` is right, and whether its support can be believed.

    python -m benchmarks.placement_quality COHORT TAXONOMY [--map KGML] [--genus C4] [--method NAME]

Every organism is a query, with itself or its whole genus hidden from the reference. The genera are split in two
halves, and each half is called by a calibration that was trained on the other, so no query has trained its own model.
"""

import argparse

import numpy as np
import pandas as pd

import hypertaxa
from hypertaxa.cohort import Cohort
from hypertaxa.methods import find_method
from hypertaxa.placement import DEFAULT_METHOD, LEAST_SUPPORT
from hypertaxa.placement.search import Search
from hypertaxa.placement.support import Calibration, thinned

CONFIDENT = 0.9


def measure(cohort: Cohort, genus: str, method: str = DEFAULT_METHOD, seed: int = 0) -> pd.DataFrame:
    """A row for each trial, query and level: whether its class is there, is found, and with what support."""
    search = Search(cohort, find_method(method), seed)
    own = np.arange(len(cohort))
    genera = pd.factorize(cohort.taxonomy[genus])[0]
    genera = np.where(genera < 0, genera.max() + 1 + own, genera)
    rng = np.random.default_rng(seed)
    halves = rng.integers(2, size=genera.max() + 1)[genera]
    results = []
    for half in (0, 1):
        calibration = Calibration(search, seed, trainees=np.flatnonzero(halves != half))
        sources = np.flatnonzero(halves == half)
        for hides, groups in (("itself", own), ("its genus", genera)):

            def hidden(rows, groups=groups, sources=sources):
                return groups == groups[sources[rows], None]

            for completeness in (1.0, 0.5):
                queries = thinned(cohort, sources, np.full(len(sources), completeness), rng)
                nearest = search.nearest(queries, 1, hidden).positions[:, 0]
                calls = calibration.call(queries, hidden)
                for index, (level, codes) in enumerate(zip(cohort.taxonomy, calibration.codes, strict=True)):
                    truth = codes[sources]
                    outcome = {
                        "hidden": hides,
                        "completeness": completeness,
                        "level": level,
                        "has_relative": np.bincount(codes + 1)[truth + 1] > 1,
                        "nearest_is_right": codes[nearest] == truth,
                        "call_is_right": codes[calls.positions[:, index]] == truth,
                        "support": calls.support[:, index],
                    }
                    results.append(pd.DataFrame(outcome)[truth >= 0])
    return pd.concat(results, ignore_index=True)


def summarise(outcomes: pd.DataFrame) -> pd.DataFrame:
    def figures(group: pd.DataFrame) -> pd.Series:
        is_confident = group.support >= CONFIDENT
        return pd.Series(
            {
                "queries": len(group),
                "nearest_right": group.nearest_is_right[group.has_relative].mean(),
                "confident": is_confident.mean(),
                "confident_right": group.call_is_right[is_confident].mean(),
                "abstains": (group.support < LEAST_SUPPORT).mean(),
            }
        )

    groups = outcomes.groupby(["hidden", "completeness", "level"], sort=False)
    return groups.apply(figures, include_groups=False).astype({"queries": int})


def reliability(outcomes: pd.DataFrame) -> pd.DataFrame:
    """Support beside the share of right calls, over all levels."""
    bands = pd.cut(outcomes.support, [0, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 1], include_lowest=True)
    return outcomes.groupby(["hidden", bands.rename("band")], observed=True).agg(
        calls=("support", "size"), support=("support", "mean"), right=("call_is_right", "mean")
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cohort")
    parser.add_argument("taxonomy")
    parser.add_argument("--map")
    parser.add_argument("--genus", default="C4", help="the level that is hidden as a whole")
    parser.add_argument("--method", default=DEFAULT_METHOD)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    cohort = hypertaxa.read(options.cohort, taxonomy=options.taxonomy, kegg_map=options.map)
    outcomes = measure(cohort, options.genus, options.method, options.seed)
    print(summarise(outcomes).to_string(float_format="%.3f"), reliability(outcomes).round(3).to_string(), sep="\n\n")


if __name__ == "__main__":
    main()
