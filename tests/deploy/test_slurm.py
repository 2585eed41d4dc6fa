"""The SLURM recipe, with an `sbatch` that runs each job script here."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from tests.deploy.stack import DEPLOY
from tests.kegg.processes import survivors
from tests.prefect_home import fresh_home

SBATCH = """#!/bin/sh
cp "$1" job.sh
sed '$s/^/exec /' "$1" > exec.sh
bash exec.sh > worker.log 2>&1 &
echo $! >> jobs
echo Submitted batch job $!
"""
SCANCEL = '#!/bin/sh\nkill "$1"\n'


@pytest.fixture
def start(tmp_path, tmp_path_factory):
    def start(sbatch):
        for name, script in {"sbatch": sbatch, "scancel": SCANCEL}.items():
            (tmp_path / name).write_text(script)
            (tmp_path / name).chmod(0o755)
        settings = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "HYPERTAXA_HOME": str(fresh_home(tmp_path_factory))}
        loopback = next(name for name in psutil.net_if_addrs() if name in ("lo", "lo0"))
        cluster = ["--workers", "1", "--queue", "short", "--interface", loopback]
        study = ["demo", "--organisms", "20", "--methods", "boh-jaccard", "--distances-only"]
        command = [sys.executable, DEPLOY / "slurm.py", *cluster, "--", *study]
        return subprocess.Popen(command, cwd=tmp_path, env=os.environ | settings, stderr=subprocess.PIPE, text=True)

    return start


def assert_no_job_or_key(folder):
    assert not list(folder.glob(".dask-jobqueue*"))
    with suppress(psutil.NoSuchProcess):
        assert not survivors([psutil.Process(int((folder / "jobs").read_text()))])


def test_a_study_runs_on_batch_jobs_over_tls_and_leaves_no_job_or_key(start, tmp_path):
    script = start(SBATCH)
    errors = script.communicate(timeout=300)[1]
    assert script.returncode == 0, errors
    assert (tmp_path / "demo" / "manifest.json").exists()
    job = (tmp_path / "job.sh").read_text()
    assert "#SBATCH -p short" in job and "tls://127.0.0.1:" in job
    assert_no_job_or_key(tmp_path)


def test_sigterm_leaves_no_job_child_or_key(start, tmp_path):
    with start(SBATCH.replace("bash exec.sh", "sleep 300")) as script:  # A job that waits in the queue.
        while not (tmp_path / "jobs").exists():
            assert script.poll() is None
            time.sleep(0.1)
        children = psutil.Process(script.pid).children(recursive=True)
        assert children and list(tmp_path.glob(".dask-jobqueue*"))
        script.terminate()
        assert script.wait(60) == 128 + signal.SIGTERM
    assert not survivors(children)
    assert_no_job_or_key(tmp_path)
