"""A run removes a finished result only once its replacement is complete, and computes only what has changed."""

import json
import shutil
from dataclasses import replace

import pandas as pd
import pytest

from flows.subject import read_subject
from hypertaxa import InputError, open_study, report
from hypertaxa.analysis.registry import analyses
from hypertaxa.evaluation import scoring
from hypertaxa.methods import METHODS
from hypertaxa.simulate import simulate
from storage.snapshots import archive
from storage.store import Store
from storage.study import work
from storage.study.lease import BusyError
from storage.study.matrices import StoredMatrix
from tests.study.harness import DaskCluster, contents, options_for, run_study

COHORT = simulate(16, seed=1, hyperedges=80)
CHOSEN = ["edit", "hypertaxa", "hypertaxa-ko"]
SETTINGS = {"methods": CHOSEN, "seed": 3, "tile_size": 1024, "min_class_size": {"C2": 2}}
RESULTS = "[!w]*", "[!w]*/**/*", "weights/*"


@pytest.fixture(scope="module")
def cluster(prefect_server, tmp_path_factory):
    """Its worker is in this process, and so sees the versions that a test sets."""
    with DaskCluster(tmp_path_factory.mktemp("dask"), with_own_worker=True) as running:
        yield running


def stored(cohort):
    return {"inputs": [f"kegg@{archive.store_cohort(cohort)}"]}


@pytest.fixture(scope="module")
def first(cluster, tmp_path_factory):
    out = tmp_path_factory.mktemp("first")
    run_study(cluster, stored(COHORT), out, **SETTINGS)
    return out


@pytest.fixture
def out(first, tmp_path):
    return shutil.copytree(first, tmp_path / "out")


@pytest.fixture
def rerun(cluster, out):
    return lambda cohort=COHORT, **changes: run_study(cluster, stored(cohort), out, **SETTINGS | changes)


def results(out):
    return {path: data for pattern in RESULTS for path, data in contents(out, pattern).items()}


def manifest(out):
    return json.loads((out / "manifest.json").read_text())


def test_other_organisms_are_refused_and_replace_it_only_with_overwrite(out, rerun):
    (out / "figures/mine.svg").write_text("mine")
    before = contents(out, "**/*")
    fewer = COHORT.take(slice(3, None))
    with pytest.raises(InputError, match=r"holds a study of 16 organisms, made on 20.*--overwrite"):
        rerun(fewer, methods=["edit"])
    assert contents(out, "**/*") == before
    rerun(fewer, methods=["edit"], distances_only=True, overwrite=True)
    left = {path for path in results(out) if not path.startswith("distances/edit.zarr")}
    assert left == {"figures/mine.svg", "manifest.json", "cohort.zip"}
    assert open_study(out).distances("edit").shape == (13, 13)


def test_a_run_that_fails_leaves_every_result_as_it_was(out, rerun, tmp_path):
    before = results(out)
    (tmp_path / "c.toml").write_text("[graph2vec]\nmin_count = 500")
    with pytest.raises(InputError, match="min_count"):
        rerun(methods=["hypertaxa", "graph2vec"], config=str(tmp_path / "c.toml"), seed=4, tile_size=8)
    assert results(out) == before


def test_a_run_that_has_lost_its_lease_deletes_nothing(out, rerun, monkeypatch):
    before = results(out)
    keep = work.keep

    def lose_the_lease(store, *arguments, **keywords):
        store.write_json("work/leases/99", {"host": "elsewhere", "pid": 1})
        keep(store, *arguments, **keywords)

    monkeypatch.setattr(work, "keep", lose_the_lease)
    with pytest.raises(BusyError):
        rerun(methods=["edit"], overwrite=True)
    assert results(out) == before


