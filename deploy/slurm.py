"""Run a study on SLURM workers. Start it from a folder and a Python environment that the compute nodes share.

python deploy/slurm.py --workers 16 --queue normal -- run genomes/ --taxonomy lineages.tsv --out results
"""

import argparse
import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import dask
from dask_jobqueue import SLURMCluster

STOP_SIGNALS = (signal.SIGTERM, signal.SIGHUP, signal.SIGINT)
STOP_SECONDS = 15  # SLURM kills a job 30 s after its SIGTERM, by default.


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--workers", type=int, default=8, help="jobs of one core each (default: 8)")
    parser.add_argument("--memory", default="4GB", help="of each (default: 4GB)")
    parser.add_argument("--walltime", default="02:00:00", help="of each (default: 02:00:00)")
    parser.add_argument("--queue", help="the partition")
    parser.add_argument("--account")
    parser.add_argument("--interface", help="the network between the nodes, such as ib0 (default: the host name's)")
    parser.add_argument("command", nargs="+", help="after --, the arguments of hypertaxa")
    return parser.parse_args()


def leave(number: int, frame: object) -> None:
    """Unwind, so that the command is stopped, the jobs are cancelled and the keys are deleted."""
    for stop_signal in STOP_SIGNALS:
        signal.signal(stop_signal, signal.SIG_IGN)  # A second signal must not cut that short.
    sys.exit(128 + number)


def run(command: list[str], environment: dict[str, str]) -> int:
    child = subprocess.Popen(command, env=environment)
    try:
        return child.wait()
    finally:
        child.terminate()
        with suppress(subprocess.TimeoutExpired):
            child.wait(STOP_SECONDS)
        child.kill()


def main() -> int:
    options = parse_options()
    for stop_signal in STOP_SIGNALS:
        if signal.getsignal(stop_signal) != signal.SIG_IGN:  # As under nohup.
            signal.signal(stop_signal, leave)
    # Dask's HTTP pages would answer without the certificate. Jobs inherit this environment.
    os.environ.update({f"DASK_DISTRIBUTED__{role}__HTTP__ROUTES": "[]" for role in ("SCHEDULER", "WORKER")})
    # In Python 3.11 the profiler can deadlock a worker with the garbage collector.
    os.environ["DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED"] = "False"
    dask.config.refresh()
    where = {"interface": options.interface} if options.interface else {"host": socket.gethostname()}
    with SLURMCluster(
        cores=1,
        memory=options.memory,
        walltime=options.walltime,
        queue=options.queue,
        account=options.account,
        interface=options.interface,
        job_name="hypertaxa",
        log_directory="slurm-logs",
        job_script_prologue=["export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 PYTHONSAFEPATH=1"],
        worker_extra_args=["--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
        security=True,  # A certificate for this run alone. Workers read it from files that only you can open.
        shared_temp_directory=str(Path.cwd()),
        scheduler_options={**where, "dashboard": False, "dashboard_address": "127.0.0.1:0"},
    ) as cluster:
        cluster.adapt(minimum=options.workers, maximum=options.workers)  # Unlike scale(), it replaces jobs that end.
        certificate = {
            "DASK_DISTRIBUTED__COMM__TLS__CA_FILE": cluster.security.tls_ca_file,
            "DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT": cluster.security.tls_client_cert,
            "DASK_DISTRIBUTED__COMM__TLS__CLIENT__KEY": cluster.security.tls_client_key,
        }
        hypertaxa = str(Path(sys.executable).with_name("hypertaxa"))
        return run([hypertaxa, *options.command, "--scheduler", cluster.scheduler_address], os.environ | certificate)


if __name__ == "__main__":
    sys.exit(main())
