"""`run_study`, `save` and `open_study`, as a notebook uses them."""

import json
import pickle
import shutil
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import hypertaxa
from flows.options import StudyOptions
from flows.profile import profile
from hypertaxa import Cohort, InputError, Method, Representation, open_study, run_study
from hypertaxa.readers.distances import read_distances
from hypertaxa.simulate import simulate
from hypertaxa.study import design
from storage.store import Store
from storage.study import delivery
from storage.study.matrices import StoredMatrix
from tests.study.harness import contents


def counts(state, organisms):
    return organisms.membership.toarray()


COUNTS = Representation("counts", counts)


def minkowski(power, left, right):
    return cdist(left, right, "minkowski", p=power).astype(np.float32)


def of_power(power):
    return Method(f"power-{power}", "bags", "Minkowski's distance", COUNTS, partial(minkowski, power))


def changed(**parts):
    return replace(of_power(1), **parts)


def represented(features, **options):
    return changed(representation=Representation("mine", features, **options))


def scaled_by_its_block(state, organisms):
    present = organisms.membership.toarray()
    return present / np.maximum(present.sum(0), 1)


@pytest.fixture(scope="module")
def cohort():
    return simulate(40, seed=2, hyperedges=150)


@pytest.fixture(scope="module")
def noise(cohort):
    """Of one organism more than the cohort, and in another order."""
    labels = ["stranger", *reversed(cohort.organisms)]
    points = np.random.default_rng(0).random((len(labels), 3))
    return pd.DataFrame(cdist(points, points), labels, labels)


@pytest.fixture(scope="module")
def study(cohort, noise):
    return run_study(cohort, ["hypertaxa", of_power(1), of_power(2), noise], resamples=5, by="habitat")


