import pytest

from hypertaxa.cohort import Cohort
from hypertaxa.errors import InputError
from storage.publications import Publications
from storage.snapshots import archive, catalogue
from storage.store import Store

pytestmark = pytest.mark.usefixtures("home")
KEPT, BULKY = ["manifest.json", "report.html", "scores.tsv"], ["distances", "work"]


@pytest.fixture(params=["folder", "object store"])
def publications(request, tmp_path):
    store = Store(tmp_path / "out" if request.param == "folder" else f"memory://{tmp_path.name}")
    publications = Publications(store, print)
    publications.claim()
    return publications


def begin(publications, organism, finish=True):
    """Refresh to a cohort of one organism, and write what a study of it would."""
    snapshot = archive.store_cohort(Cohort.from_sets({organism: [["a", "b"]]}))
    catalogue.point("kegg", snapshot)
    entry = publications.begin(snapshot, key=organism)
    for path in [f"{folder}/part" for folder in BULKY] + KEPT * finish:
        publications.store.write(f"{entry.study}/{path}", organism.encode())
    return entry


def latest_report(publications):
    store = publications.store
    report = store.read(store.read_json("latest.json")["report"])
    assert not store.is_local or store.read("latest/report.html") == report
    return report


def test_old_studies_keep_their_reports_and_snapshots_and_lose_their_distances(publications, capsys):
    by_hand = archive.store_cohort(Cohort.from_sets({"mine": [["a"]]}))
    entries = []
    for organism in "xyz":
        entries.append(begin(publications, organism))
        publications.publish(entries[-1], keep=2)
    assert latest_report(publications) == b"z"
    contents = [publications.store.children(entry.study) for entry in entries]
    assert contents == [KEPT, sorted(KEPT + BULKY), sorted(KEPT + BULKY)]
    assert catalogue.ids() == [by_hand, *(entry.snapshot for entry in entries)]
    assert publications.latest().study == entries[2].study
    (deletion,) = capsys.readouterr().out.splitlines()
    assert deletion.startswith(f"Deleted distances and work of {entries[0].study}")


def test_an_unfinished_study_is_never_latest_and_is_resumed_or_dropped(publications, capsys):
    first = begin(publications, "x")
    publications.publish(first, keep=1)
    failed = begin(publications, "y", finish=False)
    assert (latest_report(publications), publications.latest().key) == (b"x", "x")
    assert publications.begin(failed.snapshot, "y") == failed
    begin(publications, "z", finish=False)
    assert publications.store.children(failed.study) == []
    assert "distances" in publications.store.children(first.study)
    assert failed.snapshot in catalogue.ids()
    assert f"Deleted {failed.study}" in capsys.readouterr().out


def test_a_trial_gets_a_folder_of_its_own_whatever_its_name(publications):
    folders = []
    for name in "Seed 3", "seed/3", "../..", "x" * 999:
        folders.append(publications.trial_folder(name))
        publications.store.write(f"{folders[-1]}/manifest.json", b"{}")
    assert folders == ["trials/Seed-3", "trials/seed-3-2", "trials/trial", f"trials/{'x' * 60}"]


def test_a_folder_with_other_files_is_refused(tmp_path):
    (tmp_path / "thesis.tex").touch()
    with pytest.raises(InputError, match=r"other files \(thesis"):
        Publications(Store(tmp_path), print).claim()
