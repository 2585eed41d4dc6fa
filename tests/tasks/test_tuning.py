import json
from dataclasses import replace

import pandas as pd
import pytest
from distributed import Client, LocalCluster

import hypertaxa
from hypertaxa.errors import InputError
from hypertaxa.methods.graph2vec import method as graph2vec
from hypertaxa.methods.graph2vec import search as graph2vec_search
from hypertaxa.methods.graph2vec.method import Graph2VecParameters
from hypertaxa.simulate import simulate
from storage.store import Store
from tasks.cluster.jobs import Cluster
from tasks.tuning import tune

GIVEN = Graph2VecParameters(dimensions=8, epochs=5)
TRIALS = 20  # Enough that the last ones are proposed from the scores of the first.


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=False,
            host="127.0.0.1",
            protocol="tcp",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        ) as local,
        Client(local) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def cohort():
    return simulate(20, 0, hyperedges=200)


def search(client, folder, cohort, given=GIVEN, trials=TRIALS, **options):
    store, cluster = Store(folder), Cluster(client, is_private=True)
    store.write("lease", b"")
    cluster.admit_workers(store, "lease")
    return tune(cluster, store, cohort, given, trials, 0, **options)


def stored_trials(folder):
    return {path.name: json.loads(path.read_text()) for path in folder.glob("work/tuning/*/*.json")}


@pytest.fixture(scope="module")
def unbroken(client, cohort, tmp_path_factory):
    folder, seen = tmp_path_factory.mktemp("search"), []
    best = search(client, folder, cohort, on_trial=lambda *progress: seen.append(progress))
    return best, stored_trials(folder), seen


def test_the_best_trial_wins_and_given_parameters_stay(unbroken):
    best, trials, seen = unbroken
    winner = max(trials.values(), key=lambda trial: trial["hopkins"])
    assert len(trials) == TRIALS
    assert best.model_dump() == winner["parameters"]
    assert seen[-1] == (TRIALS, TRIALS, winner["hopkins"])
    assert {(trial["parameters"]["dimensions"], trial["parameters"]["epochs"]) for trial in trials.values()} == {(8, 5)}


def test_a_trial_scores_the_embedding_that_its_parameters_give(unbroken, cohort):
    best, _, seen = unbroken
    vectors = hypertaxa.embed(cohort, "graph2vec", **best.model_dump()).to_numpy()
    assert graph2vec_search.hopkins(vectors[graph2vec.training_rows(len(cohort), best, 0)], 0) == seen[-1][2]


def test_a_resumed_search_repeats_no_work_and_ignores_the_taxonomy(unbroken, client, cohort, tmp_path):
    search(client, tmp_path, cohort, trials=7)
    written = {path: path.stat().st_mtime_ns for path in tmp_path.glob("work/tuning/*/*")}
    assert len(written) == 7 + 1  # And the labels.

    assert search(client, tmp_path, replace(cohort, taxonomy=pd.DataFrame())) == unbroken[0]
    assert stored_trials(tmp_path) == unbroken[1]
    assert {path: path.stat().st_mtime_ns for path in written} == written


def test_a_search_with_every_parameter_given_is_refused(client, cohort, tmp_path):
    given = Graph2VecParameters(dimensions=8, epochs=5, rounds=1, learning_rate=0.05, min_count=1)
    with pytest.raises(InputError, match="nothing to search"):
        search(client, tmp_path, cohort, given)
