import shutil
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from hypertaxa import distances, run_study
from hypertaxa.cohort import Cohort, Origin
from hypertaxa.glossary import Glossary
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
    """Three methods in two families, with subsamples, names, a training curve and the user's seven genomes.

    Those have no classes, and the first has one hyperedge that nobody shares.
    """
    simulated = simulate(90, seed=1, hyperedges=400)
    own = simulated.organisms[:7]
    sets = {organism: simulated.hyperedges_of(organism) for organism in simulated.organisms} | {own[0]: [("x", "y")]}
    names = {organism: f"Fictibacter number {organism[3:]}" for organism in simulated.organisms}
    cohort = Cohort.from_sets(
        sets,
        taxonomy=simulated.taxonomy.assign(strain=simulated.organisms).drop(list(own)),
        names=names | {"sim50": "Escherichia coli K-12 MG1655", "sim20": "Campylobacter coli RE4661"},
        glossary=Glossary.from_rows(kos=[("K00001", "adh; alcohol dehydrogenase", "")], modules=[]),
        origin=replace(
            simulated.origin,
            source="/home/ann/my genomes/bins",
            marked=own,
            notes=("Left out, as it is empty: /home/ann/bins/bin.9.",),
        ),
    )
    descriptions = [f"turns {label}" for label in cohort.labels]
    kos = "K00001 K00002 K00003"
    annotations = {"reactions": "R00001", "description": descriptions, "pathways": "Glycolysis", "kos": kos}
    cohort = replace(cohort, annotations=pd.DataFrame(annotations, list(cohort.labels)))
    made = run_study(cohort, ["boh-manhattan", "boh-jaccard", "jaccard-kernel"], resamples=6)
    made.results["boh-manhattan"]["training"] = pd.DataFrame({"step": [1, 9], "loss": [0.7, 0.1], "f1": [0.2, 0.9]})
    return replace(made, provenance={**made.provenance, "command": "hypertaxa demo --seed 0"})


@pytest.fixture(scope="session")
def gene_study():
    """A profile of KOs without hyperedges, with a matrix of the user's own."""
    simulated = simulate(40, seed=3, hyperedges=200)
    kos = np.array(simulated.kos)
    held = {
        organism: kos[row] for organism, row in zip(simulated.organisms, simulated.ko_membership.toarray(), strict=True)
    }
    details = {name: getattr(simulated, name) for name in ("taxonomy", "metadata", "glossary", "origin")}
    cohort = Cohort.from_kos({organism: row.tolist() for organism, row in held.items()}, **details)
    methods = {"ko-jaccard": "ko-jaccard", "mine": distances(simulated, "boh-manhattan")}
    return run_study(cohort, methods, resamples=0, purpose="profile")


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


@pytest.fixture(scope="session", params=["no taxonomy", "small classes", "two identical", "identical", "disjoint"])
def tiny_study(request):
    cohort = simulate(5, seed=2, hyperedges=100)
    if request.param == "no taxonomy":
        cohort = replace(cohort, taxonomy=pd.DataFrame())
    if request.param == "two identical":
        cohort = Cohort.from_sets({"a": [("x", "y")], "b": [("x", "y")]}, taxonomy=pd.DataFrame({"genus": {"a": "G"}}))
    if request.param == "identical":
        cohort = Cohort.from_sets({organism: [("x", "y")] for organism in "abcd"})
    if request.param == "disjoint":
        cohort = Cohort.from_sets({organism: [(f"x{organism}", f"y{organism}")] for organism in "abcd"})
    return run_study(cohort, ["histogram-cosine", "boh-jaccard"], resamples=10)
