import io
import subprocess
import sys
from dataclasses import replace

import duckdb
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet
from scipy.sparse import csr_array
from typer.testing import CliRunner

from flows.cli import app
from hypertaxa import read
from hypertaxa.cohort import Cohort, Origin
from hypertaxa.errors import InputError
from hypertaxa.glossary import Glossary
from hypertaxa.kegg.changes import compare
from hypertaxa.kegg.content import Content
from hypertaxa.kegg.reference_map import Element, ReferenceMap
from hypertaxa.kegg.selection import Selection
from hypertaxa.phylogeny import Phylogeny
from storage.snapshots import archive, catalogue
from storage.snapshots.file import load_map
from storage.snapshots.tables import cohort_from_tables, cohort_to_tables, digest

pytestmark = pytest.mark.usefixtures("home")

hypergraphs = st.dictionaries(
    st.sampled_from(["nan", "NA", "007", "x'; DROP", "é"]),
    st.sets(st.frozensets(st.sampled_from("abcd"), min_size=1), min_size=1),
    min_size=1,
)


def cohort_of(*organisms, **details):
    return Cohort.from_sets({organism: [["a", "b"], [organism]] for organism in organisms}, **details)


def prune(*arguments):
    return CliRunner().invoke(app, ["snapshots", "prune", *arguments], catch_exceptions=False).stdout.split()


def test_a_cohort_comes_back_as_it_went_in():
    taxonomy = pd.DataFrame({"genus": ["NA", None], "Genus": ["=1", "b"], 'a "b"': ["", "c"]}, index=["nan", "007"])
    annotations = pd.DataFrame([["R1", "a → b", "way"]], ["a b"], ["reactions", "description", "pathways"])
    origin = Origin("file.tsv", "a rule", simulated=True, notes=("A note.",), marked=("007",))
    cohort = cohort_of("nan", "007", "x y", taxonomy=taxonomy, names={"nan": "N", "a": "A"}, annotations=annotations)
    snapshot = archive.store_cohort(replace(cohort, origin=origin))
    loaded = archive.load_cohort(f"kegg@{snapshot}")
    assert (loaded.digest, loaded.names) == (cohort.digest, cohort.names)
    assert loaded.taxonomy.equals(cohort.taxonomy)
    assert loaded.annotations.to_dict() == annotations.to_dict()
    assert loaded.origin == replace(origin, source=f"kegg@{snapshot}", snapshot=snapshot)
    assert load_map(snapshot) is None


def full_cohort():
    return Cohort.from_kos(
        {"nan": ["K00001", "K00003"], "007": ["K00002"]},
        covered_kos=("K00001", "K00002"),
        metadata=pd.DataFrame(
            {"completeness": [None, 71.5], "Site": ["1", None], "site": ["NA", ""], "empty": None}, ["007", "nan"]
        ),
        tree=Phylogeny(np.array([-1, 0, 0], np.int32), np.array([0, 0.1, 2]), ("", "nan", "007")),
        glossary=Glossary.from_rows([("K00001", "adh", "A; B")], [("M00001", "One", "A; B", "K00001\nK00002")]),
        origin=Origin(listed=("007", "eco", "nan")),
    )


def through_parquet(cohort):
    tables = {}
    for name, table in cohort_to_tables(cohort).items():
        parquet.write_table(table, file := io.BytesIO())
        tables[name] = parquet.read_table(file)
    return cohort_from_tables(tables)


@pytest.mark.parametrize("stored", [through_parquet, lambda cohort: archive.load_cohort(archive.store_cohort(cohort))])
def test_kos_metadata_a_tree_and_a_glossary_come_back_as_they_went_in(stored):
    cohort = full_cohort()
    loaded = stored(cohort)
    assert (loaded.kos, loaded.covered_kos, loaded.hyperedges) == (cohort.kos, cohort.covered_kos, ())
    assert loaded.origin.listed == cohort.origin.listed
    np.testing.assert_equal(loaded.ko_membership.toarray(), cohort.ko_membership.toarray())
    np.testing.assert_equal(vars(loaded.tree), vars(cohort.tree))
    pd.testing.assert_frame_equal(loaded.metadata, cohort.metadata)
    pd.testing.assert_frame_equal(loaded.glossary.kos, cohort.glossary.kos)
    pd.testing.assert_frame_equal(loaded.glossary.modules, cohort.glossary.modules)
    assert digest(cohort_to_tables(loaded)) == digest(cohort_to_tables(cohort))


def test_every_part_of_a_cohort_changes_its_id():
    cohort = full_cohort()
    changes = {"covered_kos": (), "metadata": pd.DataFrame(), "tree": None, "glossary": Glossary(), "origin": Origin()}
    variants = [cohort, *(replace(cohort, **{part: value}) for part, value in changes.items())]
    variants.append(replace(cohort, ko_membership=cohort.ko_membership[[1, 0]]))
    assert len({digest(cohort_to_tables(variant)) for variant in variants}) == len(variants)


def test_the_id_follows_the_content_and_not_the_place_it_was_read_from():
    snapshot = archive.store_cohort(cohort_of("x", "y", origin=Origin("here")))
    written = catalogue.path(snapshot).stat().st_mtime_ns
    assert archive.store_cohort(cohort_of("y", "x", origin=Origin("there"))) == snapshot
    assert catalogue.path(snapshot).stat().st_mtime_ns == written
    relabelled = replace(archive.load_cohort(snapshot), taxonomy=pd.DataFrame({"level": ["c"]}, index=["x"]))
    assert archive.store_cohort(relabelled) != snapshot