@pytest.fixture(scope="module")
def saved(study, tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    study.save(folder)
    return folder


@pytest.fixture
def finished(saved, tmp_path):
    return shutil.copytree(saved, tmp_path / "out")


def test_own_methods_and_matrices_are_ranked_with_error_bars(study, cohort, noise):
    scores = study.scores.query("level == 'C2'").set_index("method")
    assert list(scores.index) == ["hypertaxa", "power-1", "power-2", "my-matrix", "size-only"]
    assert scores.homogeneity_sd.notna().all()
    pairs = study.tables["comparisons"].set_index(["level", "method", "other"])
    assert pairs.loc[("C2", "hypertaxa", "my-matrix"), "told_apart"]
    organisms = list(cohort.organisms)
    np.testing.assert_allclose(study.distances("my-matrix"), noise.loc[organisms, organisms], rtol=1e-6)
    np.testing.assert_allclose(study.distances("power-2") ** 2, study.distances("power-1"), rtol=1e-5)


def test_a_saved_study_opens_as_it_was(study, saved):
    opened = open_study(saved)
    assert (opened.cohort.digest, opened.cohort.ko_digest) == (study.cohort.digest, study.cohort.ko_digest)
    pd.testing.assert_frame_equal(opened.cohort.metadata, study.cohort.metadata)
    assert opened.cohort.tree.labels == study.cohort.tree.labels
    assert (opened.lead, opened.featured, opened.families) == (study.lead, study.featured, study.families)
    assert list(opened.tables) == list(study.tables)
    for name in "scores", "clusters":
        assert getattr(opened, name).to_csv() == getattr(study, name).to_csv()
    for name in study.results:
        pd.testing.assert_frame_equal(opened.distances(name), study.distances(name))


def test_in_a_large_cohort_the_best_of_each_family_and_ones_own_get_error_bars(cohort, noise, monkeypatch):
    monkeypatch.setattr(design, "MOST_ORGANISMS_ALL_RESAMPLED", 10)
    monkeypatch.setattr(design, "DEFAULT_RESAMPLES", 2)
    study = run_study(cohort, ["bon-degree", "boh-manhattan", "edit", noise])
    best_bag = study.tables["leaderboard"].query("family == 'bags'").method.iloc[0]
    assert set(study.tables["resamples"].method) == {best_bag, "edit", "my-matrix", "size-only"}
    monkeypatch.setattr(design, "MOST_ORGANISMS_RESAMPLED", 20)
    assert run_study(cohort, ["edit"]).tables["resamples"].empty


def test_a_series_gives_the_groups_to_contrast(study, cohort):
    again = run_study(cohort, ["ko-jaccard"], resamples=0, by=cohort.metadata["habitat"][::-1])
    pd.testing.assert_frame_equal(again.tables["contrasts"], study.tables["contrasts"])


def test_a_series_of_numbers_names_its_groups_as_a_column_does(cohort):
    sites = pd.Series([1, 2, np.nan, 2] * 10, cohort.organisms)
    summary = run_study(cohort, ["ko-jaccard"], resamples=0, by=sites).tables["contrast_summary"]
    assert summary[["group", "size", "left_out"]].to_numpy().tolist() == [["1", 10, 10], ["2", 20, 10]]


@pytest.mark.parametrize(
    ("method", "message"),
    [
        (changed(distances=lambda a, b: 1 - cdist(a, b, "jaccard")), "Does it give similarities"),
        (changed(distances=lambda a, b: (a[:, None] & ~b).sum(2)), "Make it symmetric"),
        (changed(distances=lambda a, b: float((a != b).sum())), "as SciPy's cdist does"),
        (represented(scaled_by_its_block), "changes with the others"),
    ],
)
def test_distances_refuses_a_method_whose_matrix_would_be_wrong(cohort, method, message):
    with pytest.raises(InputError, match=message):
        hypertaxa.distances(cohort, method)


@pytest.mark.parametrize("call", ["fit", "distances", "embed", "run_study", "contrast", "predict_missing", "compare"])
def test_a_path_in_place_of_a_cohort_is_sent_to_read(call):
    others = {"compare": ["a", "b"], "predict_missing": []}.get(call, ["ko-jaccard"])
    with pytest.raises(InputError, match=r"must be a Cohort, not a str. hypertaxa.read\(\)"):
        getattr(hypertaxa, call)("genomes/", *others)


def test_a_method_that_is_put_together_wrongly_is_refused_at_once(cohort):
    with pytest.raises(InputError, match="not 'genes'"):
        Representation("mine", counts, reads="genes")
    with pytest.raises(InputError, match="Wrap a function"):
        changed(representation=counts)
    with pytest.raises(InputError, match="seed must be a whole number"):
        hypertaxa.fit(cohort, "graph2vec", seed=None)


@pytest.mark.parametrize("hyperedges", [[("a", "b")] * 6, [(f"a{row}", f"b{row}") for row in range(6)]])
def test_identical_or_disjoint_organisms_get_scores_and_a_report(hyperedges, tmp_path):
    ids = [f"o{row}" for row in range(6)]
    taxonomy = pd.DataFrame({"genus": [*"AAABBB"]}, ids)
    cohort = Cohort.from_sets({name: [edge] for name, edge in zip(ids, hyperedges, strict=True)}, taxonomy=taxonomy)
    run_study(cohort, ["boh-jaccard", "edit"], min_class_size={"genus": 3}).save(tmp_path)
    assert open_study(tmp_path).scores.query("level == 'genus'").homogeneity.notna().all()
    assert (tmp_path / "report.html").stat().st_size


@pytest.mark.parametrize(
    ("methods", "options", "message"),
    [
        ([], {}, "no method to study"),
        ([np.zeros((40, 40))], {}, "of the type ndarray"),
        (cdist, {}, "of the type function"),
        ({"Edit": of_power(1)}, {}, "already a method called edit"),
        ({"../up": of_power(1)}, {}, "cannot name a method"),
        ([of_power(1), of_power(1)], {}, "Two of the methods are called power-1"),
        ([pd.DataFrame(1 - np.eye(2), [*"ab"], [*"ab"])], {}, "my-matrix: It lacks sim"),
        ([replace(of_power(1), distances=lambda a, b: np.full((len(a), len(b)), np.nan))], {}, "not a number"),
        ([changed(distances=lambda a, b: 1 - cdist(a, b, "jaccard"))], {}, "Does it give similarities"),
        ([changed(distances=lambda a, b: (a[:, None] & ~b).sum(2))], {}, "Make it symmetric"),
        ([changed(distances=lambda a, b: (a != b).sum(1))], {}, r"as SciPy's cdist does.*shape \(16,\)"),
        ([represented(lambda state, organisms: organisms.hyperedge_counts)], {}, "has_embedding=False"),
        ([represented(scaled_by_its_block)], {}, "changes with the others"),
        ([represented(scaled_by_its_block, fit=lambda *_: {"n": np.ones(1)})], {}, "changes with the others"),
        ([represented(COUNTS.features, fit=lambda *_: np.ones(1))], {}, "must return a dict"),
        ([represented(COUNTS.features, fit=lambda *_: {"model": object()})], {}, "without pickle"),
        (["edit"], {"groups": {"a": 1}}, "Give your own as `by`"),
        (["edit"], {"parameters": {"graph2vec": {}}}, "parameters for graph2vec"),
        (["edit"], {"by": "colour"}, "colour"),
        (["edit"], {"groups": 41}, "from 2 to 40 groups"),
        (["edit"], {"resamples": -1}, "resamples must be a whole number"),
    ],
)
def test_bad_arguments_are_named(cohort, methods, options, message):
    with pytest.raises(InputError, match=message):
        run_study(cohort, methods, **options)


@pytest.mark.parametrize(
    "text",
    [
        "\tnan\t007\nnan\t0\t1.5\n007\t1.5\t0\n",
        '"nan" "007"\n"nan" 0 1.5\n"007" 1.5 0\n',
        '\ufeffMy distances\r\n"","nan","007"\r\n"nan",0,1.5\r\n\r\n"007",1.5,0\r\n,,\r\n',
        "id;nan;007\nnan;0;1,5\n007;1,5;0\n",
    ],
)
def test_a_table_of_distances_is_read_however_it_was_saved(text, tmp_path):
    (tmp_path / "d.txt").write_text(text, newline="")
    table = read_distances(tmp_path / "d.txt")
    assert table.to_dict() == {"nan": {"nan": 0, "007": 1.5}, "007": {"nan": 1.5, "007": 0}}


def test_a_delivery_that_is_cut_short_loses_nothing_and_the_next_run_completes_it(cohort, finished, monkeypatch):
    other = run_study(cohort, {"hypertaxa": "hypertaxa", "power-1": of_power(3)}, resamples=0)
    before = contents(finished, "**/*")
    move = Store.move

    def fail_at_the_report(store, source, target):
        if target == "report.html":
            raise KeyboardInterrupt
        move(store, source, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Store, "move", fail_at_the_report)
        other.save(finished)
    assert not (finished / "manifest.json").exists()
    assert set(before) - set(contents(finished, "**/*")) == {"manifest.json"}
    with pytest.raises(InputError, match="Nothing is lost"):
        open_study(finished)
    run_study(cohort, ["edit"], resamples=0).save(finished)
    opened = open_study(finished)
    assert set(opened.matrices) == {"edit", "hypertaxa", "power-1", "power-2", "my-matrix"}
    pd.testing.assert_frame_equal(opened.distances("power-1"), other.distances("power-1"))


def save_until_the_delivery(study, folder, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(delivery, "deliver", interrupt)
        study.save(folder)


def test_an_interrupted_study_outlives_its_work_and_never_joins_one_of_other_input(cohort, tmp_path, monkeypatch):
    interrupted = run_study(simulate(40, seed=3, hyperedges=150), ["edit"], resamples=0)
    save_until_the_delivery(interrupted, tmp_path, monkeypatch)
    shutil.rmtree(tmp_path / "work")
    with pytest.raises(InputError, match=r"would not renew: distances/edit\.zarr"):
        run_study(cohort, ["bon-degree"], resamples=0).save(tmp_path)
    interrupted.save(tmp_path)
    assert list(open_study(tmp_path).matrices) == ["edit"]


def test_a_study_opens_without_what_an_interrupted_run_has_added(study, cohort, finished, monkeypatch):
    save_until_the_delivery(run_study(cohort, ["edit"], resamples=0), finished, monkeypatch)
    assert set(open_study(finished).matrices) == set(study.results)


def test_saving_replaces_a_matrix_whose_change_no_key_can_see(cohort, tmp_path):
    powers = [1]
    mine = changed(distances=lambda left, right: minkowski(powers[-1], left, right))
    run_study(cohort, [mine], resamples=0).save(tmp_path)
    powers.append(2)
    study = run_study(cohort, [mine], resamples=0)
    study.save(tmp_path)
    pd.testing.assert_frame_equal(open_study(tmp_path).distances(mine.name), study.distances(mine.name))


def test_a_table_that_is_left_from_an_earlier_run_stays_and_is_named(cohort, finished, caplog):
    run_study(cohort, ["hypertaxa"], resamples=0).save(finished)
    assert (finished / "contrasts.tsv").exists()
    assert "do not belong to this report: contrasts.tsv." in caplog.text


def test_a_result_that_serves_as_an_input_is_not_written_over(finished):
    options = StudyOptions(inputs=["genomes"], metadata=[str(finished / "groups.tsv")], out=str(finished))
    with pytest.raises(InputError, match=r"groups\.tsv is an input"):
        profile(options, print)


def test_a_study_can_be_pickled_after_use(study, saved):
    for each in study, open_study(saved):
        leaderboard = each.tables["leaderboard"]
        pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(each)).tables["leaderboard"], leaderboard)


