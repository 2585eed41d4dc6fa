import os
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import dask
import numpy as np
import pandas as pd
import pytest
from distributed import Client, Scheduler, Security, SpecCluster, Worker

from flows.options import StudyOptions
from hypertaxa.simulate import simulate
from storage.store import Store
from storage.study.matrices import finished_matrix

HYPERTAXA = str(Path(sys.executable).with_name("hypertaxa"))
METHODS = ["bon-pagerank", "edit"]
ODD_NAMES = ["nan", "NA", "007"]
DEFAULTS = {"methods": METHODS, "tile_size": 12, "resamples": 1}


def write_inputs(folder, *, order=0, drop=0):
    """A table of 36 simulated organisms, and a taxonomy that lacks the last one."""
    cohort = simulate(36, seed=1, hyperedges=300)
    names = dict(zip(cohort.organisms, [*ODD_NAMES, *cohort.organisms[3:]], strict=True))
    rows = [(names[name], " ".join(edge)) for name in cohort.organisms[drop:] for edge in cohort.hyperedges_of(name)]
    table = pd.DataFrame(rows, columns=["organism", "hyperedge"]).sample(frac=1, random_state=order)
    table.to_csv(folder / "cohort.tsv", sep="\t", index=False)
    cohort.taxonomy[["C1", "C2"]].rename(index=names)[:-1].to_csv(folder / "taxonomy.tsv", sep="\t")
    return {"inputs": [str(folder / "cohort.tsv")], "taxonomy": [str(folder / "taxonomy.tsv")]}


def options_for(cluster, inputs, out, **changes):
    return StudyOptions(**DEFAULTS | inputs | {"out": str(out), "scheduler": cluster and cluster.address} | changes)


def run_study(cluster, inputs, out, **changes):
    from flows.study import study

    return study(options_for(cluster, inputs, out, **changes))


def run_prepared(run):
    from flows.study import study_prepared

    return study_prepared(run, StudyOptions())


def start_command(options, *extra):
    """`hypertaxa run` in a process of its own."""
    words = [*options.command().split()[1:], *extra]
    return subprocess.Popen([HYPERTAXA, *words], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def assert_same_results(out, clean):
    found, expected = Store(out), Store(clean)
    assert found.read_json("manifest.json")["methods"] == METHODS
    for path in ["scores.tsv", "clusters.tsv", *(f"trees/{method}.nwk" for method in METHODS)]:
        assert found.read(path) == expected.read(path) is not None, path
    for method in METHODS:
        np.testing.assert_array_equal(finished_matrix(found, method)[:, :], finished_matrix(expected, method)[:, :])


def stamps(folder, pattern):
    """When each file was written."""
    return {path: path.stat().st_mtime_ns for path in folder.glob(pattern) if path.is_file()}


def contents(folder, pattern, *, stamped=False):
    """By relative path, the bytes of each file, or when it was written. Leases change at every run."""
    files = (path for path in folder.glob(pattern) if path.is_file() and path.parent.name != "leases")
    return {str(path.relative_to(folder)): path.stat().st_mtime_ns if stamped else path.read_bytes() for path in files}


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)


class DaskCluster(ExitStack):
    """A scheduler on loopback, and workers started by Dask's own command. Certificates come from the environment."""

    def __init__(self, folder, *, with_own_worker=False):
        super().__init__()
        secret, tls = Security.temporary(), "DASK_DISTRIBUTED__COMM__TLS__"
        (folder / "cert.pem").write_text(secret.tls_ca_file)
        (folder / "key.pem").write_text(secret.tls_client_key)
        settings = {f"{tls}CA_FILE": str(folder / "cert.pem")}
        for role in "CLIENT", "SCHEDULER", "WORKER":
            settings |= {f"{tls}{role}__{part.upper()}": str(folder / f"{part}.pem") for part in ("cert", "key")}
        patch = self.enter_context(pytest.MonkeyPatch.context())
        for name, value in settings.items():
            patch.setenv(name, value)
        patch.setenv("DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED", "False")  # As conftest.py sets it for this process.
        self.enter_context(dask.config.set({name[5:].lower().replace("__", "."): v for name, v in settings.items()}))
        place = {"host": "127.0.0.1", "protocol": "tls", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
        scheduler = {"cls": Scheduler, "options": place | {"security": Security()}}
        worker = {"cls": Worker, "options": place | {"security": Security(), "nthreads": 1, "memory_limit": 0}}
        cluster = SpecCluster({"own": worker} if with_own_worker else {}, scheduler, security=Security())
        self.address = self.enter_context(cluster).scheduler_address
        self.client = self.enter_context(Client(self.address, set_as_default=False))
        self.folder = folder

    def add_workers(self, count, *options):
        before = set(self.workers)
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-m", "distributed.cli.dask_worker", self.address, "--nthreads", "1", "--no-nanny"]
        for _ in range(count):
            process = subprocess.Popen(
                [*command, *local, *options], cwd=self.folder, env=os.environ, stderr=subprocess.DEVNULL
            )
            self.callback(process.wait)
            self.callback(process.kill)
        wait_until(lambda: len(set(self.workers) - before) == count)
        return list(set(self.workers) - before)

    @property
    def workers(self):
        return list(self.client.nthreads())
