"""Names and modules from the workspace, as `read` gives them to a user's own files."""

import pytest
from scipy.sparse import csr_array

from hypertaxa import Cohort, module_completeness, read
from hypertaxa.kegg.content import Content, covered_kos
from hypertaxa.kegg.grammar import Module
from hypertaxa.kegg.names import Names
from hypertaxa.kegg.reference_map import Element, ReferenceMap
from storage.snapshots import archive, catalogue
from storage.snapshots.naming import with_names
from tests.kegg.cohorts import workspace_glossary

pytestmark = pytest.mark.usefixtures("home")

FIRST = Element("1", ("R00001",), ("K00001",), ("cpd:C00001",), ("cpd:C00002",), reversible=True)
SECOND = Element("2", ("R00002",), ("K00002",), ("cpd:C00002",), ("cpd:C00003",), reversible=False)
NAMES = Names(
    kos={"K00001": "one", "K00002": "two"},
    ko_pathways={"K00001": ["map00010", "map01100"], "K00002": ["map00020"]},
    pathways={"map00010": "First way", "map00020": "Second way", "map01100": "Metabolic pathways"},
    compounds={"cpd:C00001": "water", "cpd:C00002": "ice", "cpd:C00003": "steam"},
)
MODULES = (Module("M00001", "Freezing", "A; B", "K00001 K00002"),)


def store(name="kegg-map", modules=MODULES):
    reference_map = ReferenceMap((FIRST,))
    nobody = csr_array((0, len(covered_kos(reference_map, modules))), dtype=bool)
    content = Content(reference_map, (), nobody, names=NAMES, modules=modules)
    snapshot = archive.store_kegg(content, {"kind": "map", "fetched": "2027-01-04"})
    catalogue.point(name, snapshot)
    return snapshot


@pytest.fixture
def genome(tmp_path):
    (file := tmp_path / "bin.txt").write_text("K00001\nK00002\n")
    return file


def test_files_of_kos_get_names_and_modules(genome):
    store()
    cohort = read(genome)
    assert cohort.glossary.kos.to_numpy().tolist() == [["one", "First way"], ["two", "Second way"]]
    assert module_completeness(cohort)[["name", "steps_present"]].to_numpy().tolist() == [["Freezing", 2]]
    assert cohort.annotations.to_numpy().tolist() == [["R00001", "water ⇌ ice", "First way", "K00001"]]
    assert cohort.origin.kegg_date == "2027-01-04"


def test_another_map_gets_names_for_reactions_that_the_workspaces_lacks(genome):
    store()
    annotations = read(genome, kegg_map=ReferenceMap((FIRST, SECOND))).annotations
    assert list(annotations.loc["cpd:C00002 cpd:C00003"]) == ["R00002", "ice → steam", "Second way", "K00002"]


def test_hyperedges_of_keggs_compounds_are_named_and_others_are_left_alone():
    store()
    keggs = Cohort.from_sets({"x": [["cpd:C00001", "cpd:C00002"], ["cpd:C00001", "cpd:C00003"]]})
    assert with_names(keggs).annotations["description"].tolist() == ["water ⇌ ice", "water + steam"]
    other = Cohort.from_sets({"x": [["a", "b"]]})
    assert with_names(other) is other


def test_modules_come_from_any_snapshot_that_has_them_and_can_be_read():
    assert not len(workspace_glossary().kos)
    store("kegg", modules=())
    assert (len(workspace_glossary().kos), len(workspace_glossary().modules)) == (2, 0)
    damaged = catalogue.path(store("kegg-map", modules=(Module("M00002", "Lost", "", "K00001"),)))
    damaged.unlink()
    damaged.write_text("not a database")
    store("kegg-sample-1")
    assert list(workspace_glossary().modules.index) == ["M00001"]