@pytest.mark.parametrize("read_only", [True, False])
def test_a_notebook_that_holds_a_snapshot_open_blocks_nothing(read_only):
    snapshot = archive.store_cohort(cohort_of("x"))
    catalogue.point("kegg", snapshot)
    catalogue.path(snapshot).chmod(0o644)
    code = f"import duckdb, sys; held = duckdb.connect(sys.argv[1], {read_only}); print(flush=True); sys.stdin.read()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code, catalogue.path(snapshot)], **pipes) as notebook:
        assert notebook.stdout.readline()
        assert archive.load_cohort("kegg").organisms == ("x",)
        catalogue.point("kegg", archive.store_cohort(cohort_of("y")))
        assert prune() == [snapshot]


def test_a_damaged_snapshot_is_refused_and_then_rewritten():
    snapshot = archive.store_cohort(cohort_of("x"))
    catalogue.path(snapshot).chmod(0o644)
    catalogue.path(snapshot).write_bytes(catalogue.path(snapshot).read_bytes()[:20_000])
    with pytest.raises(InputError, match="cannot be read"):
        archive.load_cohort(snapshot)
    assert list(archive.listing()["kind"]) == ["unreadable"]
    assert archive.load_cohort(archive.store_cohort(cohort_of("x"))).organisms == ("x",)


def test_another_format_version_is_refused():
    snapshot = archive.store_cohort(cohort_of("x"))
    catalogue.path(snapshot).chmod(0o644)
    with duckdb.connect(catalogue.path(snapshot)) as sql:
        sql.execute("UPDATE provenance SET value = '99' WHERE key = 'format_version'")
    with pytest.raises(InputError, match="format version 99"):
        archive.load_cohort(snapshot)


@pytest.mark.parametrize("reference", ["kegg", "kegg@", "kegg@0000", "kegg@../x", "kegg@*"])
def test_an_unknown_reference_is_refused(reference):
    archive.store_cohort(cohort_of("x"))
    with pytest.raises(InputError, match=r"hypertaxa (refresh|snapshots)"):
        catalogue.resolve(reference)


@pytest.mark.parametrize(
    "part", [Selection(sample=200), Selection(("eco", "hsa")), Selection(tuple("abcdef")), Selection(map_only=True)]
)
def test_a_part_that_was_never_fetched_is_missed_in_the_workspace_unless_it_is_a_path(part, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=f"{part.name} is not stored in"):
        read(part.name)
    (tmp_path / part.name).mkdir()
    (tmp_path / part.name / "genome.txt").write_text("K00001\nK00002\n")
    assert read(part.name).organisms == ("genome",)


def test_pruning_spares_what_is_current_named_or_published():
    current, part, published, older, newer = (archive.store_cohort(cohort_of(code)) for code in "vwxyz")
    catalogue.point("kegg", current)
    catalogue.point("kegg-w", part)
    catalogue.repin("studies", [published])
    assert prune("--dry-run") == [older, newer]
    assert prune("--keep", "1") == [older]
    for spared in (current, published):
        with pytest.raises(InputError, match=spared):
            prune(spared)
    assert prune("kegg-w") == [part]
    assert (catalogue.ids(), list(catalogue.names())) == ([current, published, newer], ["kegg"])


def store_part(name, organisms, version="2", **facts):
    """A snapshot of KEGG that becomes `name`."""
    reference_map = ReferenceMap((Element("1", ("R00001",), ("K00001",), ("cpd:C00001",), ("cpd:C00002",), True),))
    content = Content(reference_map, tuple(organisms), csr_array(np.ones((len(organisms), 1), bool)))
    details = {"kind": "kegg", "format_version": version} | ({"stored_as": name} if version == "2" else {})
    snapshot = archive.store_kegg(content, details | facts)
    catalogue.point(name, snapshot)
    return snapshot


@pytest.mark.parametrize("version", ["1", "2"])
def test_keep_counts_within_each_name_and_every_deletion_is_logged(home, version):
    weeks = [store_part("kegg", [*"abcdefgh", f"new{week}"], version) for week in range(4)]
    samples = [store_part("kegg-sample-1", [code], version) for code in "wxyz"]
    toys = [archive.store_cohort(cohort_of(code)) for code in "xyz"]
    assert prune("--keep", "2") == [weeks[0], samples[0], toys[0]]
    log = (home / "snapshots" / "deleted.log").read_text().splitlines()
    assert [line.partition("pruned ")[2].partition(",")[0] for line in log] == [
        f"{weeks[0]} (kegg",
        f"{samples[0]} (kegg-sample-1",
        f"{toys[0]} (a cohort from files",
    ]


def test_keep_goes_by_when_a_snapshot_was_made_and_not_by_when_its_file_was_copied():
    newer = store_part("kegg", ["a"], created="2026-02-01")
    older = store_part("kegg", ["b"], created="2026-01-01")
    current = store_part("kegg", ["c"])
    assert prune("--keep", "1") == [older]
    assert catalogue.ids() == [newer, current]


def test_giving_up_a_pin_deletes_nothing():
    old = store_part("kegg", ["a"])
    catalogue.repin("studies", [old])
    catalogue.repin("studies", [store_part("kegg", ["b"])])
    assert catalogue.unused() == [old]


@given(hypergraphs, hypergraphs)
def test_changes_are_the_differences_of_sets(old, new):
    changes = compare(Cohort.from_sets(old), Cohort.from_sets(new))
    expected = {
        (change, code, " ".join(sorted(edge)))
        for code in old.keys() & new.keys()
        for change, edges in (("gained", new[code] - old[code]), ("lost", old[code] - new[code]))
        for edge in edges
    }
    assert set(changes.pairs.itertuples(index=False, name=None)) == expected
    for change, codes in (("added", new.keys() - old.keys()), ("withdrawn", old.keys() - new.keys())):
        assert set(changes.organisms["organism"][changes.organisms["change"] == change]) == codes
