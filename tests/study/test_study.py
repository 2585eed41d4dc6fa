import json
import shutil
import subprocess
from dataclasses import replace

import duckdb
import numpy as np
import pandas as pd
import psutil
import pytest
import xarray
from distributed import Client, Security, get_task_stream
from prefect.client.orchestration import get_client

import hypertaxa
from flows.preparation import prepared
from hypertaxa.errors import HypertaxaError, InputError
from storage.store import Store
from storage.study.matrices import DamagedChunkError, finished_matrix
from tasks.cluster import capacity
from tests.study.harness import (
    HYPERTAXA,
    METHODS,
    ODD_NAMES,
    assert_same_results,
    options_for,
    run_prepared,
    run_study,
    stamps,
    start_command,
    wait_until,
    write_inputs,
)

CHUNKS = "distances/*/distance/c/*/*"


@pytest.fixture
def finished(clean, tmp_path):
    return shutil.copytree(clean, tmp_path / "out")


def table(path):
    return pd.read_csv(path, sep="\t", keep_default_na=False, na_values=[""], dtype={"organism": str})


def test_the_outputs_equal_what_the_library_gives(clean, inputs):
    cohort = hypertaxa.read(inputs["inputs"], taxonomy=inputs["taxonomy"])
    for method in METHODS:
        distances, stored = hypertaxa.distances(cohort, method), xarray.open_zarr(clean / f"distances/{method}.zarr")
        np.testing.assert_array_equal(stored.distance, distances)
        assert list(stored.organism.values) == list(distances.index)
        scores = table(clean / "scores.tsv").query("method == @method").drop(columns="method").set_index("level")
        plain = hypertaxa.evaluate(distances, cohort.taxonomy, resamples=1).set_index("level")
        pd.testing.assert_frame_equal(scores.astype(float), plain.astype(float), rtol=1e-5)
        assert scores.homogeneity.notna().sum() == 2
    embedding = pd.read_parquet(clean / "embeddings/bon-pagerank.parquet")
    pd.testing.assert_frame_equal(embedding, hypertaxa.embed(cohort, "bon-pagerank"))
    with duckdb.connect(clean / "results.duckdb", read_only=True) as database:
        assert set(METHODS) < set(database.execute("select method from scores").df().method)


def test_odd_names_are_kept_and_an_organism_without_lineage_is_named_and_clustered(clean):
    clustered = set(table(clean / "clusters.tsv").query("level == 'all'").organism)
    assert {*ODD_NAMES, "sim36"} < clustered
    assert len(clustered) == 36
    with duckdb.connect(clean / "results.duckdb", read_only=True) as database:
        assert "sim36" in database.execute("select value from provenance where key = 'notes'").fetchone()[0]


def test_the_manifest_is_written_last_and_says_how_to_repeat_the_run(clean, inputs):
    manifest = json.loads((clean / "manifest.json").read_text())
    assert manifest["format_version"] == 2
    assert "--tile-size 12" in manifest["command"]
    assert set(manifest["inputs"]) == {"cohort.tsv", "taxonomy.tsv"}
    assert manifest["command"].startswith(f"hypertaxa run {inputs['inputs'][0]} --taxonomy")
    assert {"features", "tiles", "evaluation", "report"} <= set(manifest["seconds"])
    written = {path: time for path, time in stamps(clean, "**/*").items() if path.parent.name != "leases"}
    assert written[clean / "manifest.json"] == max(written.values())


def test_prefect_shows_named_tasks_and_the_leaderboard(clean):
    with get_client(sync_client=True) as client:
        names = {"Store the cohort", "Distances of edit", "Cluster and score bon-pagerank", "Put the results in place"}
        wait_until(lambda: names <= {task.name for task in client.read_task_runs()})
        assert {"leaderboard", "report"} <= {artifact.key for artifact in client.read_artifacts()}


def test_tile_size_workers_and_input_order_change_nothing_and_the_private_cluster_is_private(clean, tmp_path):
    options = options_for(None, write_inputs(tmp_path, order=1), tmp_path / "out", tile_size=1024, workers=1)
    with prepared(options, print) as run:
        address = run.cluster.client.scheduler.address
        with pytest.raises(OSError):
            Client(address, security=Security.temporary(), timeout=1)
        family = [psutil.Process(), *psutil.Process().children(recursive=True)]
        listening = [link for process in family for link in process.net_connections() if link.status == "LISTEN"]
        assert {link.laddr.ip for link in listening} == {"127.0.0.1"}
        run_prepared(run)
    assert_same_results(tmp_path / "out", clean)


