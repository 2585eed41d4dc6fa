import subprocess
import sys
from dataclasses import replace

import duckdb
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from flows.cli import app
from hypertaxa.cohort import Cohort, Origin
from hypertaxa.errors import InputError
from hypertaxa.kegg.changes import compare
from storage.snapshots import archive, catalogue
from storage.snapshots.file import load_map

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
    assert loaded.annotations.equals(annotations)
    assert loaded.origin == replace(origin, source=f"kegg@{snapshot}", snapshot=snapshot)
    assert load_map(snapshot) is None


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
