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
    publications = Publications(Store(tmp_path / "out" if request.param == "folder" else f"memory://{tmp_path.name}"))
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


def test_old_studies_keep_their_reports_and_lose_their_distances_and_snapshots(publications):
    by_hand = archive.store_cohort(Cohort.from_sets({"mine": [["a"]]}))
    entries = []
    for organism in "xyz":
        entries.append(begin(publications, organism))
        publications.publish(entries[-1], keep=2)
    assert latest_report(publications) == b"z"
    contents = [publications.store.children(entry.study) for entry in entries]
    assert contents == [KEPT, sorted(KEPT + BULKY), sorted(KEPT + BULKY)]
    assert catalogue.ids() == [by_hand, entries[1].snapshot, entries[2].snapshot]
    assert catalogue.unused() == [by_hand]
    assert (publications.latest("z").study, publications.latest("y")) == (entries[2].study, None)


def test_an_unfinished_study_is_never_latest_and_is_resumed_or_dropped(publications):
    first = begin(publications, "x")
    publications.publish(first, keep=1)
    failed = begin(publications, "y", finish=False)
    assert (latest_report(publications), publications.latest("y")) == (b"x", None)
    assert publications.begin(failed.snapshot, "y") == failed
    begin(publications, "z", finish=False)
    assert publications.store.children(failed.study) == []
    assert "distances" in publications.store.children(first.study)
    assert failed.snapshot not in catalogue.ids()


def test_a_folder_with_other_files_is_refused(tmp_path):
    (tmp_path / "thesis.tex").touch()
    with pytest.raises(InputError, match=r"other files \(thesis"):
        Publications(Store(tmp_path)).claim()