def test_the_same_ids_with_other_content_are_another_study(finished):
    other = run_study(simulate(40, seed=3, hyperedges=150), ["edit"], resamples=0)
    opened = open_study(finished)
    with pytest.raises(InputError, match="have these ids, and other reactions or genes"):
        other.save(finished)
    other.save(finished, overwrite=True)
    assert set(json.loads((finished / "manifest.json").read_text())["results"]) >= {"distances/edit.zarr"}
    assert not [*finished.glob("*/hypertaxa.*z*"), *finished.glob("contrasts.tsv")]
    with pytest.raises(InputError, match="have been replaced"):
        opened.distances("hypertaxa")


@pytest.mark.parametrize("name", ["cohort.zip", "results.duckdb", "manifest.json"])
def test_opening_a_damaged_study_names_the_file(finished, name):
    (finished / name).write_bytes((finished / name).read_bytes()[:500])
    with pytest.raises(InputError, match=name):
        open_study(finished)


def test_a_matrix_that_has_lost_its_description_is_not_whole_and_is_made_again(study, finished):
    (finished / "distances/hypertaxa.zarr/distance/zarr.json").write_text("{")
    assert not StoredMatrix(Store(finished), "hypertaxa").is_labelled()
    with pytest.raises(InputError, match="were deleted, or are damaged"):
        open_study(finished).distances("hypertaxa")
    study.save(finished)
    pd.testing.assert_frame_equal(open_study(finished).distances("hypertaxa"), study.distances("hypertaxa"))


def test_tab_completion_shows_the_public_names_alone():
    assert set(dir(hypertaxa)) == {*hypertaxa.__all__, "__version__"}
    assert all(getattr(hypertaxa, name).__doc__ for name in hypertaxa.__all__)


def test_a_cohort_of_one_is_refused_with_the_readers_notes(cohort):
    alone = replace(cohort.take([0]), origin=replace(cohort.origin, notes=("It seems to hold several genomes.",)))
    with pytest.raises(InputError, match=r"(?s)holds one organism.*seems to hold several"):
        run_study(alone, ["edit"])
