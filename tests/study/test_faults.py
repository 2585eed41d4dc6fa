"""Each fault ends in the results of a clean run."""

import os
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context

import psutil
import pytest
from distributed import get_worker
from moto.server import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import make_server

from flows.preparation import prepared
from storage.store import Store, StoreError
from storage.study.lease import BusyError
from tests.study.harness import (
    assert_same_results,
    options_for,
    run_prepared,
    run_study,
    stamps,
    start_command,
    wait_until,
)

TILE_MARKERS = "work/results/*/[0-9]*-[0-9]*.json"


def in_background(function, *arguments):
    return ThreadPoolExecutor(1).submit(copy_context().run, function, *arguments)


def before_second_tile(cluster, action, workers=None):
    """Have each worker call `action(array, rows, columns, tile)` once, as it is about to write its second tile."""

    def arm():
        from storage.study.matrices import StoredMatrix

        write, calls = StoredMatrix.write_tile, []

        def write_with_fault(matrix, *tile):
            calls.append(tile)
            if len(calls) == 2:
                StoredMatrix.write_tile = write
                action(matrix._array, *tile)
            write(matrix, *tile)

        StoredMatrix.write_tile = write_with_fault

    cluster.client.run(arm, workers=workers)


def test_workers_are_killed_mid_tile_and_another_joins_late(cluster, inputs, clean, tmp_path):
    def die_before_the_mirror(array, rows, columns, tile):
        array[rows, columns] = tile
        os.kill(os.getpid(), signal.SIGKILL)

    before_second_tile(cluster, die_before_the_mirror)
    study = in_background(run_study, cluster, inputs, tmp_path)
    wait_until(lambda: not cluster.workers or study.done())
    assert not study.done()
    cluster.add_workers(2)
    study.result()
    assert_same_results(tmp_path, clean)


def test_the_driver_is_killed_at_each_stage_and_no_finished_tile_is_redone(cluster, inputs, clean, tmp_path):
    options, finished = options_for(cluster, inputs, tmp_path), {}
    for stage in "work/results/*/cohort.npz", TILE_MARKERS, "work/staged/*":
        driver = start_command(options, "--scheduler", cluster.address)
        wait_until(lambda stage=stage, driver=driver: stamps(tmp_path, stage) or driver.poll() is not None)
        driver.kill()
        assert driver.wait() == -signal.SIGKILL, driver.stderr.read()
        assert not (tmp_path / "manifest.json").exists()
        wait_until(lambda: not any(cluster.client.run(lambda dask_worker: dask_worker.active_keys).values()))
        finished = stamps(tmp_path, TILE_MARKERS) | finished
    run_study(cluster, inputs, tmp_path)
    assert_same_results(tmp_path, clean)
    assert len(finished) == 12
    assert stamps(tmp_path, TILE_MARKERS) == finished


def test_a_killed_driver_leaves_no_process_behind(prefect_server, inputs, tmp_path):
    driver = start_command(options_for(None, inputs, tmp_path), "--workers", "1")
    wait_until(lambda: stamps(tmp_path, "work/leases/1") or driver.poll() is not None)
    family = psutil.Process(driver.pid).children(recursive=True)
    driver.kill()
    assert len(family) >= 2

    def alive(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() != psutil.STATUS_ZOMBIE

    wait_until(lambda: not any(map(alive, family)), 30)


@pytest.fixture
def bucket(cluster, monkeypatch):
    """An S3 stand-in on loopback. It answers 503 until the time in `outage["until"]`."""
    s3, outage = DomainDispatcherApplication(create_backend_app), {"until": 0, "refused": 0}

    def application(request, respond):
        if time.monotonic() > outage["until"]:
            return s3(request, respond)
        outage["refused"] += 1
        request["wsgi.input"].read(int(request.get("CONTENT_LENGTH") or 0))
        respond("503 Service Unavailable", [("Content-Length", "0")])
        return []

    server = make_server("127.0.0.1", 0, application, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    settings = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.port}",
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_MAX_ATTEMPTS": "1",  # Or the client's own retries might outlast a short outage.
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    cluster.client.run(lambda: os.environ.update(settings))
    Store("s3://studies").fs.mkdir("studies")
    yield outage
    server.shutdown()


def test_the_object_store_fails_for_a_while(cluster, inputs, clean, bucket):
    store = Store("s3://studies/first")
    study = in_background(run_study, cluster, inputs, store.url)
    wait_until(lambda: store.children("distances") or study.done())
    bucket["until"] = time.monotonic() + 4
    study.result()
    assert bucket["refused"] > 5
    assert_same_results(store.url, clean)
    assert [store.write_if_absent("once", data) for data in (b"first", b"second")] == [True, False]


@pytest.fixture
def small_disk(tmp_path):
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=40m", "tmpfs", tmp_path], capture_output=True).returncode:
        pytest.skip("mounting a small disk needs root")
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


def test_a_full_disk_gives_a_clear_error_and_the_run_resumes(cluster, inputs, clean, small_disk):
    def fill_the_disk(*_):
        with suppress(OSError), (small_disk / "filler").open("ab") as file:
            file.write(bytes(50_000_000))

    before_second_tile(cluster, fill_the_disk)
    with pytest.raises(StoreError, match=r"is full\. Free some space, and run the same command again"):
        run_study(cluster, inputs, small_disk / "out")
    (small_disk / "filler").unlink()
    (small_disk / "filler").mkdir()  # So that a worker which has not yet met its fault cannot fill the disk again.
    run_study(cluster, inputs, small_disk / "out")
    assert_same_results(small_disk / "out", clean)


def test_a_second_run_on_the_same_folder_is_refused(cluster, inputs, clean, tmp_path):
    other = options_for(cluster, inputs, tmp_path, methods=["bon-degree"])
    with prepared(options_for(cluster, inputs, tmp_path), print) as run:
        second = start_command(other, "--scheduler", cluster.address)
        assert "Another run (process" in second.communicate()[1]
        assert second.returncode == 1
        run_prepared(run)
    assert_same_results(tmp_path, clean)


def test_a_run_that_has_lost_its_lease_delivers_nothing(cluster, inputs, tmp_path):
    with prepared(options_for(cluster, inputs, tmp_path), print) as run:
        Store(tmp_path).write_json("work/leases/2", {"host": "elsewhere", "pid": 1})
        with pytest.raises(BusyError, match="process 1 on elsewhere"):
            run_prepared(run)
    assert not (tmp_path / "manifest.json").exists()


def test_a_job_whose_only_gpu_worker_dies_goes_to_another(cluster, inputs, tmp_path):
    def die_on_a_gpu_worker():
        if get_worker().state.total_resources:
            os.kill(os.getpid(), signal.SIGKILL)
        return get_worker().address

    cluster.add_workers(1, "--resources", "GPU=1")
    with prepared(options_for(cluster, inputs, tmp_path), print) as run:
        [address] = run.cluster.run(die_on_a_gpu_worker, [()], gpu=True)
        assert not run.cluster.gpu_workers()
    assert address in cluster.workers
