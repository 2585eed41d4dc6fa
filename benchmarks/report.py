"""What the report costs: CPU-seconds of each part, the page's size, and how soon Chromium shows it.

    python -m benchmarks.report COHORT --taxonomy TAXONOMY
    python -m benchmarks.report --simulate 8467
    python -m benchmarks.report --simulate 200 --methods boh-jaccard,histogram-cosine --resamples 10
    python -m benchmarks.report KOS --metadata METADATA --methods hypertaxa-ko,ko-jaccard --purpose profile

With --umap-learn, it also lays out one matrix with umap-learn, for its time and its trustworthiness beside ours.
"""

import argparse
import shutil
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from threadpoolctl import threadpool_limits

from hypertaxa import read
from hypertaxa.analysis import umap
from hypertaxa.cohort import Cohort
from hypertaxa.methods import distances
from hypertaxa.report import OUTPUTS
from hypertaxa.simulate import simulate
from hypertaxa.study.run import run_study
from storage.study.database import database_bytes

SECONDS: Counter[str] = Counter()
STOPWATCH = """
window.stages = {};
const signs = { tables: "[data-listing] td", "first chart": ".js-plotly-plot", "every chart": "body[aria-busy=false]" };
new MutationObserver(() => {
  for (const [stage, sign] of Object.entries(signs))
    if (!stages[stage] && document.querySelector(sign)) stages[stage] = performance.now();
}).observe(document, { childList: true, subtree: true, attributeFilter: ["aria-busy"] });
"""


@contextmanager
def timed(part: str) -> Iterator[None]:
    start = time.process_time()
    yield
    SECONDS[part] += time.process_time() - start


def open_in_chromium(page_bytes: bytes) -> None:
    from playwright.sync_api import sync_playwright

    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        (path := Path(folder, "report.html")).write_bytes(page_bytes)
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.add_init_script(STOPWATCH)
        page.goto(path.as_uri())
        page.wait_for_selector("body[aria-busy=false]", timeout=120_000)
        for stage, milliseconds in page.evaluate("stages").items():
            print(f"{stage:<16}{milliseconds / 1000:7.2f} s after opening")


def beside_umap_learn(cohort: Cohort) -> None:
    from sklearn.manifold import trustworthiness

    matrix = distances(cohort, "histogram-cosine").to_numpy()
    with timed("ours"):
        ours = umap.umap(matrix, cohort, 0)["umap"][["x", "y"]].to_numpy()
    with timed("umap-learn"):
        from umap import UMAP

        model = UMAP(umap.N_NEIGHBOURS, metric="precomputed", min_dist=umap.MIN_DIST, random_state=0)
        theirs = model.fit_transform(matrix)
    for name, positions in ("ours", ours), ("umap-learn", theirs):
        trust = trustworthiness(matrix, positions, n_neighbors=umap.N_NEIGHBOURS, metric="precomputed")
        print(f"UMAP {name:<11}{SECONDS[name]:7.2f} CPU-s, trustworthiness {trust:.4f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("cohort", nargs="?")
    source.add_argument("--simulate", type=int, metavar="ORGANISMS")
    parser.add_argument("--taxonomy")
    parser.add_argument("--metadata")
    parser.add_argument("--purpose", choices=["study", "profile"], default="study")
    parser.add_argument("--methods")
    parser.add_argument("--resamples", type=int)
    parser.add_argument("--umap-learn", action="store_true")
    arguments = parser.parse_args()
    if arguments.simulate:
        cohort = simulate(arguments.simulate)
    else:
        cohort = read(arguments.cohort, taxonomy=arguments.taxonomy, metadata=arguments.metadata)
    methods = arguments.methods and arguments.methods.split(",")
    study = run_study(cohort, methods, resamples=arguments.resamples, purpose=arguments.purpose)
    files: dict[str, bytes] = {}
    for output in OUTPUTS:
        with timed(output.__name__):
            files |= output(study)
    with timed("database"):
        database_bytes(study)
    print(f"{len(cohort):,} organisms, {len(study.results)} methods, {len(study.featured)} of them featured")
    for part, seconds in (*SECONDS.items(), ("total", SECONDS.total())):
        print(f"{part:<16}{seconds:7.2f} CPU-s")
    print(f"{'report.html':<16}{len(files['report.html']) / 1e6:7.2f} MB")
    print(f"{'figures/':<16}{sum(path.startswith('figures/') for path in files):7} files")
    open_in_chromium(files["report.html"])
    if arguments.umap_learn:
        beside_umap_learn(cohort)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
