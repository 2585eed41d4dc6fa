"""study.tar.xz was written by hypertaxa 0.1.0. It holds simulated inputs, their snapshot, and the folder made by:

hypertaxa run simulated.tsv --taxonomy taxonomy.tsv --methods edit,boh-jaccard,graph2vec --config small.toml
    --resamples 2 --seed 3 --out study
"""

import json
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hypertaxa
from hypertaxa.simulate import simulate
from storage.store import Store
from storage.study import claim, work
from tests.study.harness import contents

METHODS = ["boh-jaccard", "edit", "graph2vec"]


@pytest.fixture(autouse=True)
def cohort(tmp_path, monkeypatch):
    with tarfile.open(Path(__file__).with_name("study.tar.xz")) as stored:
        stored.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HYPERTAXA_HOME", str(tmp_path / "home"))
    return hypertaxa.read("simulated.tsv", taxonomy="taxonomy.tsv")


@pytest.mark.parametrize("deleted", [[], ["home"], ["study/work"]])
def test_it_opens_whole(cohort, deleted):
    for folder in deleted:
        shutil.rmtree(folder)
    study = hypertaxa.open_study("study")
    assert study.cohort.digest == cohort.digest
    pd.testing.assert_frame_equal(study.cohort.taxonomy, cohort.taxonomy)
    assert list(study.results) == METHODS
    assert {"leaderboard", "markers", "umap", "neighbours"} < set(study.tables)
    assert len(study.clusters) == len(pd.read_csv("study/clusters.tsv", sep="\t"))
    pd.testing.assert_frame_equal(study.distances("edit"), hypertaxa.distances(cohort, "edit"))


def test_without_its_hyperedges_it_still_opens_and_says_so(cohort):
    shutil.rmtree("home")
    shutil.rmtree("study/work")
    opened = hypertaxa.open_study("study").cohort
    pd.testing.assert_frame_equal(opened.taxonomy, cohort.taxonomy)
    assert "hyperedges of this study are gone" in opened.origin.notes[0]


def test_todays_scores_are_the_stored_ones(cohort):
    now = hypertaxa.run_study(cohort, ["boh-jaccard", "edit"], resamples=2).scores
    then = hypertaxa.open_study("study").scores.query("method != 'graph2vec'").reset_index(drop=True)
    pd.testing.assert_frame_equal(now, then, check_dtype=False, rtol=1e-12, atol=0)


def test_its_weights_still_embed(cohort):
    embedded = hypertaxa.embed(cohort, "graph2vec", state=dict(np.load("study/weights/graph2vec.npz")))
    np.testing.assert_allclose(embedded, pd.read_parquet("study/embeddings/graph2vec.parquet"), atol=1e-5)


def test_a_later_study_uses_its_matrices_and_leaves_the_other_methods_alone(cohort):
    kept = ["distances/*/distance/c/*/*", "*/graph2vec.*", "embeddings/*"]
    before = [contents(Path("study"), pattern, stamped=True) for pattern in kept]
    made = json.loads(Path("study/manifest.json").read_text())["created"]
    hypertaxa.run_study(cohort, ["edit"], resamples=0).save("study")
    assert [contents(Path("study"), pattern, stamped=True) for pattern in kept] == before
    results = json.loads(Path("study/manifest.json").read_text())["results"]
    for path in "distances/edit.zarr", "weights/graph2vec.npz":
        assert (results[path]["created"], results[path]["versions"]["hypertaxa"]) == (made, "0.1.0")
    assert results["weights/graph2vec.npz"]["seed"] == 3


def test_without_work_it_still_takes_another_method_of_the_same_cohort(cohort):
    shutil.rmtree("study/work")
    hypertaxa.run_study(cohort, ["bon-degree"], resamples=0).save("study")
    assert set(hypertaxa.open_study("study").matrices) == {*METHODS, "bon-degree"}


def test_tidying_after_a_run_of_distances_alone_spares_its_only_copy_of_the_cohort(cohort):
    shutil.rmtree("home")
    work.tidy(Store("study"), current=())
    assert hypertaxa.open_study("study").cohort.digest == cohort.digest


def test_its_scores_keep_other_distances_out():
    with pytest.raises(hypertaxa.InputError, match="other distances of graph2vec"):
        claim.check_scores_hold(Store("study"), {"graph2vec": {"key": "of another seed"}})


def test_another_cohort_does_not_replace_it():
    with pytest.raises(hypertaxa.InputError, match=r"holds a study of 24 organisms.*--overwrite"):
        hypertaxa.run_study(simulate(24, hyperedges=80), ["edit"], resamples=0).save("study")
