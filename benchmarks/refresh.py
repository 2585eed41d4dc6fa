"""A whole refresh, Prefect's start, and the parsing of KO entries.

    python -m benchmarks.refresh URL [KO_ENTRIES.txt.gz]

URL is a stand-in for KEGG on loopback, with no rate limit. The file holds real KO entries.
"""

import argparse
import gzip
import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from flows.prefect_server import NO_TELEMETRY
from hypertaxa.kegg.replies import parse_ko_entries
from storage import snapshots

EMPTY_FLOW = "from prefect import flow; flow(lambda: None)()"
ON_OUR_SERVER = f"""from flows.prefect_server import prefect_api
with prefect_api() as wait:
    import prefect.flow_engine; wait(); {EMPTY_FLOW}"""


def run(command: list[str], **environment: str) -> tuple[float, float]:
    """Seconds, and the peak memory of all its processes in MB."""
    started, peak = time.perf_counter(), 0
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = psutil.Popen(command, env=os.environ | environment, **quiet)
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children(recursive=True))))
        time.sleep(0.1)
    if process.returncode:
        sys.exit(f"{command} failed")
    return time.perf_counter() - started, peak / 1e6


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def whole_commands(url: str, home: str) -> None:
    os.environ.pop("PREFECT_API_URL", None)
    os.environ["HYPERTAXA_HOME"] = home
    ours = [sys.executable, "-c", ON_OUR_SERVER]
    refresh = [str(Path(sys.executable).with_name("hypertaxa")), "refresh", "--kegg-url", url, "--rate", "0"]
    embedded = NO_TELEMETRY | {"PREFECT_HOME": f"{home}/prefect", "PREFECT_SERVER_EPHEMERAL_ENABLED": "true"}
    rows = {"An empty flow, new workspace": run(ours), "An empty flow": run(ours)}
    run([sys.executable, "-c", EMPTY_FLOW], **embedded)  # Its first start registers blocks.
    rows["An empty flow, on Prefect's embedded server"] = run([sys.executable, "-c", EMPTY_FLOW], **embedded)
    rows["The refresh, Prefect's start included"] = run(refresh)
    for name, (elapsed, megabytes) in rows.items():
        print(f"{name}: {elapsed:.1f} s, {megabytes:,.0f} MB")
    print(f"Loading {snapshots.load_cohort('kegg')}: {seconds(lambda: snapshots.load_cohort('kegg')):.2f} s")


def parsing(path: Path) -> None:
    from bioservices.kegg import KEGGParser

    text = gzip.decompress(path.read_bytes()).decode()
    entries, parser = [f"{entry}///\n" for entry in text.split("///\n")[:-1]], KEGGParser()
    ours = min(seconds(lambda: list(parse_ko_entries(text))) for _ in range(5))
    peer = min(seconds(lambda: [parser.parse(entry) for entry in entries]) for _ in range(5))
    megabytes = len(text) / 1e6
    print(f"KO entries: {megabytes / ours:.0f} MB/s; bioservices' KEGGParser, all fields: {megabytes / peer:.0f} MB/s")


if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("url")
    arguments.add_argument("entries", type=Path, nargs="?")
    given = arguments.parse_args()
    with TemporaryDirectory() as folder:
        whole_commands(given.url, folder)
    if given.entries:
        parsing(given.entries)
