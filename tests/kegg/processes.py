import sys
import time
from pathlib import Path

import psutil

HYPERTAXA = str(Path(sys.executable).with_name("hypertaxa"))
TINY_FLOW = """
import os, sys
from flows.server.api import prefect_api

with prefect_api() as wait:
    assert "prefect" not in sys.modules
    from prefect import flow, get_run_logger, task

    wait()

    @task
    def speak():
        print(os.environ["PREFECT_API_URL"], flush=True)
        sys.stdin.read()
        get_run_logger().info("last words")

    flow(lambda: speak())()
"""


def survivors(processes, seconds=20):
    """Those that still run after a while. In a container nobody may collect an orphan, so a zombie counts as gone."""

    def runs(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    deadline = time.monotonic() + seconds
    while any(map(runs, processes)) and time.monotonic() < deadline:
        time.sleep(0.1)
    return [process for process in processes if runs(process)]
