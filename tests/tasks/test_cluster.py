import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest
from distributed import Client, LocalCluster, get_worker

from storage.store import Store
from tasks.cluster import connection, limits
from tasks.cluster.jobs import Cluster
from tests.kegg.processes import HYPERTAXA
from tests.prefect_home import fresh_home

GIB = 1 << 30


@pytest.fixture
def large_machine(tmp_path, monkeypatch):
    """64 cores and 512 GiB, with control groups in a folder."""
    memory = type("Memory", (), {"total": 512 * GIB, "available": 500 * GIB})
    monkeypatch.setattr(limits.psutil, "virtual_memory", lambda: memory)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(64), raising=False)
    monkeypatch.setattr(limits, "CGROUPS", tmp_path)
    monkeypatch.setattr(limits, "OWN_CGROUPS", tmp_path / "own")
    for name in [name for name in os.environ if name.startswith("SLURM_")]:
        monkeypatch.delenv(name)
    return tmp_path


JOBS = {
    "no limit": ({"own": "0::/user", "user/memory.max": "max", "user/cpu.max": "max 100000"}, {}, 64, 512, 16),
    "docker, v2": ({"own": "0::/", "memory.max": 4 * GIB, "memory.low": 1, "cpu.max": "250000 100000"}, {}, 3, 4, 2),
    "docker, v1": (
        {
            "own": "4:memory:/docker/abc\n3:cpu,cpuacct:/docker/abc",
            "memory/memory.limit_in_bytes": 4 * GIB,
            "cpu,cpuacct/cpu.cfs_quota_us": 100000,
            "cpu,cpuacct/cpu.cfs_period_us": 100000,
        },
        {},
        1,
        4,
        1,
    ),
    "slurm, v2": ({"own": "0::/job/step", "job/memory.max": 8 * GIB, "job/step/memory.max": "max"}, {}, 64, 8, 5),
    "slurm, by node": ({}, {"SLURM_CPUS_PER_TASK": "8", "SLURM_MEM_PER_NODE": "4096"}, 8, 4, 2),
    "slurm, by core": ({}, {"SLURM_CPUS_ON_NODE": "4", "SLURM_MEM_PER_CPU": "4096"}, 4, 16, 4),
    "slurm, all memory": ({}, {"SLURM_CPUS_ON_NODE": "4", "SLURM_MEM_PER_NODE": "0"}, 4, 512, 4),
}


@pytest.mark.parametrize(("files", "variables", "cores", "gibibytes", "workers"), JOBS.values(), ids=JOBS)
def test_workers_follow_the_limits_of_the_job(large_machine, monkeypatch, files, variables, cores, gibibytes, workers):
    for name, content in files.items():
        (large_machine / name).parent.mkdir(parents=True, exist_ok=True)
        (large_machine / name).write_text(f"{content}\n")
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert (limits.cores(), limits.memory() / GIB, connection.default_workers()) == (cores, gibibytes, workers)


def test_a_study_runs_in_little_address_space_and_less_is_refused_at_once(tmp_path, tmp_path_factory):
    def demo(kibibytes):
        study = "demo --organisms 20 --methods boh-jaccard --resamples 0 --workers 1"
        command = ["bash", "-c", f"ulimit -v {kibibytes}; exec {HYPERTAXA} {study}"]
        environment = os.environ | {"HYPERTAXA_HOME": str(fresh_home(tmp_path_factory))}
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=300)

    assert demo(1_000_000).stderr.startswith("Error: `ulimit -v` allows each process 1.0 GB")
    result = demo(2_000_000)
    assert result.returncode == 0, result.stderr


def admitted(client, folder, *, is_private):
    cluster = Cluster(client, is_private=is_private)
    Store(folder).write("lease", b"")
    cluster.admit_workers(Store(folder), "lease")
    return cluster


def occupy():
    started = time.monotonic()
    time.sleep(0.05)
    return started, time.monotonic(), get_worker().name


def run_from_two_threads(cluster, **needs):
    with ThreadPoolExecutor(2) as threads:
        calls = [threads.submit(cluster.run, occupy, [()] * 3, **needs) for _ in range(2)]
    return sorted(span for call in calls for span in call.result())


def overlap(spans):
    return any(later[0] < earlier[1] for earlier, later in pairwise(spans))


def test_large_jobs_go_where_they_fit_one_at_a_time_and_keep_their_gpu(tmp_path, monkeypatch):
    loopback = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    scheduler = {"dashboard_address": "127.0.0.1:0"}
    local = LocalCluster(n_workers=0, processes=False, threads_per_worker=2, scheduler_kwargs=scheduler, **loopback)
    workers = {"small": ("40GB", {}), "large": ("100GB", {}), "gpu": ("40GB", {"GPU": 2})}
    monkeypatch.setattr("distributed.system.MEMORY_LIMIT", 1e12)
    with local, Client(local, set_as_default=False) as client:
        for name, (limit, resources) in workers.items():
            options = local.new_spec["options"] | {"memory_limit": limit, "resources": resources}
            local.worker_spec[name] = local.new_spec | {"options": options}
        local.scale(len(workers))
        client.wait_for_workers(len(workers))
        cluster = admitted(client, tmp_path, is_private=False)
        for needs, expected in ({"memory": 60e9}, "large"), ({"memory": 30e9, "gpu": True}, "gpu"):
            spans = run_from_two_threads(cluster, **needs)
            assert {name for *_, name in spans} == {expected}
            assert not overlap(spans)
        assert overlap(run_from_two_threads(cluster, memory=1e9))


def test_private_workers_share_the_memory_of_the_job_and_start_with_its_libraries(tmp_path, monkeypatch):
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "4096")
    with connection.private_client(2) as client:
        if sys.platform == "linux":
            assert all(client.run(lambda: "tasks.cluster.preload" in sys.modules).values())
        assert not overlap(run_from_two_threads(admitted(client, tmp_path, is_private=True), memory=1e9))


def test_private_workers_collect_garbage_and_can_start_with_a_library(tmp_path):
    """In a process of its own, since workers are forked from one that starts only once."""
    script = tmp_path / "ask.py"
    script.write_text(
        "import gc, sys\n"
        "from tasks.cluster.connection import private_client\n"
        "if __name__ == '__main__':\n"
        "    with private_client(1, ['wave']) as client:\n"
        "        print(*client.run(lambda: (gc.isenabled(), 'wave' in sys.modules)).values())\n"
    )
    answer = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=120, check=True)
    assert answer.stdout == f"(True, {sys.platform == 'linux'})\n"


def await_file(path):
    while not path.exists():
        time.sleep(0.01)
    return time.monotonic()


def test_a_few_small_jobs_do_not_overtake_many_urgent_ones(tmp_path):
    def await_tasks(count):
        while len(client.cluster.scheduler.tasks) < count:
            time.sleep(0.01)

    gate = tmp_path / "gate"
    with connection.private_client(1) as client, ThreadPoolExecutor(2) as threads:
        cluster = admitted(client, tmp_path, is_private=True)
        urgent = threads.submit(cluster.run, await_file, [(gate,)] * 8, priority=2)
        await_tasks(8)
        small = threads.submit(cluster.run, occupy, [()] * 2, priority=1)
        await_tasks(10)
        gate.touch()
        assert max(urgent.result()) < min(started for started, *_ in small.result())
