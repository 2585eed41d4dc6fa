import shutil
from contextlib import contextmanager
from dataclasses import replace

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from hypertaxa import run_study
from hypertaxa.cohort import Cohort, Origin
from hypertaxa.report.outline import build_outline
from hypertaxa.report.page import render_page
from hypertaxa.simulate import simulate
from tests.report.browser import drawn


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    """Opens a study's report in headless Chromium. A console error or a request fails the test."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")

    @contextmanager
    def open_report(study, address="", width=1366):
        path = tmp_path_factory.mktemp("page") / "report.html"
        path.write_bytes(render_page(study, build_outline(study)))
        faults = []
        page = browser.new_page(offline=True, viewport={"width": width, "height": 768})
        page.on("console", lambda message: message.type in ("error", "warning") and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("request", lambda r: r.url.startswith((path.as_uri(), "data:", "blob:")) or faults.append(r.url))
        page.goto(path.as_uri() + address)
        try:
            drawn(page)
            yield page
        finally:
            page.close()
            assert faults == []

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        yield open_report
        browser.close()


@pytest.fixture(scope="session")
def study():
    """Three methods in two families, with subsamples, names, annotations, a training curve and the user's genomes."""
    cohort = simulate(90, seed=1, hyperedges=400)
    taxonomy = cohort.taxonomy.assign(strain=list(cohort.organisms))
    annotations = pd.DataFrame(
        {"reactions": "R00001", "description": [f"turns {label}" for label in cohort.labels], "pathways": "Glycolysis"},
        cohort.labels,
    )
    cohort = replace(
        cohort,
        taxonomy=taxonomy,
        names={organism: f"Fictibacter number {organism[3:]}" for organism in cohort.organisms},
        annotations=annotations,
        origin=replace(cohort.origin, marked=cohort.organisms[:7], notes=("Left out, as it is empty: bin.9.",)),
    )
    made = run_study(cohort, ["boh-manhattan", "boh-jaccard", "jaccard-kernel"], resamples=6)
    made.results["boh-manhattan"]["training"] = pd.DataFrame({"step": [1, 9], "loss": [0.7, 0.1], "f1": [0.2, 0.9]})
    return replace(made, provenance={**made.provenance, "command": "hypertaxa demo --seed 0"})


@pytest.fixture(scope="session")
def hostile_study():
    """Every text that a user supplies tries to be markup, a formula, a path or a template."""
    script = "</script><script>window.attacked = 1</script>"
    image = "<img src=x onerror='window.attacked = 1'>"
    ids = [script, image, "=1+1", "nan", "007", "it's (a) [b]; c_d", "$\\frac$ {{ 1 }}", "__proto__", "大腸菌", '"q"']
    sets = {organism: [("a", "b"), (f"<i>{row % 2}", "=c"), (f"x{row}", "y")] for row, organism in enumerate(ids)}
    taxonomy = pd.DataFrame({"../<b>level</b>": ["<b>bold</b>", "@SUM(1)"] * 5}, ids)
    origin = Origin(source=script, notes=(image,), marked=("=1+1",))
    cohort = Cohort.from_sets(sets, taxonomy=taxonomy, names={"nan": "<a href='x'>link</a>"}, origin=origin)
    made = run_study(cohort, ["boh-jaccard"])
    return replace(made, provenance={**made.provenance, "command": script, "inputs": {image: "0" * 64}})


@pytest.fixture(scope="session", params=["five without a taxonomy", "five in small classes", "two that are identical"])
def tiny_study(request):
    cohort = simulate(5, seed=2, hyperedges=100)
    if request.param == "five without a taxonomy":
        cohort = replace(cohort, taxonomy=pd.DataFrame())
    if request.param == "two that are identical":
        cohort = Cohort.from_sets({"a": [("x", "y")], "b": [("x", "y")]}, taxonomy=pd.DataFrame({"genus": {"a": "G"}}))
    return run_study(cohort, ["histogram-cosine"], resamples=10)
