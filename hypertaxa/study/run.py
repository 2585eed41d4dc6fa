"""The whole study as one call."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any, get_args

import numpy as np
import pandas as pd
import psutil

from hypertaxa.analysis.traits import group_labels
from hypertaxa.arguments import check_cohort
from hypertaxa.cohort import Cohort
from hypertaxa.errors import InputError, listed
from hypertaxa.study.assembly import assemble
from hypertaxa.study.computation import Computation, memory_needed
from hypertaxa.study.design import Purpose, design_study
from hypertaxa.study.entrants import Entrant, gather_entrants
from hypertaxa.study.provenance import describe, device_used
from hypertaxa.study.study import Study


def run_study(
    cohort: Cohort,
    methods: Entrant | Iterable[Entrant] | Mapping[str, Entrant] | None = None,
    *,
    resamples: int | None = None,
    by: str | pd.Series | None = None,
    groups: int | None = None,
    seed: int = 0,
    parameters: Mapping[str, Mapping[str, Any]] | None = None,
    min_class_size: Mapping[str, int] | None = None,
    device: str = "auto",
    purpose: Purpose = "study",
) -> Study:
    """Compute each method's distances, cluster and score them, and run every analysis, in this process.

    Parameters
    ----------
    cohort
        From `read`.
    methods
        Each is a name, a `Method`, or a square DataFrame of your own distances, labelled by organism. Give a dict to
        name them. The default is every method that applies.
    resamples
        How many subsamples every method is scored on, for error bars. By default, up to 2,000 organisms every method
        gets 10, and up to 20,000 only your own and the best of each family do.
    by
        The groups to contrast: a column of the metadata or the taxonomy, or a Series by organism.
    groups
        How many groups to form. By default the most stable grouping is searched for.
    seed
        Seeds training, UMAP, the search for groups and the permutation tests.
    parameters
        The values that differ from the defaults, by method: `{"graph2vec": {"dimensions": 128}}`.
    min_class_size
        The smallest class that is scored, by level: `{"genus": 3}`.
    device
        Where the auto-encoders train: auto, cpu or cuda.
    purpose
        With "profile", the report opens with the genomes, and the comparison of methods comes last.

    Returns
    -------
    The `Study`. It holds every matrix in memory: 4 N² bytes each.

    Examples
    --------
    >>> import hypertaxa
    >>> from hypertaxa.simulate import simulate
    >>> cohort = simulate(60)
    >>> mine = hypertaxa.distances(cohort, "boh-jaccard") ** 2
    >>> study = hypertaxa.run_study(cohort, {"boh-jaccard": "boh-jaccard", "squared": mine}, resamples=5)
    >>> study.scores.method.unique().tolist()
    ['boh-jaccard', 'squared', 'size-only']
    """
    check_cohort(cohort)
    if not len(cohort):
        raise InputError("The cohort holds no organism, and a study compares two or more.")
    if not isinstance(groups, int | np.integer | None):
        raise InputError(f"`groups` is how many groups to form, not {type(groups).__name__}. Give your own as `by`.")
    if purpose not in get_args(Purpose):
        raise InputError(f"The purpose is study or profile, not {purpose!r}.")
    if isinstance(by, pd.Series):
        cohort, by = _with_column(cohort, by)
    entrants = gather_entrants(cohort, methods)
    if strays := [name for name in parameters or {} if name not in entrants.methods]:
        raise InputError(
            f"There are parameters for {listed(strays)}, but the methods are {listed(entrants.methods)}. "
            "Give them by method, as {method: {parameter: value}}."
        )
    design = design_study(
        cohort,
        entrants.methods,
        given=entrants.digests,
        parameters=parameters or {},
        seed=seed,
        device=device,
        min_class_size=min_class_size,
        resamples=resamples,
        by=by,
        group_count=groups,
        purpose=purpose,
    )
    needed = memory_needed(cohort, design)
    if needed > psutil.virtual_memory().total:
        raise InputError(
            f"{len(cohort):,} organisms and {len(design.names)} method(s) need about {needed / 1e9:,.0f} GB in one "
            "process, which is more than this machine has. `hypertaxa run` keeps its matrices on disk."
        )
    return carry_out_study(Computation(cohort, design, entrants.matrices))


def carry_out_study(
    computation: Computation,
    *,
    command: str = "",
    inputs: Mapping[str, str] | None = None,
    announce: Callable[[str], None] = lambda message: None,
) -> Study:
    computation.run(announce)
    design = computation.design
    provenance = describe(design, command=command, inputs=inputs or {}, snapshot=computation.cohort().origin.snapshot)
    trained = {name: method for name, method in design.methods.items() if method.representation.uses_gpu}
    provenance["devices"] = {name: device_used(method, design.device) for name, method in trained.items()}
    return replace(assemble(design, computation, computation.costs, provenance), computation=computation)


def _with_column(cohort: Cohort, values: pd.Series) -> tuple[Cohort, str]:
    """The cohort with those values among its metadata, and their column's name."""
    labels = group_labels(cohort, values)
    name = str(labels.name)
    while name in cohort.taxonomy or name in cohort.metadata:
        name += "*"
    return replace(cohort, metadata=cohort.metadata.assign(**{name: labels})), name