def test_methods_that_are_left_out_stay_and_the_manifest_says_how_each_was_made(out, rerun):
    before = contents(out, "*/hypertaxa*/**/*") | contents(out, "*/hypertaxa.[npz]*")
    rerun(methods=["edit"], seed=0)
    assert before.items() <= contents(out, "**/*").items()
    made = manifest(out)["results"]
    assert (made["weights/hypertaxa.npz"]["seed"], made["weights/hypertaxa.npz"]["device"]) == (3, "cpu")
    assert "--seed 3" in made["distances/hypertaxa.zarr"]["command"]
    assert "--seed" not in made["report.html"]["command"]


def test_distances_alone_leave_the_report_and_its_description(out, rerun):
    before, described = contents(out, "*.[ht]*") | contents(out, "trees/*"), manifest(out)["methods"]
    rerun(methods=["bon-degree"], distances_only=True)
    assert contents(out, "*.[ht]*") | contents(out, "trees/*") == before
    assert manifest(out)["methods"] == described
    assert set(open_study(out).matrices) == {*CHOSEN, "bon-degree"}


def test_distances_alone_never_come_to_stand_beside_the_scores_of_others(out, rerun):
    before = results(out)
    with pytest.raises(InputError, match=r"other distances of hypertaxa, hypertaxa-ko,.*--overwrite"):
        rerun(distances_only=True, seed=4)
    assert results(out) == before
    rerun(distances_only=True, seed=4, overwrite=True)
    assert not open_study(out).tables
    assert manifest(out)["results"]["distances/hypertaxa.zarr"]["seed"] == 4


def test_nor_do_those_of_a_training_that_does_not_repeat_itself(out, rerun):
    found = manifest(out)
    found["results"]["distances/hypertaxa.zarr"]["training"]["state"] = "as a GPU might have trained it"
    (out / "manifest.json").write_text(json.dumps(found))
    with pytest.raises(InputError, match="other distances of hypertaxa,"):
        rerun(methods=["hypertaxa", "bon-degree"], distances_only=True)
    assert manifest(out) == found


def test_work_may_be_deleted(out, rerun):
    chunks = contents(out, "distances/*/distance/c/*/*", stamped=True)
    shutil.rmtree(out / "work")
    rerun(resamples=2)
    assert contents(out, "distances/*/distance/c/*/*", stamped=True) == chunks
    assert open_study(out).tables["resamples"]["resample"].max() == 1


def test_a_file_that_is_cut_short_is_made_again(out, rerun):
    for pattern in "embeddings/hypertaxa.*", "weights/hypertaxa.*", "scores.tsv":
        [(path, whole)] = contents(out, pattern).items()
        (out / path).write_bytes(whole[:-20])
        rerun()
        assert len((out / path).read_bytes()) == len(whole)


def test_results_that_are_used_again_keep_their_versions_and_follow_the_snapshot(out, rerun, monkeypatch):
    from hypertaxa.study import provenance

    then = provenance.versions()
    monkeypatch.setattr(provenance, "versions", lambda: then | {"numpy": "99"})
    rerun(replace(COHORT, names={COHORT.organisms[0]: "Renamed"}))
    found = manifest(out)
    assert found["versions"]["numpy"] == "99"
    assert found["results"]["distances/edit.zarr"]["versions"] == then
    assert found["earlier_versions"]["edit"] == {"numpy": then["numpy"]}
    group = json.loads((out / "distances/edit.zarr/zarr.json").read_text())
    assert (
        StoredMatrix(Store(out), "edit").attributes["snapshot"] == group["attributes"]["snapshot"] == found["snapshot"]
    )


def without_one(membership):
    fewer = membership.tolil()
    fewer[0, membership[[0]].indices[0]] = False
    return fewer.tocsr()


def raised(patch, target):
    """Raise the version of a method, a representation or an analysis."""
    patch.setitem(vars(target), "version", target.version + 1)
    if hasattr(target, "identity"):
        patch.delitem(vars(target), "identity")
        patch.setitem(vars(target), "identity", target.identity)


def stages(*names, start="state"):
    order = ["state", "features", "matrix", "scores", "pairs"]
    return {f"{stage} {name}" for name in names for stage in order[order.index(start) :]} - {"state edit"}


