"""Whether a study may be written to a folder, and taking the folder for it."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hypertaxa.analysis.registry import analyses
from hypertaxa.errors import InputError, listed
from hypertaxa.methods.registry import BUILT_IN
from storage.atomic import UNFINISHED
from storage.store import Store, key_of
from storage.study import cohort_file, delivery, manifest, matrices, work
from storage.study.keys import Keys
from storage.study.lease import Lease
from storage.study.manifest import Entry, Manifest, finished_so_far, method_file, read_manifest
from storage.study.method_files import matrix_entry, takeaway_paths

_CLAIM = "work/hypertaxa.json"
_SYSTEM_FILES = (".DS_Store", "lost+found")


@dataclass(frozen=True)
class Intent:
    """What a run is about to write, and what it may remove."""

    keys: Keys
    overwrite: bool
    distances_only: bool = False
    sources: str | None = None  # Stands for the paths of the inputs, where they are known.

    @property
    def cohort(self) -> dict[str, Any]:
        """What the manifest records, for a later run to tell whether its organisms are the same."""
        digests = self.keys.digests
        return {"ids": digests.ids, "hyperedges": digests.hyperedges, "kos": digests.kos, "sources": self.sources}

    @property
    def method_paths(self) -> set[str]:
        design = self.keys.design
        paths = {method_file(matrices.FOLDER, name) for name in design.names}
        if not self.distances_only:
            paths.update(method_file("trees", name) for name in design.names)
            paths.update(*(takeaway_paths(name, method) for name, method in design.methods.items()))
        return paths


def check_claimable(store: Store) -> None:
    """Refuse a folder that holds someone's other files, or results in a format newer than ours."""
    if store.is_local and store.fs.isfile(store.root):
        raise InputError(f"{store.url} is a file. Give --out a folder.")
    if claim := store.read_json(_CLAIM):
        manifest.check_version(claim["format_version"], store)
    elif read_manifest(store) is None:
        found = store.children()
        if matrices.stored_matrices(store):  # Of an unfinished study, whose work/ was deleted.
            found.remove(matrices.FOLDER)
        if found == ["work"]:  # As a run leaves it when it is killed in its first instant.
            found = [f"work/{name}" for name in store.children("work")]
        if others := [name for name in found if not UNFINISHED.search(name) and name not in _SYSTEM_FILES]:
            raise InputError(f"{store.url} holds other files ({listed(others, 3)}). Give --out a new or empty folder.")


def check_inputs_stay(store: Store, files: Iterable[str]) -> None:
    """Refuse an input that lies where a result goes, such as a groups.tsv that the user has corrected by hand."""
    root = Path(store.root).resolve()
    inside = [path for file in files if store.is_local and (path := Path(file).resolve()).is_relative_to(root)]
    for path in inside:
        tables = [f"{name}.tsv" for analysis in analyses().values() for name in analysis.files]
        if str(path.relative_to(root)) in {*tables, *finished_so_far(store)["results"]}:
            raise InputError(
                f"{path} is an input, and this run may write a result in its place. Move it out of {store.url}, or "
                "choose another folder with --out."
            )


def check_replaceable(store: Store, intent: Intent) -> None:
    """Refuse to put this study in the place of another, or beside results of other data."""
    check_claimable(store)
    if not intent.overwrite and (study := _other_study(store, intent)):
        raise InputError(
            f"{store.url} holds {study}. Choose another folder with --out, or replace that study with --overwrite "
            "(in Python, overwrite=True)."
        )


def check_scores_hold(store: Store, wanted: Mapping[str, Entry]) -> None:
    """For a run of distances alone: refuse to replace a matrix whose tree and scores would stay.

    `wanted` has, by method, the entry of the run's matrix, as far as it is known yet.
    """
    results = finished_so_far(store)["results"]
    outdated = [
        name
        for name, entry in wanted.items()
        if method_file("trees", name) in results and _differ(results.get(method_file(matrices.FOLDER, name), {}), entry)
    ]
    if outdated:
        raise InputError(
            f"{store.url} holds a finished study with other distances of {listed(outdated, 3)}, made with another "
            "seed or version, or with other parameters or completeness values. Its trees and scores would not fit the "
            "new distances. Choose another folder with --out, leave out --distances-only to renew them too, or delete "
            "them with --overwrite."
        )


def _differ(stored: Entry, wanted: Entry) -> bool:
    """A GPU may train two states under one key. Version 1 did not record the state."""
    states = {entry.get("training", {}).get("state") for entry in (stored, wanted)} - {None}
    return stored.get("key") != wanted["key"] or len(states) > 1


@contextmanager
def claimed(store: Store, intent: Intent, announce: Callable[[str], None]) -> Iterator[Lease]:
    """Hold the lease on a folder that may take this study."""
    check_replaceable(store, intent)
    store.write_json(_CLAIM, {"format_version": manifest.FORMAT_VERSION})
    lease = Lease(store, announce)
    try:
        delivery.complete_delivery(store)
        check_replaceable(store, intent)  # Another run may have finished meanwhile.
        yield lease
        if tables := _earlier_tables(store):
            announce(f"These files are from an earlier run, and do not belong to this report: {listed(tables, 10)}.")
    finally:
        lease.release()


