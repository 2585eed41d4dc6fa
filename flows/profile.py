"""`profile`: the study of a user's own genomes, in this process. It needs neither Prefect nor Dask."""

from collections.abc import Callable

from flows.options import StudyOptions
from flows.subject import read_subject
from hypertaxa.errors import InputError
from hypertaxa.glossary import HOW_TO_GET
from hypertaxa.study.computation import Computation, memory_needed
from hypertaxa.study.run import carry_out_study
from hypertaxa.study.study import Study
from storage.store import Store
from storage.study import claim
from storage.study.saving import write_study
from tasks.cluster import limits


def profile(options: StudyOptions, announce: Callable[[str], None]) -> Study:
    options.check()
    store = Store(options.out)
    claim.check_claimable(store)
    subject = read_subject(options, "profile")
    cohort = subject.cohort
    design = subject.intent.keys.design
    needed = memory_needed(cohort, design)
    if needed > limits.memory():
        command = options.model_copy(update={"methods": list(design.names)}).command()
        raise InputError(
            f"{len(cohort):,} genomes need about {needed / 1e9:,.1f} GB in one process, and this job may use "
            f"{limits.memory() / 1e9:,.1f} GB. This makes the same study with its matrices on disk, and with "
            f"--scheduler on a cluster:\n  {command}"
        )
    with claim.claimed(store, subject.intent, announce) as lease:
        for note in cohort.origin.notes:
            announce(note)
        if cohort.has_kos and cohort.glossary.modules.empty:
            announce(f"Without KEGG's data the report has no modules, and genes have only ids. {HOW_TO_GET}")
        computation = Computation(cohort, design, subject.given)
        shareable_command = options.command("profile", paths=False)
        study = carry_out_study(computation, command=shareable_command, inputs=subject.inputs, announce=announce)
        announce("Writing the report.")
        write_study(study, computation, store, lease, subject.intent, options.command("profile"))
    return study
