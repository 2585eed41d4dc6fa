"""workspace.tar.xz was written by hypertaxa 0.1.0. It holds a cohort read from a file, a refresh of the tests' own
stand-in, their catalogue, and the replies of a later refresh that stopped after an empty one.
"""

import tarfile
from datetime import date
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

from flows.cli import app
from flows.kegg_options import RefreshOptions
from hypertaxa.cohort import Cohort, Origin
from storage import replies
from storage.snapshots import archive, catalogue
from storage.snapshots.file import load_map, provenance
from tests.kegg.cohorts import kos_of, workspace_glossary
from tests.kegg.standin import KOS, Kegg, serving

PLAIN = "6aaeabc9ee0e"
KEGG = "f00bdf59b1ff"
DAY = date(2027, 1, 4)
URL = "http://127.0.0.1:8123"
RELEASE = "kegg\tA stand-in of 2027/01/01\n"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    with tarfile.open(Path(__file__).with_name("workspace.tar.xz")) as stored:
        stored.extractall(tmp_path, filter="data")
    monkeypatch.setenv("HYPERTAXA_HOME", str(tmp_path))
    monkeypatch.setattr(replies, "today", lambda: DAY)
    return tmp_path


def command(*arguments):
    return CliRunner().invoke(app, ["snapshots", *arguments], catch_exceptions=False).stdout


def test_a_cohort_opens_whole_and_the_same_cohort_still_has_its_id():
    cohort = Cohort.from_sets(
        {"007": [["a", "b"], ["c"]], "nan": [["a", "b"], ["b", "c", "d"]], "x y": [["c"]]},
        taxonomy=pd.DataFrame({"phylum": ["NA", "Bé", "Bé"], "genus": ["a", None, "c"]}, ["007", "nan", "x y"]),
        names={"nan": "Unnamed", "a": "Compound a"},
        annotations=pd.DataFrame([["R1", "a → b", "A pathway"]], ["a b"], ["reactions", "description", "pathways"]),
        origin=Origin(PLAIN, "a rule", PLAIN, simulated=True, notes=("A note.",), marked=("007",)),
    )
    loaded = archive.load_cohort(PLAIN)
    assert (loaded.digest, loaded.names, loaded.origin) == (cohort.digest, cohort.names, cohort.origin)
    assert loaded.taxonomy.equals(cohort.taxonomy)
    assert loaded.annotations.to_dict() == cohort.annotations.to_dict()
    assert provenance(PLAIN)["format_version"] == "1"
    catalogue.path(PLAIN).unlink()
    assert archive.store_cohort(cohort) == PLAIN


def test_kegg_opens_whole_with_its_kos_and_their_names():
    kegg = Kegg()
    cohort = archive.load_cohort("kegg")
    assert {code: set(cohort.hyperedges_of(code)) for code in cohort.organisms} == {
        code: kegg.hyperedges_of(code) for code in kegg.kos
    }
    assert cohort.taxonomy.T.to_dict("list") == kegg.lineages
    assert cohort.names["nan"] == "Species nan (invented)"
    assert cohort.annotations.loc["cpd:C00002 cpd:C00003", "description"] == "compound 2 → compound 3"
    assert kos_of(cohort) == {code: kos & set(KOS) for code, kos in kegg.kos.items()}
    assert cohort.covered_kos == load_map("kegg").kos == tuple(KOS)
    for glossary in (cohort.glossary, workspace_glossary()):
        assert list(glossary.kos.loc["K00002"]) == ["enzyme K00002", "Pathway 12"]
    assert cohort.annotations.loc["cpd:C00002 cpd:C00003", "kos"] == "K00002 K00042"
    assert cohort.origin.kegg_date == DAY.isoformat()
    assert archive.store_cohort(cohort) == KEGG


def test_the_workspace_is_refreshed_from_its_saved_replies_and_then_diffed_and_pruned(prefect_server, home):
    from flows.refresh import refresh

    old = replies.SavedReplies(URL, RELEASE, "kegg")
    empty_batch = "get/" + "+".join(KOS[:10])
    assert (len(old), old.get(empty_batch)) == (3, "")
    with serving(Kegg()) as kegg:
        resumed = replies.SavedReplies(kegg.url, RELEASE, "kegg")
        for path in ("list/genome", "get/br:br08601", empty_batch):
            resumed[path] = old.get(path)
        lost = kegg.hyperedges_of("nan")
        kegg.kos["nan"] = set(sorted(kegg.kos["nan"])[4:])
        lost -= kegg.hyperedges_of("nan")
        new = refresh(RefreshOptions(kegg_url=kegg.url, rate=0)).snapshot
    assert "list/genome" not in kegg.paths
    assert kos_of(archive.load_cohort("kegg")) == kegg.kos
    assert command("diff", "--hyperedges").splitlines()[1:] == sorted(f"lost\tnan\t{' '.join(edge)}" for edge in lost)
    assert command("prune", "--keep", "1") == ""
    assert command("prune") == f"{KEGG}\n"
    assert set(catalogue.ids()) == {PLAIN, new}
