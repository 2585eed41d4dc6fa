"""Each organism's genes, packed for the page. shared.js reads them, and counts the steps of modules from them."""

import re
import zlib
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hypertaxa.analysis.features import MODULE_PRESENT, finest_features
from hypertaxa.report.organisms import marked_rows
from hypertaxa.report.profile.columns import ward_rows
from hypertaxa.report.profile.shares import module_shares, positions_in
from hypertaxa.study.study import Study

# Past either, the page holds only some of the organisms. 8,467 simulated genomes take 2.6 MB, compressed.
MOST_BYTES = 2_900_000
MOST_CELLS = 120_000_000
_SHRINKING = 0.9
_KO_IN_DEFINITION = re.compile(r"[^(),+]+")


def packed_genes(study: Study) -> dict[str, Any]:
    """`held` has the rows of the organisms that the page holds, which are in that order in every array."""
    features = finest_features(study.cohort)
    modules = _modules(study)
    ids = features.ids.tolist()
    names = features.names.tolist()
    # A module also names KOs that no organism has.
    unseen = sorted(set(_KO_IN_DEFINITION.findall(",".join(modules["steps"].str.replace(" ", ",")))) - set(ids))
    ids += unseen
    names += study.cohort.glossary.kos["name"].reindex(unseen).fillna("").tolist()

    count = min(len(study.cohort), MOST_CELLS // len(ids))
    while True:
        held = _held_rows(study, count)
        places, columns = features.present[held].nonzero()
        arrays = _predictions(study, held, ids)
        # Without their gaps, relatives are more alike, and compress better.
        arrays["seenOrPredicted"] = _bits(places, columns, len(held), len(ids)) | arrays.get("predicted", np.uint8(0))
        size = sum(len(zlib.compress(array.tobytes(), 1)) for array in arrays.values())
        if size <= MOST_BYTES or count <= 2:
            break
        count = max(int(_SHRINKING * count * MOST_BYTES / size), 2)
    return {
        "kind": features.kind,
        "ids": ids,
        "names": names,
        "modules": modules,
        "modulePresent": MODULE_PRESENT,
        "completeness": study.cohort.completeness,
        "held": held,
        **arrays,
    }


def _modules(study: Study) -> pd.DataFrame:
    """A space parts the steps of a module."""
    if "modules" not in study.tables:
        return pd.DataFrame(columns=["id", "name", "kind", "steps"], dtype=object)
    modules = module_shares(study).modules
    steps: dict[str, list[str]] = {}
    table = study.tables["module_steps"]
    for module, definition in zip(table["module"], table["definition"], strict=True):
        steps.setdefault(module, []).append(definition)
    definitions = [" ".join(steps[module]) for module in modules["module"]]
    return modules[["module", "name", "kind"]].rename(columns={"module": "id"}).assign(steps=definitions)


def _held_rows(study: Study, count: int) -> NDArray[np.intp]:
    """The user's own, those that the report names, and an even sample. Like lies by like, which compresses well."""
    order = ward_rows(study)
    if count >= len(order):
        return order
    named = [("odd", "organism"), ("odd", "nearest"), ("group_summary", "typical")]
    rows = [positions_in(study.cohort.organisms, study.tables[t][column]) for t, column in named if t in study.tables]
    sample = np.random.default_rng(0).permutation(order)
    wanted = pd.unique(np.concatenate([marked_rows(study.cohort), *rows, sample]))[:count]
    return order[np.isin(order, wanted)]


def _bits(organisms: NDArray, features: NDArray, n_organisms: int, n_features: int) -> NDArray[np.uint8]:
    """A line of bits for each feature, the first organism in the lowest."""
    flags = np.zeros((n_features, n_organisms), bool)
    flags[features, organisms] = True
    return np.packbits(flags, axis=1, bitorder="little")


def _predictions(study: Study, held: NDArray[np.intp], ids: list[str]) -> dict[str, NDArray]:
    """Chances are in percent. Those of the `predicted` bits go organism by organism, each from its start."""
    if "missing" not in study.tables:
        return {}
    missing = study.tables["missing"]
    places = positions_in([study.cohort.organisms[row] for row in held], missing["organism"])
    kos = positions_in(ids, missing["ko"])
    kept = np.flatnonzero((places >= 0) & (kos >= 0))
    kept = kept[np.argsort(places[kept] * len(ids) + kos[kept])]
    arrays: dict[str, NDArray] = {
        "predicted": _bits(places[kept], kos[kept], len(held), len(ids)),
        "chances": _percent(missing["probability"].to_numpy()[kept]),
        "chanceStarts": np.searchsorted(places[kept], np.arange(len(held))),
    }
    if "modules" in study.tables:
        shares = module_shares(study)
        arrays["chanceWhole"] = np.where(shares.seen < 1, _percent(shares.chance_whole), 0)[held].T
    return arrays


def _percent(chances: NDArray) -> NDArray[np.uint8]:
    """A prediction is never certain."""
    return np.rint(100 * chances).clip(max=99).astype(np.uint8)
