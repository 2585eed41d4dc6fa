from dataclasses import replace

import pandas as pd
import pytest

from hypertaxa import run_study
from hypertaxa.cohort import Cohort, Origin
from hypertaxa.simulate import simulate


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
