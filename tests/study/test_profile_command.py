import json
import subprocess
import sys

import pandas as pd
import pytest

from flows.options import StudyOptions
from flows.profile import profile
from hypertaxa import InputError, open_study
from hypertaxa.glossary import HOW_TO_GET
from hypertaxa.simulate import simulate
from tasks.cluster import limits
from tests.study.harness import write_inputs

IN_ONE_PROCESS = """
import sys
from flows.cli import app

app(sys.argv[1:], standalone_mode=False)
assert not {"prefect", "dask", "distributed", "torch"} & set(sys.modules)
"""


@pytest.fixture(autouse=True)
def genomes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HYPERTAXA_HOME", str(tmp_path / "home"))
    cohort = simulate(20, hyperedges=200)
    (tmp_path / "genomes").mkdir()
    for row, organism in enumerate(cohort.organisms):
        kos = [cohort.kos[column].removeprefix("sim:") for column in cohort.ko_membership[[row]].indices]
        pd.Series(kos).rename(index="gene_{}".format).to_csv(f"genomes/{organism}.txt", sep="\t", header=False)
    cohort.metadata.to_csv("samples.tsv", sep="\t")


def test_it_needs_no_server_and_no_workspace(tmp_path):
    arguments = ["profile", tmp_path / "genomes", "--metadata", "samples.tsv", "--by", "habitat", "--groups", "3"]
    done = subprocess.run([sys.executable, "-c", IN_ONE_PROCESS, *arguments], capture_output=True, text=True)
    assert done.stdout == f"Report: {tmp_path}/results/report.html\n", done.stderr
    assert done.returncode == 0, done.stderr
    assert HOW_TO_GET in done.stderr
    study = open_study("results")
    assert (study.purpose, list(study.results)) == ("profile", ["ko-jaccard", "hypertaxa-ko"])
    assert study.tables["groups"]["group"].nunique() == 3
    assert len(pd.read_csv("results/contrasts.tsv", sep="\t"))
    assert str(tmp_path) in json.loads((tmp_path / "results/manifest.json").read_text())["command"]
    assert str(tmp_path) not in (tmp_path / "results/report.html").read_text()


def test_hypergraphs_get_the_best_two_methods_that_apply(tmp_path):
    study = profile(StudyOptions(**write_inputs(tmp_path)), print)
    assert set(study.results) == {"hypertaxa", "histogram-cosine"}


def test_past_what_one_process_holds_it_gives_the_run_command(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "memory", lambda: 1e8)
    with pytest.raises(InputError, match=r"\n  hypertaxa run genomes --methods ko-jaccard,hypertaxa-ko --groups 3$"):
        profile(StudyOptions(inputs=["genomes"], groups=3), print)
    assert not (tmp_path / "results").exists()
