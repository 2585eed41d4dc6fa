"""The Optuna search for Graph2Vec's parameters, with its trials on Dask.

The search is a function of the cohort and the seed: a trial is proposed from those at least `TRIALS_AT_ONCE` before
it, whichever finish first. To resume, or to add trials, it is played again, and finds the scores in the store.
"""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from hypertaxa.cohort import Cohort
from hypertaxa.errors import HypertaxaError, InputError
from hypertaxa.methods.graph2vec import method as graph2vec
from hypertaxa.methods.graph2vec import search as graph2vec_search
from hypertaxa.methods.graph2vec.method import Graph2VecParameters
from storage.store import Store, StoreError, key_of
from tasks.cluster.jobs import Cluster

TRIALS_AT_ONCE = 8


def tune(
    cluster: Cluster,
    store: Store,
    cohort: Cohort,
    given: Graph2VecParameters,
    trials: int,
    seed: int,
    on_trial: Callable[[int, int, float], None] = lambda done, trials, best: None,
) -> Graph2VecParameters:
    """The parameters with the highest Hopkins statistic. Those that were set in `given` stay as they are."""
    import optuna

    space = graph2vec_search.search_space(len(cohort), given)
    if not space:
        raise InputError("--tune has nothing to search: --config sets all five of graph2vec's searched parameters.")
    folder = _store_documents(store, cohort, given, seed)

    def score(parameters: Graph2VecParameters) -> float:
        path = f"{folder}/{key_of(parameters.model_dump())}.json"
        if stored := store.read_json(path):
            return stored["hopkins"]
        return cluster.run(run_trial, [(store, folder, path, len(cohort), parameters, seed)])[0]

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(multivariate=True, constant_liar=True, seed=seed % 2**32)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    running: deque[Future[float]] = deque()
    threads = ThreadPoolExecutor(TRIALS_AT_ONCE)
    best = 0.0
    try:
        for number in range(trials):
            while len(running) < min(TRIALS_AT_ONCE, trials - number):
                running.append(threads.submit(score, given.model_copy(update=study.ask(space).params)))
            hopkins = running.popleft().result()
            study.tell(number, hopkins)
            best = max(best, hopkins)
            on_trial(number + 1, trials, best)
    finally:
        threads.shutdown(wait=False)
    if not best:
        raise HypertaxaError("No trial of graph2vec told these organisms apart. Run more trials, or leave out --tune.")
    return given.model_copy(update=study.best_params)


def run_trial(
    store: Store, folder: str, path: str, cohort_size: int, parameters: Graph2VecParameters, seed: int
) -> float:
    """Score a trial and store its score, which is 0 if its `min_count` leaves no word."""
    stored = store.load_arrays(f"{folder}/labels.npz")
    if stored is None:
        raise StoreError(f"{store.locate(folder)}/labels.npz is missing or damaged. Run the same command again.")
    documents = np.split(stored["labels"], stored["ends"][:-1], axis=1)
    try:
        hopkins = graph2vec_search.score(documents, cohort_size, parameters, seed)
    except InputError:
        hopkins = 0.0
    store.write_json(path, {"parameters": parameters.model_dump(), "hopkins": hopkins})
    return hopkins


def _store_documents(store: Store, cohort: Cohort, given: Graph2VecParameters, seed: int) -> str:
    """Compute the labels once, for the most rounds that a trial may ask for. Returns the search's folder."""
    rounds = given.rounds if "rounds" in given.model_fields_set else graph2vec_search.MOST_ROUNDS
    version = graph2vec.METHODS[0].representation.version
    folder = f"work/tuning/{key_of(cohort.digest, rounds, given.training_organisms, seed, version)}"
    if store.load_arrays(f"{folder}/labels.npz") is None:
        documents = graph2vec.training_documents(cohort, given.model_copy(update={"rounds": rounds}), seed)
        ends = np.cumsum([document.shape[1] for document in documents])
        store.save_arrays(f"{folder}/labels.npz", {"labels": np.hstack(documents), "ends": ends})
    return folder
