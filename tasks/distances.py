"""The Prefect tasks that take a cohort to its distance matrices."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple, cast
from uuid import uuid4

from prefect import get_run_logger
from prefect.artifacts import create_table_artifact

from hypertaxa.methods.graph2vec.method import Graph2VecParameters
from hypertaxa.study.assembly import Cost
from hypertaxa.study.design import Design
from storage.snapshots import archive
from storage.study import claim, manifest, method_files, work
from storage.study.delivery import Arrival
from storage.study.manifest import Entry, Manifest
from storage.study.matrices import StoredMatrix
from tasks import distance_jobs as jobs
from tasks import priorities, tuning
from tasks.cost import total
from tasks.progress import Progress
from tasks.run import Run
from tasks.step import step


class Matrices(NamedTuple):
    """Those of a method and of its twins."""

    arrivals: dict[str, Arrival]
    cost: Cost | None  # None if it is no longer known.


@step("Store the cohort")
def store_cohort(run: Run) -> str:
    """Returns its snapshot's id."""
    logger = get_run_logger()
    cohort = run.cohort
    snapshot = archive.store_cohort(cohort)
    sizes = {"hyperedges": len(cohort.hyperedges), "KOs": len(cohort.kos)}
    features = " and ".join(f"{size:,} {name}" for name, size in sizes.items() if size)
    kind = "simulated organisms" if cohort.origin.simulated else "organisms"
    logger.info(f"{len(cohort):,} {kind}, {features}: snapshot {snapshot}.")
    for note in cohort.origin.notes:
        logger.warning(note)
    return snapshot


@step("Tune graph2vec")
def tune_graph2vec(run: Run) -> Design:
    """Returns the design with the parameters that were found."""
    logger = get_run_logger()
    design = run.plan.design

    def log_trial(done: int, trials: int, best: float) -> None:
        if done % max(trials // 10, 1) == 0:
            logger.info(f"Trial {done} of {trials}: the best Hopkins statistic is {best:.3f}.")

    given = cast(Graph2VecParameters, design.parameters["graph2vec"])
    found = tuning.tune(run.cluster, run.plan.store, run.cohort, given, run.tuning_trials, design.seed, log_trial)
    logger.info(f"graph2vec will use {found}.")
    return replace(design, parameters={**design.parameters, "graph2vec": found})


@step("Check the stored results")
def are_intact(run: Run, earlier: Manifest) -> bool:
    """Whether the folder has this study's matrices, embeddings and weights. It reads every byte of them."""
    plan = run.plan
    design = plan.design
    takeaways = {
        path: name
        for name, method in design.methods.items()
        for path in method_files.takeaway_paths(name, method)
        if not run.distances_only
    }
    wanted = takeaways | {manifest.method_file("distances", name): name for name in design.names}
    if any(earlier["results"].get(path, {}).get("key") != plan.keys.matrix(name) for path, name in wanted.items()):
        return False
    for name in design.names:
        matrix = StoredMatrix(plan.store, name)
        if not (matrix.is_labelled() and matrix.attributes["key"] == plan.keys.matrix(name)):
            return False
    files = [(plan, path, earlier["results"][path]) for path in takeaways]
    blocks = [(plan, name, block) for name in design.names for block in range(len(plan.blocks))]
    return all(run.cluster.run(jobs.is_intact, files)) and all(run.cluster.run(jobs.holds_rows, blocks))


@step("Prepare the folder")
def prepare_folder(run: Run) -> dict[str, Entry]:
    """Returns the entries of the finished results that stay for now."""
    store = run.plan.store
    claim.make_room(store, run.lease, run.intent)
    work.save_cohort(store, run.cohort, run.plan.keys.digests)
    return manifest.finished_so_far(store)["results"]


@step("Train")
def train(run: Run, progress: Progress, name: str) -> Cost:
    logger = get_run_logger()
    topic = f"training-{uuid4().hex}"
    logged_step = 0

    def log_progress() -> None:
        nonlocal logged_step
        for _, (number, steps, loss, f1) in run.cluster.client.get_events(topic)[-1:]:
            if number >= logged_step + steps / 4:
                logger.info(f"{name}: step {number:,} of {steps:,}, loss {loss:.2g}, F1 {f1:.3f}.")
                logged_step = number

    design = run.plan.design
    with progress.stage("Training") as advance:
        [(cost, curve)] = run.cluster.run(
            jobs.fit,
            [(run.plan, name, topic)],
            priority=priorities.TRAINING,
            gpu=design.methods[name].representation.uses_gpu and design.device != "cpu",
            on_done=advance,
            on_poll=log_progress,
        )
    if rows := [{"step": int(number), "loss": loss, "F1": f1} for number, loss, f1 in curve]:
        create_table_artifact(rows, key=f"training-{name}", description=f"Training of {name}")
    return cost


@step("Features of")
def features(run: Run, progress: Progress, name: str) -> Cost:
    blocks = [(run.plan, name, block) for block in range(len(run.plan.blocks))]
    with progress.stage("Features") as advance:
        return total(run.cluster.run(jobs.compute_features, blocks, priority=priorities.FEATURES, on_done=advance))


@step("Distances of")
def distances(run: Run, progress: Progress, name: str, earlier: Mapping[str, Entry]) -> Matrices:
    plan = run.plan
    run.lease.confirm()
    matrices = [
        method_files.prepare_matrix(plan.store, twin, jobs.entry_for(plan, twin), plan.organisms)
        for twin in plan.design.twins(name)
    ]
    costs = [None]
    if name in run.given:
        matrices[0].fill(run.given[name])
    else:
        tiles = [(plan, name, *tile) for tile in plan.tiles]
        with progress.stage("Tiles") as advance:
            costs = run.cluster.run(jobs.compute_tile, tiles, priority=priorities.TILES, on_done=advance)
    run.lease.confirm()
    arrivals: dict[str, Arrival] = {}
    for matrix in matrices:
        matrix.finish(run.cohort.organisms, run.snapshot)
        arrivals |= method_files.matrix_arrival(matrix, earlier)
    return Matrices(arrivals, None if None in costs else total(cast(list[Cost], costs)))


@step("Embedding of")
def takeaways(run: Run, name: str, earlier: Mapping[str, Entry]) -> dict[str, Arrival]:
    paths = method_files.takeaway_paths(name, run.plan.design.methods[name])
    found = {path: earlier[path] for path in paths if path in earlier}
    return run.cluster.run(jobs.stage_takeaways, [(run.plan, name, found)], priority=priorities.EMBEDDING)[0]
