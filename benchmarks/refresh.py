"""A whole refresh, Prefect's start, and the parsing of KO entries.

    python -m benchmarks.refresh URL [KO_ENTRIES.txt.gz]

URL is a stand-in for KEGG on loopback, with no rate limit. The file holds real KO entries.
"""

import argparse
import gzip
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.timing import HYPERTAXA, best, watched
from flows.server.api import NO_TELEMETRY
from hypertaxa.kegg.replies import parse_ko_entries
from storage.snapshots import archive

EMPTY_FLOW = "from prefect import flow; flow(lambda: None)()"
ON_OUR_SERVER = f"""from flows.server.api import prefect_api
with prefect_api() as wait:
    import prefect.flow_engine; wait(); {EMPTY_FLOW}"""


def whole_commands(url: str, home: str) -> None:
    os.environ.pop("PREFECT_API_URL", None)
    os.environ["HYPERTAXA_HOME"] = home
    ours = [sys.executable, "-c", ON_OUR_SERVER]
    refresh = [HYPERTAXA, "refresh", "--kegg-url", url, "--rate", "0"]
    embedded = NO_TELEMETRY | {"PREFECT_HOME": f"{home}/prefect", "PREFECT_SERVER_EPHEMERAL_ENABLED": "true"}
    rows = {"An empty flow, new workspace": watched(*ours), "An empty flow": watched(*ours)}
    watched(sys.executable, "-c", EMPTY_FLOW, **embedded)  # Its first start registers blocks.
    rows["An empty flow, on Prefect's embedded server"] = watched(sys.executable, "-c", EMPTY_FLOW, **embedded)
    rows["The refresh, Prefect's start included"] = watched(*refresh)
    rows["--map-only, at the permitted rate"] = watched(*refresh[:-2], "--map-only")
    for name, usage in rows.items():
        print(f"{name}: {usage}")
    print(f"Loading {archive.load_cohort('kegg')}: {best(lambda: archive.load_cohort('kegg'), 1)[0]:.2f} s")


def parsing(path: Path) -> None:
    from bioservices.kegg import KEGGParser

    text = gzip.decompress(path.read_bytes()).decode()
    entries = [f"{entry}///\n" for entry in text.split("///\n")[:-1]]
    parser = KEGGParser()
    ours = best(lambda: list(parse_ko_entries(text)), 5)[0]
    peer = best(lambda: [parser.parse(entry) for entry in entries], 5)[0]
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
