"""All that can refuse a study before any work starts. It does not need Prefect, whose server starts meanwhile."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar

from flows.options import StudyOptions
from hypertaxa.cohort import Cohort
from hypertaxa.errors import InputError
from hypertaxa.evaluation.levels import min_class_sizes
from hypertaxa.readers.options import ReadOptions
from hypertaxa.simulate import simulate
from storage import sources
from storage.store import Store, key_of
from storage.study import output
from storage.study.lease import Lease
from tasks.cluster import capacity, connection
from tasks.cluster.jobs import Cluster
from tasks.plan import Plan
from tasks.run import Run

DEFAULT_RESAMPLES = 10
MOST_ORGANISMS_RESAMPLED = 2000  # By default.

_current: ContextVar[Run | None] = ContextVar("run", default=None)


@contextmanager
def prepared(options: StudyOptions, announce: Callable[[str], None]) -> Iterator[Run]:
    """The cohort, the plan, a cluster that can carry it out, and the lease on the output. Nested calls share them."""
    if run := _current.get():
        yield run
        return
    options.check()
    store = Store(options.out)
    output.check_claimable(store)
    with ExitStack() as stack:
        client = (
            connection.outside_client(options.scheduler)
            if options.scheduler
            else connection.private_client(options.workers or connection.default_workers())
        )
        with ThreadPoolExecutor(1) as background:
            connecting = background.submit(stack.enter_context, client)
            cohort = _read(options)
            plan = _plan(options, cohort, store)
            capacity.check_disk(plan, cohort.membership.nnz)
            hashes = sources.input_hashes(
                options.inputs, ReadOptions(taxonomy=options.taxonomy, kegg_map=options.kegg_map)
            )
        cluster = Cluster(connecting.result(), is_private=not options.scheduler)
        cluster.await_a_worker(announce)
        if not options.distances_only:
            capacity.check_memory(plan, cluster)
        if options.device == "cuda":
            cluster.check_cuda()
        output.claim(store)
        run = Run(cohort, plan, cluster, Lease(store, announce), options.command(), hashes)
        stack.callback(run.lease.release)
        cluster.admit_workers(store, run.lease.path)
        stack.callback(_current.reset, _current.set(run))
        yield run


def _read(options: StudyOptions) -> Cohort:
    if options.simulated:
        return simulate(options.simulated, options.seed)
    cohort = sources.read_inputs(
        options.inputs,
        ReadOptions(
            taxonomy=options.taxonomy,
            kegg_map=options.kegg_map,
            levels=options.levels,
            skip_empty=options.skip_empty,
            gene_separator=options.gene_separator,
        ),
    )
    if len(cohort) < 2:
        raise InputError(
            f"The input holds one organism, {cohort.organisms[0]}, and a study compares two or more. "
            "Add others, or use `hypertaxa place` to find its neighbours."
        )
    return cohort


def _plan(options: StudyOptions, cohort: Cohort, store: Store) -> Plan:
    by_default = DEFAULT_RESAMPLES if len(cohort) <= MOST_ORGANISMS_RESAMPLED else 0
    return Plan(
        store=store,
        organisms=len(cohort),
        cohort=cohort.digest,
        taxonomy=key_of(cohort.taxonomy.to_json(orient="split")),
        details=output.details_key(cohort),
        methods=options.chosen_methods(),
        parameters=options.parameters(),
        seed=options.seed,
        device=options.device,
        largest_tile=options.tile_size,
        min_class_size=min_class_sizes(cohort.taxonomy, options.min_class_size),
        resamples=by_default if options.resamples is None else options.resamples,
    )