def test_a_finished_run_is_left_as_it_is(cluster, inputs, finished):
    patterns = CHUNKS, "*.*", "embeddings/*", "work/results/*/*.npz"
    before = [stamps(finished, pattern) for pattern in patterns]
    assert set(run_study(cluster, inputs, finished).method) == set(METHODS)
    assert [stamps(finished, pattern) for pattern in patterns] == before


def test_new_scoring_options_recompute_no_distance(cluster, inputs, finished):
    before = stamps(finished, CHUNKS)
    run_study(cluster, inputs, finished, min_class_size={"c2": 30}, methods=["edit"])
    assert stamps(finished, CHUNKS) == before
    assert table(finished / "scores.tsv").homogeneity.notna().tolist() == [True, False, False]


def test_what_is_shared_names_files_and_no_path(clean, inputs):
    with duckdb.connect(clean / "results.duckdb", read_only=True) as database:
        provenance = str(database.execute("select * from provenance").fetchall())
    for text in provenance, (clean / "report.html").read_text():
        assert "hypertaxa run cohort.tsv --taxonomy taxonomy.tsv" in text
        assert str(clean.parent) not in text


def test_twins_share_a_matrix_and_ones_own_distances_are_ranked(cluster, inputs, clean, tmp_path):
    with (tmp_path / "mine.tsv").open("wb") as file:
        subprocess.run([HYPERTAXA, "export", clean, "--method", "edit"], stdout=file, check=True)
    methods = ["boh-jaccard", "jaccard-kernel", "hypertaxa"]
    run_study(cluster, inputs, tmp_path / "out", methods=methods, distances={"Mine": str(tmp_path / "mine.tsv")})
    study = hypertaxa.open_study(tmp_path / "out")
    pd.testing.assert_frame_equal(study.distances("boh-jaccard"), study.distances("jaccard-kernel"))
    pd.testing.assert_frame_equal(study.distances("hypertaxa"), hypertaxa.distances(study.cohort, "hypertaxa"))
    pd.testing.assert_frame_equal(study.distances("Mine"), hypertaxa.distances(study.cohort, "edit"))
    pd.testing.assert_frame_equal(
        study.results["Mine"]["scores"], hypertaxa.open_study(clean).results["edit"]["scores"]
    )


def test_damage_is_never_read_as_data_and_is_repaired(cluster, inputs, clean, finished):
    flipped, missing = finished / "distances/edit.zarr/distance/c/1/0", finished / "distances/edit.zarr/distance/c/2/2"
    features = next(finished.glob("work/results/*/1.npz"))
    for path in flipped, features:
        data = bytearray(path.read_bytes())
        data[300] ^= 1
        path.write_bytes(data)
    missing.unlink()
    for rows in slice(12, 24), slice(24, 36):
        with pytest.raises(DamagedChunkError):
            finished_matrix(Store(finished), "edit")[rows, :]
    before = stamps(finished, CHUNKS)
    run_study(cluster, inputs, finished)
    assert_same_results(finished, clean)
    rewritten = {path for path, time in stamps(finished, CHUNKS).items() if before.get(path) != time}
    assert rewritten == {flipped, flipped.parent.parent / "0/1", missing}


def test_export_names_the_distances_that_there_are(clean):
    with pytest.raises(InputError, match=r"no finished distances of bon-degree\. It has: bon-pagerank, edit"):
        finished_matrix(Store(clean), "bon-degree")