def cohort_with(**parts):
    return {"cohort": replace(COHORT, **parts)}


OF_COHORT = {"missing", "contrast"}
SCORES = {f"scores {name}" for name in CHOSEN}
OF_KOS = stages("hypertaxa-ko") | OF_COHORT
# Each is the run's new arguments, or else a function that raises a version, and then what must be computed again.
CHANGES = {
    "nothing": ({}, None),
    "a hyperedge": (cohort_with(membership=without_one(COHORT.membership)), stages("edit", "hypertaxa") | OF_COHORT),
    "a KO": (cohort_with(ko_membership=without_one(COHORT.ko_membership)), OF_KOS),
    "completeness": (cohort_with(metadata=COHORT.metadata.assign(completeness=90.0)), OF_KOS),
    "taxonomy": (cohort_with(taxonomy=COHORT.taxonomy[["C1", "C2"]]), SCORES | OF_COHORT),
    "tree": (cohort_with(tree=None), OF_COHORT),
    "seed": ({"seed": 4}, stages("hypertaxa") | OF_KOS),
    "tile size": ({"tile_size": 8}, stages(*CHOSEN, start="features")),
    "class size": ({"min_class_size": {"C2": 3}}, SCORES),
    "by": ({"by": "habitat"}, {"contrast"}),
    "a representation": (lambda patch: raised(patch, METHODS["hypertaxa"].representation), stages("hypertaxa")),
    "a method": (lambda patch: raised(patch, METHODS["hypertaxa"]), stages("hypertaxa", start="matrix")),
    "the scoring": (lambda patch: patch.setattr(scoring, "VERSION", 99), SCORES),
    "an analysis": (lambda patch: raised(patch, analyses()["pairs"]), stages(*CHOSEN, start="pairs")),
    "the report": (lambda patch: patch.setattr(report, "VERSION", 99), set()),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_computes_again_what_depends_on_it_and_no_more(cluster, out, rerun, monkeypatch, change):
    """None stands for no work at all, not even the report."""
    changes, expected = CHANGES[change]
    if callable(changes):
        changes(monkeypatch)
        changes = {}
    changes = {"cohort": COHORT, "overwrite": change in ("a hyperedge", "a KO")} | changes
    before = contents(out, "**/*", stamped=True)
    rerun(**changes)
    written = {path for path, stamp in contents(out, "**/*", stamped=True).items() if before.get(path) != stamp}
    keys = read_subject(options_for(cluster, stored(changes.pop("cohort")), out, **SETTINGS | changes)).intent.keys
    named = {name: keys.analysis(name, None) for name in OF_COHORT}
    for name in CHOSEN:
        named |= {f"{stage} {name}": getattr(keys, stage)(name) for stage in ("state", "features", "matrix", "scores")}
        named[f"pairs {name}"] = keys.analysis("pairs", name)
    computed = {name for name, key in named.items() if any(path.startswith(work.folder(key)) for path in written)}
    assert computed == (expected or set())
    assert ("report.html" in written) == (expected is not None)


def test_the_library_saves_what_the_pipeline_writes(first, tmp_path):
    from hypertaxa import read
    from hypertaxa import run_study as in_this_process

    cohort = read(stored(COHORT)["inputs"])
    in_this_process(cohort, CHOSEN, seed=3, resamples=1, min_class_size={"C2": 2}).save(tmp_path)
    assert set(results(tmp_path)) == set(results(first))
    ours, theirs = open_study(tmp_path).tables, open_study(first).tables
    assert list(ours) == list(theirs)
    for name in ours:
        tables = (
            table.drop(columns=["seconds", "peak_memory_mb"], errors="ignore") for table in (ours[name], theirs[name])
        )
        pd.testing.assert_frame_equal(*tables, check_exact=True, obj=name)
    for pattern in "*.tsv", "trees/*", "embeddings/*", "distances/*/distance/c/*/*":
        assert contents(tmp_path, pattern) == contents(first, pattern), pattern
