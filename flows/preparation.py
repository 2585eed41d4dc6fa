"""All that can refuse a study before any work starts. It does not need Prefect's server, which starts meanwhile."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from importlib import import_module

from flows.options import StudyOptions
from flows.subject import read_subject
from hypertaxa.methods.registry import BUILT_IN
from storage.store import Store
from storage.study import claim, manifest
from tasks.cluster import capacity, connection
from tasks.cluster.jobs import Cluster
from tasks.cost import return_freed_memory
from tasks.plan import Plan
from tasks.run import Run


@contextmanager
def prepared(options: StudyOptions, announce: Callable[[str], None]) -> Iterator[Run]:
    """The cohort, the plan, a cluster that can carry it out, and the lease on the output."""
    options.check()
    store = Store(options.out)
    claim.check_claimable(store)
    with ExitStack() as stack:
        client = (
            connection.outside_client(options.scheduler)
            if options.scheduler
            else connection.private_client(options.workers or connection.default_workers(), _libraries(options, store))
        )
        with ThreadPoolExecutor(1) as background:
            connecting = background.submit(stack.enter_context, client)
            subject = read_subject(options)
            return_freed_memory()  # Reading takes more than the driver will need again.
            claim.check_replaceable(store, subject.intent)
            plan = Plan(store, subject.intent.keys, len(subject.cohort), options.command())
            capacity.check_disk(plan, subject.cohort, claim.reclaimable_folders(store, subject.intent))
            import_module("flows.study")  # Prefect takes a second to import, and the cluster is still starting.
        cluster = Cluster(connecting.result(), is_private=not options.scheduler)
        cluster.await_a_worker(announce)
        if not options.distances_only:
            capacity.check_memory(plan, cluster)
        if options.device == "cuda":
            cluster.check_cuda()
        lease = stack.enter_context(claim.claimed(store, subject.intent, announce))
        cluster.admit_workers(store, lease.path)
        yield Run(
            cohort=subject.cohort,
            given=subject.given,
            plan=plan,
            overwrite=options.overwrite,
            distances_only=options.distances_only,
            sources=subject.intent.sources,
            cluster=cluster,
            lease=lease,
            inputs=subject.inputs,
            shareable_command=options.command(paths=False),
            previous=options.previous,
            tuning_trials=options.tune,
        )


def _libraries(options: StudyOptions, store: Store) -> list[str]:
    """The slow imports that a new study will need. A core is idle for them while Prefect's server starts."""
    if store.exists(manifest.NAME):  # There may be nothing left to compute.
        return []
    names = options.chosen_methods() or BUILT_IN
    chosen = [method for name, method in BUILT_IN.items() if name in names]
    of_training = [library for method in chosen for library in method.representation.libraries]
    return of_training if options.distances_only else [*of_training, "sklearn.metrics"]
