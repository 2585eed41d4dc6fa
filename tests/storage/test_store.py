import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hypertaxa.errors import InputError
from storage.store import Store, StoreError
from storage.study import claim, lease, manifest, work
from storage.study.lease import BusyError, Lease


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "a [study]*")


def test_no_flipped_bit_or_cut_in_an_archive_is_read_as_data(store):
    store.save_arrays("a.npz", {"first": np.arange(5), "second": np.ones(2)})
    whole = store.read("a.npz")
    for position in range(len(whole)):
        flipped = whole[:position] + bytes([whole[position] ^ 4]) + whole[position + 1 :]
        for damaged in flipped, whole[:position]:
            store.write("a.npz", damaged)
            arrays = store.load_arrays("a.npz")
            assert arrays is None or {name: list(array) for name, array in arrays.items()} == {
                "first": [0, 1, 2, 3, 4],
                "second": [1, 1],
            }


def test_tables_keep_their_index_and_missing_values(store):
    table = pd.DataFrame({"class": ["nan", None]}, pd.Index(["007", "NA"], name="organism"))
    store.save_tables("t.zip", {"table": table})
    pd.testing.assert_frame_equal(store.load_tables("t.zip")["table"], table)


@pytest.fixture(params=["folder", "object store"])
def root(request, tmp_path):
    return str(tmp_path) if request.param == "folder" else f"memory://{tmp_path.name}"


def test_a_path_is_never_read_as_a_pattern(root):
    store = Store(f"{root}/study*")
    neighbour = Store(f"{root}/study2")  # Which that name, as a pattern, matches.
    for each in store, neighbour:
        each.write("folder/file", b"kept")
    store.move("folder", "moved")
    store.remove("moved")
    assert store.read("moved/file") is None
    assert neighbour.children() == ["folder"]
    assert neighbour.read("folder/file") == b"kept"


def test_a_move_replaces_its_target_whole(root):
    store = Store(root)
    for path in "new/a", "new/deep/b", "newer", "old/stale", "old/a":
        store.write(path, path.encode())
    store.move("new", "old")
    assert store.children("old") == ["a", "deep"]
    store.move("newer", "old/a")
    assert store.children() == ["old"]
    assert [store.read("old/a"), store.read("old/deep/b")] == [b"newer", b"new/deep/b"]
    with pytest.raises(StoreError):
        store.move("absent", "old")
    assert store.children("old") == ["a", "deep"]


def test_a_name_that_fsspec_would_cut_short_is_refused(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="'::'"):
        Store("study::v2")
    (tmp_path / "a::b").mkdir()
    monkeypatch.chdir(tmp_path / "a::b")
    with pytest.raises(InputError, match="'::'"):
        Store("results")


def test_a_lease_that_is_being_written_is_not_taken_over(store, monkeypatch):
    store.write("work/leases/1", b"")
    create = store.write_if_absent

    def create_after_the_rival_writes(path, data):
        store.write_json("work/leases/1", {"host": "elsewhere", "pid": 1})
        return create(path, data)

    monkeypatch.setattr(store, "write_if_absent", create_after_the_rival_writes)
    with pytest.raises(BusyError, match="on elsewhere"):
        Lease(store, print)
    assert store.children("work/leases") == ["1"]


def test_one_of_many_conditional_writers_wins(store):
    with ThreadPoolExecutor(8) as threads:
        won = list(threads.map(lambda number: store.write_if_absent("once", bytes([number])), range(8)))
    assert sum(won) == 1
    assert store.read("once") == bytes([won.index(True)])


def test_results_of_a_newer_format_are_left_alone(store):
    store.write_json("work/hypertaxa.json", {"format_version": manifest.FORMAT_VERSION + 1})
    with pytest.raises(InputError, match="newer hypertaxa"):
        claim.check_claimable(store)


def test_a_lease_on_another_host_holds_while_it_beats_and_runs_out_when_it_stops(store, monkeypatch):
    monkeypatch.setattr(lease, "HEARTBEAT_SECONDS", 0.02)
    with monkeypatch.context() as patch:
        patch.setattr(lease.platform, "node", lambda: "elsewhere")
        first = Lease(store, print)
    with pytest.raises(BusyError, match="on elsewhere"):
        Lease(store, print)
    first.release()
    store.write_json(first.path, {"host": "elsewhere", "pid": 1, "beat": 0})
    monkeypatch.setattr(lease, "SILENCE_SECONDS", 0.1)
    Lease(store, print).release()
    with pytest.raises(BusyError):
        first.confirm()


def test_only_our_own_unfinished_writes_are_cleared(store):
    ours = [f"work/.{'0a' * 8}.partial", f"distances/edit.zarr/distance/c/0/0.{'0a' * 16}.partial"]
    for path in *ours, "download.partial":
        store.write(path, b"half")
    work.tidy(store, set())
    assert [store.exists(path) for path in (*ours, "download.partial")] == [False, False, True]


def test_a_move_works_where_a_folder_is_linked_to_another_disk(tmp_path):
    if not Path("/dev/shm").is_dir() or Path("/dev/shm").stat().st_dev == tmp_path.stat().st_dev:
        pytest.skip("there is no second file system")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as elsewhere:
        (tmp_path / "work").symlink_to(elsewhere)
        store = Store(tmp_path)
        for path in "work/file", "work/folder/inner", "folder/stale":
            store.write(path, path.encode())
        for name in "file", "folder":
            store.move(f"work/{name}", name)
        assert (store.read("file"), store.children("folder"), store.children("work")) == (b"work/file", ["inner"], [])
