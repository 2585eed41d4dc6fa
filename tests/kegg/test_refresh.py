"""The refresh flow, on one real Prefect server."""

import json
import shlex
import signal
import subprocess
from datetime import timedelta

import duckdb
import pytest
from typer.testing import CliRunner

from flows.cli import app
from flows.kegg_options import RefreshOptions
from hypertaxa.errors import InputError
from hypertaxa.kegg.service import URL_VARIABLE, Implausible, Unavailable
from storage import replies
from storage.snapshots import archive, catalogue
from storage.snapshots.file import load_map, provenance
from tests.kegg.cohorts import kos_of, workspace_glossary
from tests.kegg.processes import HYPERTAXA
from tests.kegg.standin import ALL_KOS, KOS, OTHER_KO

pytestmark = pytest.mark.usefixtures("prefect_server", "home", "impatient")

BATCHES = 7


@pytest.fixture
def refresh(kegg):
    from flows.refresh import refresh

    return lambda **options: refresh(RefreshOptions(kegg_url=kegg.url, rate=0, **options))


def command(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


def hypergraphs(reference):
    cohort = archive.load_cohort(reference)
    return {code: set(cohort.hyperedges_of(code)) for code in cohort.organisms}


def batches(kegg):
    return [path for path in kegg.paths if path.startswith("get/K")]


def test_a_refresh_stores_all_of_kegg_for_the_library_and_for_sql(kegg, refresh):
    done = refresh()
    assert hypergraphs("kegg") == {code: kegg.hyperedges_of(code) for code in kegg.kos}
    assert len(batches(kegg)) == BATCHES
    assert len(kegg.requests) <= BATCHES + 17
    cohort = archive.load_cohort("kegg")
    assert kos_of(cohort) == kegg.kos
    assert cohort.covered_kos == tuple(ALL_KOS[:-1])
    assert list(cohort.glossary.kos.loc[OTHER_KO]) == ["gen99; enzyme K99999", "Pathway 10"]
    assert list(cohort.glossary.modules.index) == list(kegg.modules)
    assert cohort.origin.kegg_date == replies.today().isoformat()
    assert list(cohort.taxonomy.loc["nan"]) == kegg.lineages["nan"]
    assert cohort.names["nan"] == "Species nan (invented)"
    described = cohort.annotations.loc["cpd:C00002 cpd:C00003"]
    assert list(described) == ["R00002", "compound 2 → compound 3", "Pathway 10; Pathway 12", "K00002 K00042"]
    assert archive.store_cohort(cohort) == done.snapshot
    assert load_map("kegg").elements[0].products == ("cpd:C00002", "gl:G00001")
    with duckdb.connect(catalogue.path(done.snapshot), read_only=True) as sql:
        assert {ko for (ko,) in sql.sql("SELECT ko FROM organism_kos WHERE organism = 'nan'").fetchall()} == kegg.kos[
            "nan"
        ]
        assert sql.sql("SELECT count(*) FROM organism_hyperedges").fetchall() == [(cohort.membership.nnz,)]
        assert sql.sql("SELECT count(*) FROM map WHERE reversible").fetchall() == [(20,)]
        assert kegg.release in dict(sql.table("provenance").fetchall())["info_kegg"]


def test_the_same_content_is_the_same_snapshot_and_a_change_is_diffed(kegg, refresh):
    first = refresh()
    kegg.release, kegg.kos = "2027/01/08", dict(reversed(kegg.kos.items()))
    kegg.overrides["info/kegg"] = 400, ""
    assert refresh().snapshot == first.snapshot

    before = {code: kegg.hyperedges_of(code) for code in kegg.kos}
    kegg.kos["new"], kegg.lineages["new"] = kegg.kos.pop("aaaa"), kegg.lineages.pop("aaaa")
    kegg.lineages["abaa"] = [*kegg.lineages["abaa"][:3], "Genus moved"]
    kegg.kos["nan"] = set(KOS[:30])
    second = refresh()
    gained, lost = kegg.hyperedges_of("nan") - before["nan"], before["nan"] - kegg.hyperedges_of("nan")
    rows = [line.split("\t") for line in command("snapshots", "diff").splitlines()[1:]]
    assert [[row[0], row[1], *filter(None, row[3:])] for row in rows] == [
        ["added", "new", str(len(before["aaaa"]))],
        ["withdrawn", "aaaa", str(len(before["aaaa"]))],
        ["reclassified", "abaa", "C4", "Genus aba", "Genus moved"],
        ["gained", "nan", str(len(gained))],
        ["lost", "nan", str(len(lost))],
    ]
    pairs = command("snapshots", "diff", first.snapshot[:6], "kegg", "--hyperedges").splitlines()
    assert {line for line in pairs if line.startswith("lost")} == {f"lost\tnan\t{' '.join(edge)}" for edge in lost}
    assert f"{second.snapshot}\tkegg\t" in command("snapshots")
    assert command("snapshots", "prune") == f"{first.snapshot}\n"
    assert catalogue.ids() == [second.snapshot]


@pytest.mark.parametrize(
    ("options", "name", "count", "by_ko"),
    [({"organisms": ["NAN", "aaaa"]}, "kegg-aaaa-nan", 2, False), ({"sample": 8}, "kegg-sample-8", 8, True)],
)
def test_a_part_follows_the_same_rule_under_its_own_name(kegg, refresh, options, name, count, by_ko):
    whole = refresh()
    kegg.requests.clear()
    refresh(**options)
    part = hypergraphs(name)
    assert len(part) == count
    assert part == {code: kegg.hyperedges_of(code) for code in part}
    assert bool(batches(kegg)) == by_ko
    assert kos_of(archive.load_cohort(name)) == {code: kegg.kos[code] for code in part}
    assert archive.load_annotations(name).equals(archive.load_annotations("kegg"))
    assert catalogue.resolve("kegg") == whole.snapshot


def test_map_only_takes_a_few_requests_and_makes_no_cohort(kegg, refresh):
    refresh(map_only=True)
    assert len(kegg.requests) <= 11
    assert list(workspace_glossary().modules.index) == list(kegg.modules)
    assert load_map(catalogue.map_reference()).kos == tuple(KOS)
    with pytest.raises(InputError, match="no snapshot of all KEGG's organisms"):
        archive.load_cohort("kegg")


def test_an_unknown_organism_is_named(refresh):
    with pytest.raises(InputError, match="no organism zzz"):
        refresh(organisms=["aaaa", "zzz"])


def test_what_kegg_really_lacks_is_named_in_the_snapshot(kegg, refresh):
    kegg.kos["new"] = set()
    kegg.withdrawn_kos = {"K00060"}
    kegg.modules["M00013"] = "(K00001"
    refresh()
    cohort = archive.load_cohort("kegg")
    assert len(cohort) == 24
    assert [note.split()[-1] for note in cohort.origin.notes] == ["new.", "K00060.", "M00013."]
    assert batches(kegg).count("get/K00060") > 1


@pytest.mark.parametrize(
    ("start", "fault", "options"),
    [
        ("get/K00011", 200, {}),
        ("get/K00011", "one entry", {}),
        ("get/M00001", 404, {}),
        ("link/ko/nan", 200, {"organisms": ["nan", "aaaa"]}),
    ],
)
def test_an_empty_or_partial_reply_never_reaches_a_snapshot(kegg, refresh, start, fault, options):
    sound = refresh(**options)
    kegg.requests.clear()
    kegg.fault = lambda number, path: fault if path.startswith(start) and kegg.paths.count(path) == 1 else None
    assert refresh(**options).snapshot == sound.snapshot
    if fault != "one entry":
        kegg.fault = lambda number, path: fault if path.startswith(start) else None
        with pytest.raises(Unavailable, match="stays empty"):
            refresh(**options)
        assert catalogue.ids() == [sound.snapshot]
        kegg.fault = lambda number, path: None
        assert refresh(**options).snapshot == sound.snapshot


def rewire_own_maps(kegg, codes=None):
    for code in codes or kegg.kos:
        path = f"get/{code}01100/kgml"
        kegg.overrides[path] = 200, kegg.reply(path)[1].replace("cpd:C0001", "cpd:C9001")


def test_one_stale_kgml_does_not_stop_a_refresh(kegg, refresh):
    codes = ["aaaa", "abaa", "nan"]
    rewire_own_maps(kegg, ["nan"])
    agreement = json.loads(provenance(refresh(organisms=codes).snapshot)["kgml_jaccard"])
    assert agreement["nan"] < 0.9
    assert agreement["aaaa"] == 1


def test_the_remedy_for_a_collapse_repeats_the_same_refresh(kegg, refresh, home):
    refresh(sample=8)
    halve_every_genome(kegg)
    with pytest.raises(Implausible) as collapse:
        refresh(sample=8)
    options = ["--sample", "8", "--kegg-url", kegg.url, "--rate", "0", "--allow-shrink"]
    assert shlex.split(str(collapse.value).split("`")[1]) == [
        f"HYPERTAXA_HOME={home}",
        "hypertaxa",
        "refresh",
        *options,
    ]


def test_a_sample_tells_keggs_changes_from_its_own(kegg, refresh):
    refresh(sample=8)
    before = archive.load_cohort("kegg-sample-8").organisms
    outside = min(set(kegg.kos) - set(before))
    del kegg.kos[before[0]], kegg.kos[outside]
    refresh(sample=8)
    rows = command("snapshots", "diff", "kegg-sample-8").splitlines()[1:]
    changes = [tuple(row.split("\t")[:2]) for row in rows]
    assert {code for change, code in changes if change == "withdrawn"} == {before[0], outside}
    assert {change for change, _ in changes} - {"left the sample"} == {"withdrawn", "entered the sample"}


def withdraw_a_third(kegg):
    kegg.kos = dict(list(kegg.kos.items())[8:])


def halve_every_genome(kegg):
    kegg.kos = {code: set(sorted(kos)[::2]) for code, kos in kegg.kos.items()}


def replying(path, text, status=200):
    return lambda kegg: kegg.overrides.update({path: (status, text)})


def test_what_is_implausible_is_described_and_leaves_the_last_snapshot_current(kegg, refresh):
    damages = {
        "GENES. Their fields are: ENTRY, MEMBERS": lambda kegg: setattr(kegg, "genes_field", "MEMBERS"),
        "Jaccard 0.[0-8]": rewire_own_maps,
        "organisms fell from 24 to 16": withdraw_a_third,
        "hyperedges of the organisms in both fell": halve_every_genome,
        "list/genome.*<html>Closed": replying("list/genome", "<html>Closed</html>\n"),
        "list/genome answered 400": replying("list/genome", "", 400),
        "br08601 gives a class at C1 to 0.*children": replying("get/br:br08601", '{"children": []}\n'),
        "does not end with </pathway>.*svg": replying("get/ko01100/kgml", "<svg/>\n"),
        "list/compound has 0 of": replying("list/compound", "[]\n"),
        "list/ko has 1 of the 60": replying("list/ko", "K00001\tadh\n"),
        "link/pathway/ko has 0 of the 60": replying("link/pathway/ko", ""),
        "list/module has no line": replying("list/module", ""),
        "modules fell from 12 to 0": replying("list/module", "", 400),
        "Only 0 of 12 modules.*K00001;": lambda kegg: setattr(kegg, "modules", dict.fromkeys(kegg.modules, "K00001;")),
    }
    last, sound = refresh(), dict(vars(kegg))
    for seen, damage in damages.items():
        damage(kegg)
        with pytest.raises(Implausible, match=seen):
            refresh()
        assert (catalogue.resolve("kegg"), catalogue.ids()) == (last.snapshot, [last.snapshot])
        vars(kegg).update(sound, overrides={})
    withdraw_a_third(kegg)
    refresh(allow_shrink=True)
    assert len(hypergraphs("kegg")) == 16


@pytest.mark.parametrize("meanwhile", ["nothing", "midnight", "a new release"])
def test_a_blocked_refresh_resumes_only_within_a_day_and_a_release(kegg, refresh, monkeypatch, meanwhile):
    kegg.fault = lambda number, path: 403 if len(batches(kegg)) == BATCHES and path.endswith("kgml") else None
    with pytest.raises(Unavailable, match="403"):
        refresh()
    assert not catalogue.ids()
    kegg.fault, kegg.requests = lambda number, path: None, []
    if meanwhile == "midnight":
        tomorrow = replies.today() + timedelta(days=1)
        monkeypatch.setattr(replies, "today", lambda: tomorrow)
    elif meanwhile == "a new release":
        kegg.release = "2027/01/02"
    refresh()
    assert len(batches(kegg)) == (0 if meanwhile == "nothing" else BATCHES)
    assert hypergraphs("kegg") == {code: kegg.hyperedges_of(code) for code in kegg.kos}


def test_midnight_during_a_crawl_starts_it_again(kegg, refresh, monkeypatch):
    day = replies.today()
    monkeypatch.setattr(replies, "today", lambda: day + timedelta(days=bool(batches(kegg))))
    refresh()
    assert kegg.paths.count("list/genome") == 2


def test_a_killed_refresh_resumes_and_two_at_once_take_turns(kegg):
    arguments = [HYPERTAXA, "refresh", "--kegg-url", kegg.url, "--rate", "0"]
    killed = subprocess.Popen(arguments)
    kegg.fault = lambda number, path: killed.kill() if path.startswith("get/K") else None
    assert killed.wait() == -signal.SIGKILL
    kegg.requests.clear()

    both = [subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) for _ in range(2)]
    said = [process.communicate()[0] for process in both]
    assert [process.returncode for process in both] == [0, 0]
    assert sorted("Nothing has changed" in text for text in said) == [False, True]
    assert kegg.paths.count("list/genome") == 1
    second_start = kegg.paths.index("info/kegg", 1)
    assert sum(path.endswith("kgml") for path in kegg.paths[:second_start]) == 4
    assert hypergraphs("kegg") == {code: kegg.hyperedges_of(code) for code in kegg.kos}


def test_a_mirrors_password_reaches_nothing_else_and_a_failure_is_one_message(kegg, home, monkeypatch):
    from prefect import get_client

    monkeypatch.setenv(URL_VARIABLE, kegg.url.replace("//", "//reader:hunter%402@"))
    kegg.credentials = "reader:hunter@2"
    kegg.fault = lambda number, path: 500 if number == 2 else None
    good = subprocess.run([HYPERTAXA, "refresh", "--rate=0"], capture_output=True, text=True, check=True)
    kegg.genes_field = "MEMBERS"
    bad = subprocess.run([HYPERTAXA, "refresh", "--rate=0"], capture_output=True, text=True)
    assert good.stdout.startswith("kegg is snapshot")
    assert "academic use" in good.stderr.partition("KEGG lists")[0]
    assert (bad.returncode, bad.stdout, bad.stderr.count("GENES")) == (1, "", 1)
    assert "Traceback" not in bad.stderr
    with get_client(sync_client=True) as client:
        recorded = repr([run.model_dump() for run in (*client.read_flow_runs(), *client.read_logs())])
    assert "Trying again" in good.stderr
    assert "hunter" not in good.stdout + good.stderr + bad.stderr + recorded + repr(provenance("kegg"))
