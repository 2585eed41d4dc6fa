"""What the docs and docstrings show, works."""

import doctest
import re
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import hypertaxa

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
WITH_EXAMPLES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for package in ("hypertaxa", "storage")
    for path in sorted((ROOT / package).rglob("*.py"))
    if ">>> " in path.read_text()
]


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_the_examples_in_docstrings_run(module):
    results = doctest.testmod(import_module(module))
    assert results.attempted
    assert not results.failed


@pytest.mark.parametrize("name", sorted(set(hypertaxa.__all__) - {"InputError", "Study"}))
def test_each_public_name_has_an_example(name):
    assert ">>> " in getattr(hypertaxa, name).__doc__


def test_the_librarys_manual_runs_from_top_to_bottom():
    names = {}
    for example in re.findall(r"```python\n(.*?)```", (ROOT / "docs/library.md").read_text(), re.DOTALL):
        exec(example, names)
    assert "dice" in set(names["again"].scores.method)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings], path


ANALYSIS = """
from hypertaxa.analysis.analysis import Analysis

ANALYSIS = Analysis("widths", "cohort", ("cohort",), lambda cohort: {"widths": cohort.metadata.reset_index()})
"""
SECTION = """
from hypertaxa.report.section import table_section

SECTION = table_section("widths", "How wide they are", "A row per organism.")
"""
STUDY = """
import hypertaxa, hypertaxa.analysis, hypertaxa.report.sections
from hypertaxa.simulate import simulate

hypertaxa.analysis.__path__.append("analysis")
hypertaxa.report.sections.__path__.append("sections")
hypertaxa.run_study(simulate(6, hyperedges=60), ["boh-jaccard"], resamples=0).save("out")
"""


def test_an_analysis_with_a_table_in_the_report_is_two_files(tmp_path):
    for folder, text in {"analysis": ANALYSIS, "sections": SECTION}.items():
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "widths.py").write_text(text)
    subprocess.run([sys.executable, "-c", STUDY], check=True)
    assert len(hypertaxa.open_study("out").tables["widths"]) == 6
    assert "How wide they are" in (tmp_path / "out/report.html").read_text()


def test_the_readmes_first_command_studies_the_demo_with_every_method(tmp_path):
    """`make demo` installs, and then runs this. It is given fewer organisms here, to save time."""
    recipe = subprocess.check_output(["make", "--dry-run", "--always-make", "-C", ROOT, "-s", "demo"], text=True)
    program, *arguments = recipe.splitlines()[-1].split()
    command = [shutil.which(Path(program).name, path=Path(sys.executable).parent), *arguments, "--organisms", "40"]
    printed = subprocess.check_output(command, text=True)
    assert printed.endswith(f"Report: {tmp_path}/demo/report.html\n")
    study = hypertaxa.open_study("demo")
    assert set(study.results) == set(hypertaxa.methods.METHODS)
    assert {"modules", "groups", "contrasts", "missing"} < set(study.tables)
