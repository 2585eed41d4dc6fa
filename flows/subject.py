"""From a command's options to what it studies: the cohort, the design and the keys."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from flows.options import StudyOptions
from hypertaxa.cohort import Cohort
from hypertaxa.methods import applicable_methods
from hypertaxa.methods.tiling import even_tile_size
from hypertaxa.readers.distances import read_distances
from hypertaxa.study.design import Purpose, design_study
from hypertaxa.study.entrants import Entrant, gather_entrants, profile_methods
from storage import sources
from storage.snapshots import catalogue
from storage.store import Store, key_of
from storage.study.claim import Intent, check_inputs_stay
from storage.study.keys import Digests, Keys


@dataclass(frozen=True)
class Subject:
    cohort: Cohort
    given: dict[str, NDArray[np.float32]]  # The user's own matrices.
    intent: Intent
    inputs: dict[str, str]  # The hash of each file, by its name.


def read_subject(options: StudyOptions, purpose: Purpose = "study") -> Subject:
    check_inputs_stay(Store(options.out), options.input_paths())
    cohort = _read_cohort(options)
    by_default = profile_methods(cohort) if purpose == "profile" else applicable_methods(cohort)
    chosen: dict[str, Entrant] = {name: name for name in options.chosen_methods() or by_default}
    chosen |= {name: read_distances(Path(path)) for name, path in options.distances.items()}
    entrants = gather_entrants(cohort, chosen)
    design = design_study(
        cohort,
        entrants.methods,
        given=entrants.digests,
        parameters=options.configured(),
        seed=options.seed,
        device=options.device,
        min_class_size=options.min_class_size,
        resamples=options.resamples,
        by=options.by,
        group_count=options.groups,
        purpose=purpose,
    )
    keys = Keys(design, Digests.of(cohort), even_tile_size(len(cohort), options.tile_size))
    intent = Intent(keys, options.overwrite, options.distances_only, _sources(options))
    return Subject(cohort, entrants.matrices, intent, _input_hashes(options))


def _read_cohort(options: StudyOptions) -> Cohort:
    if options.simulated:
        from hypertaxa.simulate import simulate

        return simulate(options.simulated, options.seed)
    return sources.read_inputs(options.inputs, options.reading())


def _sources(options: StudyOptions) -> str:
    """The same whenever the inputs are in the same places, whatever they hold."""
    places = (item if catalogue.is_reference(item) else str(Path(item).resolve()) for item in options.inputs)
    return key_of(sorted(places))


def _input_hashes(options: StudyOptions) -> dict[str, str]:
    hashes = sources.input_hashes(options.inputs, options.reading()) if options.inputs else {}
    for name, path in options.distances.items():
        with Path(path).open("rb") as file:  # Two files may have one name, in different folders.
            hashes[f"{name}={Path(path).name}"] = hashlib.file_digest(file, "sha256").hexdigest()
    return hashes