def leftovers(store: Store, intent: Intent) -> set[str]:
    """The finished results that this run would not write."""
    earlier = finished_so_far(store)
    finished = {*earlier["results"], *(matrix.path for matrix in matrices.finished_matrices(store).values())}
    return finished - intent.method_paths - set(() if intent.distances_only else earlier["files"])


def reclaimable_folders(store: Store, intent: Intent) -> list[str]:
    """Those whose space the run will use again, or free before it needs any."""
    if intent.overwrite:
        return [matrices.FOLDER, work.RESULTS]
    keys = intent.keys
    return [
        *_usable_matrices(store, keys),
        *map(work.folder, keys.current().intersection(store.children(work.RESULTS))),
    ]


def make_room(store: Store, lease: Lease, intent: Intent) -> None:
    """With `overwrite`, remove every result but the matrices that this study can use. Users' own files stay."""
    keys = intent.keys
    work.keep(store, keys.by_method(), only_these=intent.overwrite)
    if intent.overwrite:
        earlier = finished_so_far(store)
        started = [matrix.path for matrix in matrices.stored_matrices(store).values()]
        everything = {*earlier["files"], *earlier["results"], *started}
        delivery.withdraw(store, lease, sorted(everything - _usable_matrices(store, keys)))
        work.tidy(store, keys.current())


def _earlier_tables(store: Store) -> list[str]:
    """Their names do not tell that they are left over, as those of a method's files do."""
    found = finished_so_far(store)
    others = found["results"].keys() - found["files"].keys() - {cohort_file.NAME}
    return sorted(path for path in others if not manifest.belongs_to_a_method(path) and store.exists(path))


def _usable_matrices(store: Store, keys: Keys) -> set[str]:
    return {
        matrix.path
        for name, matrix in matrices.stored_matrices(store).items()
        if name in keys.design.names and matrix.attributes["key"] == keys.matrix(name)
    }


def _other_study(store: Store, intent: Intent) -> str | None:
    """A description of what the folder holds, unless that is an earlier state of this same study."""
    earlier = read_manifest(store)
    if earlier is None:
        organisms = _matrix_labels(store)
        if organisms and key_of(organisms) != intent.cohort["ids"]:
            return (
                f"the distances of an unfinished study of {len(organisms):,} other organisms ({listed(organisms, 3)})"
            )
        return _distances_of_other_input(store, intent)
    study = f"a study of {earlier['organisms']:,} organisms, made on {earlier['created'][:10]}"
    study += f" by `{_shortened(earlier['command'])}`" if earlier["command"] else ""
    if "cohort" not in earlier:
        if _is_same_as_version_1(store, earlier, intent.keys):
            return _distances_of_other_input(store, intent)
        return f"{study}. Nothing in it shows that its input was this one"
    if earlier["cohort"]["ids"] != intent.cohort["ids"]:
        return f"{study}. Its organisms are not these"
    if _has_same_features(earlier, intent):
        return _distances_of_other_input(store, intent)
    if intent.sources is None or earlier["cohort"]["sources"] != intent.sources:
        return f"{study}. Its organisms have these ids, and other reactions or genes"
    stale = sorted(path for path in leftovers(store, intent) if manifest.belongs_to_a_method(path))
    return f"{study}. The input has changed since, and this run would not renew {listed(stale, 3)}" if stale else None


def _distances_of_other_input(store: Store, intent: Intent) -> str | None:
    """Those that this run would leave beside its own. The manifest cannot tell: their run may have been interrupted."""
    stale = [
        matrix.path
        for name, matrix in matrices.finished_matrices(store).items()
        for part, digest in matrix_entry(matrix).get("reads", {}).items()
        if name not in intent.keys.design.names and intent.cohort[part] not in (digest, None)
    ]
    if not stale:
        return None
    return f"distances of other reactions or genes, which this run would not renew: {listed(stale, 3)}"


def _has_same_features(earlier: Manifest, intent: Intent) -> bool:
    """Gaining a map, and with it hyperedges, changes nothing that was there."""
    shared = [part for part in ("hyperedges", "kos") if earlier["cohort"][part] and intent.cohort[part]]
    return bool(shared) and all(earlier["cohort"][part] == intent.cohort[part] for part in shared)


def _is_same_as_version_1(store: Store, earlier: Manifest, keys: Keys) -> bool:
    """Version 1 did not record its cohort. But the name of its work, and its keys, hash the hypergraphs."""
    if store.exists(work.path(keys.digests.hyperedges, "cohort.npz")):
        return True
    names = [name for name in earlier["methods"] if name in BUILT_IN]
    parameters = {name: BUILT_IN[name].representation.parameters() for name in names}
    design = replace(keys.design, names=tuple(names), parameters=parameters, seed=earlier["seed"])
    return any(
        replace(keys, design=design, tile_size=matrix.chunks[0]).matrix(name) == matrix.attributes["key"]
        for name, matrix in matrices.finished_matrices(store).items()
        if name in names
    )


def _matrix_labels(store: Store) -> list[str]:
    labelled = (matrix for matrix in matrices.finished_matrices(store).values() if matrix.is_labelled())
    return next((matrix.organisms() for matrix in labelled), [])


def _shortened(command: str, most: int = 100) -> str:
    return command if len(command) <= most else f"{command[: most - 1]}…"
