"""The Prefect tasks that take a cohort to its distance matrices."""

from dataclasses import replace
from typing import cast
from uuid import uuid4

from prefect import get_run_logger
from prefect.artifacts import create_table_artifact

from hypertaxa.methods import METHODS
from hypertaxa.methods.graph2vec.method import Graph2VecParameters
from storage.snapshots import archive
from storage.study import output
from storage.study.matrices import StoredMatrix
from tasks import distance_jobs as jobs
from tasks import tuning
from tasks.cost import total
from tasks.run import Run
from tasks.step import step

# Long jobs go first, and the many short ones fill the gaps, so that no worker is left alone at the end.
_TRAINING, _FEATURES, _TILES, _EMBEDDING = 40, 30, 20, -10


@step("Store the cohort")
def store_cohort(run: Run) -> None:
    logger, cohort = get_run_logger(), run.cohort
    run.snapshot = archive.store_cohort(cohort)
    output.save_cohort(run.plan.store, cohort, run.plan.details)
    kind = "simulated organisms" if cohort.origin.simulated else "organisms"
    logger.info(f"{len(cohort):,} {kind}, {len(cohort.hyperedges):,} hyperedges: snapshot {run.snapshot}.")
    for note in cohort.origin.notes:
        logger.warning(note)


@step("Tune graph2vec")
def tune_graph2vec(run: Run, trials: int) -> None:
    plan, logger = run.plan, get_run_logger()

    def log_trial(done: int, trials: int, best: float) -> None:
        if done % max(trials // 10, 1) == 0:
            logger.info(f"Trial {done} of {trials}: the best Hopkins statistic is {best:.3f}.")

    given = cast(Graph2VecParameters, plan.parameters["graph2vec"])
    found = tuning.tune(run.cluster, plan.store, run.cohort, given, trials, plan.seed, log_trial)
    logger.info(f"graph2vec will use {found}.")
    run.plan = replace(plan, parameters={**plan.parameters, "graph2vec": found})


@step("Clear what is out of date")
def clear_outdated(run: Run) -> None:
    plan = run.plan
    output.withdraw(plan.store)
    output.clear_outdated(plan.store, {method: plan.matrix_key(method) for method in METHODS}, plan.current_keys())


@step("Check the stored distances")
def are_intact(run: Run, distances_only: bool) -> bool:
    """Of a study that is already published: read every chunk, and look for the embeddings and weights."""
    plan = run.plan
    embedded = [] if distances_only else [name for name in plan.methods if METHODS[name].has_embedding]
    files = [output.method_file("embeddings", name) for name in embedded]
    files += [output.method_file("weights", name) for name in embedded if METHODS[name].representation.fit]
    blocks = [(plan, name, block) for name in plan.methods for block in range(len(plan.blocks))]
    return (
        all(map(plan.store.exists, files))
        and all(StoredMatrix(plan.store, name).is_labelled() for name in plan.methods)
        and all(run.cluster.run(jobs.holds_rows, blocks))
    )


@step("Train {method}")
def train(run: Run, method: str) -> None:
    logger, topic, seen = get_run_logger(), f"training-{uuid4().hex}", [0]

    def log_progress() -> None:
        for _, (number, steps, loss, f1) in run.cluster.client.get_events(topic)[-1:]:
            if number >= seen[0] + steps / 4:
                logger.info(f"{method}: step {number:,} of {steps:,}, loss {loss:.2g}, F1 {f1:.3f}.")
                seen[0] = number

    gpu = METHODS[method].representation.uses_gpu and run.plan.device != "cpu"
    with run.progress.stage("Training") as advance:
        [(run.costs[method]["training"], curve)] = run.cluster.run(
            jobs.fit, [(run.plan, method, topic)], priority=_TRAINING, gpu=gpu, on_done=advance, on_poll=log_progress
        )
    if rows := [{"step": int(number), "loss": loss, "F1": f1} for number, loss, f1 in curve]:
        create_table_artifact(rows, key=f"training-{method}", description=f"Training of {method}")


@step("Features of {method}")
def features(run: Run, method: str) -> None:
    plan = run.plan
    with run.progress.stage("Features") as advance:
        blocks = [(plan, method, block) for block in range(len(plan.blocks))]
        cost = total(run.cluster.run(jobs.compute_features, blocks, priority=_FEATURES, on_done=advance))
    for name in plan.methods:
        if plan.representative(name) == method:
            run.costs[name]["features"] = cost


@step("Distances of {method}")
def distances(run: Run, method: str) -> None:
    plan, key = run.plan, run.plan.matrix_key(method)
    matrices = {twin: StoredMatrix(plan.store, twin) for twin in plan.twins(method)}
    for twin, matrix in matrices.items():
        if matrix.attributes.get("key") != key:
            matrix.start(plan.organisms, plan.tile_size, {"key": key, "method": twin, "snapshot": run.snapshot})
    with run.progress.stage("Tiles") as advance:
        tiles = [(plan, method, *tile) for tile in plan.tiles]
        cost = total(run.cluster.run(jobs.compute_tile, tiles, priority=_TILES, on_done=advance))
    run.lease.confirm()
    for twin, matrix in matrices.items():
        matrix.finish(run.cohort.organisms)
        run.costs[twin]["distances"] = cost


@step("Embedding of {method}")
def embedding(run: Run, method: str) -> None:
    run.cluster.run(jobs.write_embedding, [(run.plan, method)], priority=_EMBEDDING)