@pytest.mark.parametrize(
    ("files", "changes", "message"),
    [
        ({"cohort.tsv": ""}, {}, "empty"),
        ({"cohort.tsv": "organism\thyperedge\nnan\ta b\n"}, {}, "one organism, nan"),
        ({"taxonomy.tsv": "organism\tC1\nsomeone\tx\n"}, {}, "someone"),
        ({}, {"methods": ["edit,cosine"]}, "no method 'cosine'"),
        ({}, {"min_class_size": {"genus": 3}}, "the levels are: C1, C2"),
        ({"c.toml": "[edit]\nsteps = 3"}, {"config": "c.toml"}, "c.toml: edit: steps"),
        ({"c.toml": "steps = 3"}, {"config": "c.toml"}, "under a method's name"),
        ({"c.toml": "[edit"}, {"config": "c.toml"}, "c.toml: .*table declaration"),
        ({}, {"out": "."}, "holds other files"),
        ({}, {"out": "cohort.tsv"}, "is a file"),
        ({}, {"out": "s3://key:hunter2@bucket/study"}, "credentials"),
        ({}, {"scheduler": "nowhere"}, "not an address"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(cluster, tmp_path, monkeypatch, files, changes, message):
    monkeypatch.chdir(tmp_path)
    inputs = write_inputs(tmp_path)
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    before = stamps(tmp_path, "**/*")
    options = options_for(cluster, inputs, "out").model_copy(update=changes)
    with pytest.raises(InputError, match=message) as refusal, prepared(options, print):
        pass
    assert "hunter2" not in str(refusal.value)
    assert stamps(tmp_path, "**/*") == before


def test_the_command_gives_one_message_and_no_traceback(prefect_server, inputs, tmp_path):
    process = start_command(options_for(None, inputs, tmp_path), "--methods", "cosine")
    output, errors = process.communicate()
    assert (process.returncode, output) == (1, "")
    assert errors.startswith("Error: There is no method 'cosine'")
    assert errors.count("\n") == 1


def test_what_cannot_fit_is_refused_with_figures_and_a_remedy(cluster, inputs, tmp_path):
    with prepared(options_for(cluster, inputs, tmp_path), print) as run:
        huge = replace(run.plan, organisms=5_000_000, keys=replace(run.plan.keys, tile_size=1024))
        with pytest.raises(InputError, match=r"needs about 100,0\d\d.\d GB of memory.*--distances-only"):
            capacity.check_memory(huge, run.cluster)
        with pytest.raises(InputError, match=r"need about 200,0\d\d.\d GB in .* free"):
            capacity.check_disk(huge, run.cohort, [])


def test_a_worker_that_cannot_see_the_store_is_named_at_the_start(cluster, inputs):
    with pytest.raises(HypertaxaError, match=r"worker tls://127.0.0.1:\d+ cannot see memory://study"):
        run_study(cluster, inputs, "memory://study")


def test_a_worker_of_another_version_is_named_at_the_start(cluster, inputs, tmp_path, monkeypatch):
    monkeypatch.setattr(hypertaxa, "__version__", "99.0")
    with pytest.raises(HypertaxaError, match=r"worker tls://.* runs hypertaxa .*, and this command runs 99.0"):
        run_study(cluster, inputs, tmp_path)


def test_cuda_without_a_gpu_fails_at_once(cluster, inputs, tmp_path):
    if pytest.importorskip("torch").cuda.is_available():
        pytest.skip("this machine has a GPU")
    with pytest.raises(InputError, match="--device cuda, but PyTorch finds no GPU"):
        run_study(cluster, inputs, tmp_path / "out", device="cuda")
    assert not (tmp_path / "out").exists()


def test_training_goes_to_the_gpu_worker_and_its_weights_embed_organisms(cluster, inputs, tmp_path):
    [with_gpu] = cluster.add_workers(1, "--resources", "GPU=1")
    out, config = tmp_path / "out", tmp_path / "config.toml"
    config.write_text("[hgae-complete]\nsteps = 20\ndimensions = 16\n\n[Graph2Vec]\nepochs = 2\n")
    with get_task_stream(cluster.client) as stream:
        run_study(cluster, inputs, out, methods=["hgae-complete"], config=str(config), distances_only=True, seed=3)
    assert [task["worker"] for task in stream.data if task["key"][1] == "fit"] == [with_gpu]

    run_study(cluster, inputs, out, methods=["hgae-complete", "graph2vec"], config=str(config), seed=3, tune=2)
    cohort, state = hypertaxa.read(inputs["inputs"]), dict(np.load(out / "weights/hgae-complete.npz"))
    embedding = pd.read_parquet(out / "embeddings/hgae-complete.parquet")
    pd.testing.assert_frame_equal(
        hypertaxa.embed(cohort.take([1, 5]), "hgae-complete", state=state), embedding.iloc[[1, 5]]
    )
    in_library = hypertaxa.embed(cohort, "hgae-complete", seed=3, device="cpu", steps=20, dimensions=16)
    np.testing.assert_allclose(embedding, in_library, atol=1e-3)
    tuned = json.loads((out / "manifest.json").read_text())["parameters"]["graph2vec"]
    assert tuned["epochs"] == 2
    assert tuned in [json.loads(path.read_text())["parameters"] for path in out.glob("work/tuning/*/*.json")]
    with get_client(sync_client=True) as client:
        assert "training-hgae-complete" in {artifact.key for artifact in client.read_artifacts()}
