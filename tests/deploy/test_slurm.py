"""The SLURM recipe, with an `sbatch` that runs each job script here."""

import os
import subprocess
import sys
from contextlib import suppress

import psutil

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


def test_a_study_runs_on_batch_jobs_over_tls_and_leaves_no_job_or_key(tmp_path, tmp_path_factory):
    for name, script in {"sbatch": SBATCH, "scancel": SCANCEL}.items():
        (tmp_path / name).write_text(script)
        (tmp_path / name).chmod(0o755)
    environment = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "HYPERTAXA_HOME": str(fresh_home(tmp_path_factory))}
    loopback = next(name for name in psutil.net_if_addrs() if name in ("lo", "lo0"))
    cluster = ["--workers", "1", "--queue", "short", "--interface", loopback]
    study = ["demo", "--organisms", "20", "--methods", "boh-jaccard", "--distances-only"]
    result = subprocess.run(
        [sys.executable, DEPLOY / "slurm.py", *cluster, "--", *study],
        cwd=tmp_path,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert result.returncode == 0, result.stderr
    assert (tmp_path / "demo" / "manifest.json").exists()
    job = (tmp_path / "job.sh").read_text()
    assert "#SBATCH -p short" in job and "tls://127.0.0.1:" in job
    assert not list(tmp_path.glob(".dask-jobqueue*"))
    with suppress(psutil.NoSuchProcess):
        assert not survivors([psutil.Process(int((tmp_path / "jobs").read_text()))])
