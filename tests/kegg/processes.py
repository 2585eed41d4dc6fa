import sys
import time
from pathlib import Path

import psutil

HYPERTAXA = str(Path(sys.executable).with_name("hypertaxa"))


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
