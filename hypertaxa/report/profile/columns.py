"""The columns of the figure: genomes in one of several orders, or whole groups of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hypertaxa.analysis.heat_map import leaf_positions
from hypertaxa.analysis.traits import group_labels
from hypertaxa.phylogeny import Phylogeny
from hypertaxa.report.lettering import shortened
from hypertaxa.report.organisms import group_numbers, short_names
from hypertaxa.report.profile.groups import main_taxon
from hypertaxa.report.profile.phrases import percent, rows_of
from hypertaxa.study.study import Study
from hypertaxa.wording import counted

MOST_COLUMNS = 320  # Each is then a point wide. Past that, neighbours share a column.
MOST_NAMED = 48
MOST_TAXA = 12
_LONGEST_LABEL = 28


@dataclass(frozen=True, eq=False)
class View:
    """`column_of` has each organism's column, or −1. The tips of `tree` are labelled by the number of their column.

    A column of a `pooled` view is a class, and shows how many members have a module. Otherwise it shows their steps.
    """

    key: str
    title: str
    column_of: NDArray[np.int64]
    pooled: bool = False
    labels: Sequence[str] = ()
    tree: Phylogeny | None = None
    tree_title: str = ""
    notes: Sequence[str] = ()

    @property
    def count(self) -> int:
        return int(self.column_of.max()) + 1

    def means(self, values: NDArray) -> NDArray[np.float32]:
        """Of organisms × anything, the mean of each column's organisms."""
        shown = np.flatnonzero(self.column_of >= 0)
        columns = self.column_of[shown]
        members = csr_array((np.ones(len(shown), np.float32), (columns, shown)), (self.count, len(self.column_of)))
        return members @ values / np.bincount(columns).astype(np.float32)[:, None]


def views(study: Study) -> list[View]:
    """The first is the one to open with."""
    cohort = study.cohort
    ward = Phylogeny.from_linkage(study.results[study.lead]["linkage"], cohort.organisms)
    ward_order = ward_rows(study)
    ward_title = f"Ward's tree, by {study.lead}"
    of_genomes = [_of_genomes(study, "ward", "in the order of Ward's tree", ward_order, ward, ward_title)]
    pooled = [_of_groups(study, ward, ward_title)] if "groups" in study.tables else []
    if cohort.tree is not None:
        of_genomes.insert(0, _along_phylogeny(study, cohort.tree, ward_order))
    if (by := contrasted(study)) is not None:
        order = _sorted_by(by.to_frame(), ward_order)
        of_genomes.append(_of_genomes(study, "by", f"in the order of {name_of(by)}", order))
        pooled.append(_of_classes("values", by, order))
    if rank := telling_rank(study):
        order = _sorted_by(cohort.taxonomy, ward_order)
        of_genomes.append(_of_genomes(study, "taxonomy", "in the order of their taxonomy", order))
        if by is None or by.name != rank:
            pooled.append(_of_classes("taxa", cohort.taxonomy[rank], order))
    return [*of_genomes, *pooled]


def ward_rows(study: Study) -> NDArray[np.intp]:
    """The organisms in the order of the lead method's tree, in which neighbours are alike."""
    return np.argsort(leaf_positions(study.results[study.lead]["linkage"]))


def contrasted(study: Study) -> pd.Series | None:
    """Each organism's value of `--by`."""
    if "contrast_summary" not in study.tables:
        return None
    return group_labels(study.cohort, study.tables["contrast_summary"]["by"].iloc[0])


def name_of(column: pd.Series) -> str:
    """A column of the user's that is called "group" must not pass for the groups that were found."""
    name = shortened(str(column.name))
    return f"your {name}" if name.lower() in ("group", "groups") else name


def telling_rank(study: Study) -> str:
    """The finest rank whose taxa can each have a colour, or else the coarsest that has enough to tell apart."""
    taxonomy = study.cohort.taxonomy
    counts = taxonomy.nunique()[2 * taxonomy.count() >= taxonomy.count().max()]
    few = counts[counts.between(2, MOST_TAXA)]
    many = counts[counts > MOST_TAXA]
    if len(few) and (many.empty or few.max() > MOST_TAXA / 3):
        return str(few.idxmax())
    return str(many.idxmin()) if len(many) else ""


def _sorted_by(labels: pd.DataFrame, order: NDArray[np.intp]) -> NDArray[np.intp]:
    """Within a class, the organisms keep their `order`."""
    table = labels.reset_index(drop=True).iloc[order]
    return table.sort_values(list(table), kind="stable").index.to_numpy()


def _along_phylogeny(study: Study, tree: Phylogeny, ward_order: NDArray[np.intp]) -> View:
    tips = study.cohort.taxonomy.index.get_indexer(pd.Index(tree.organisms, dtype=object))
    rest = ward_order[~np.isin(ward_order, tips)]
    view = _of_genomes(study, "phylogeny", "along their phylogeny", np.append(tips, rest), tree, "Phylogeny")
    if not len(rest):
        return view
    return replace(view, notes=[*view.notes, f"The phylogeny lacks the last {counted(len(rest), 'genome')}."])


def _of_genomes(
    study: Study, key: str, how: str, order: NDArray[np.intp], tree: Phylogeny | None = None, tree_title: str = ""
) -> View:
    count = min(len(order), MOST_COLUMNS)
    column_of = np.argsort(order) * count // len(order)
    firsts = order[np.searchsorted(column_of[order], np.arange(count))]
    notes = []
    if count < len(order):
        sizes = " or ".join(map(str, np.unique(np.bincount(column_of))))
        tips = ", and the tree has a tip for each column" if tree else ""
        notes.append(f"A column is the mean of {sizes} neighbouring genomes{tips}.")
    return View(
        key,
        f"{counted(len(order), 'genome')}, {how}",
        column_of,
        labels=np.array(short_names(study, _LONGEST_LABEL), object)[order].tolist() if count <= MOST_NAMED else (),
        tree=tree and _with_columns_as_tips(tree, {study.cohort.organisms[row]: column_of[row] for row in firsts}),
        tree_title=tree_title,
        notes=notes,
    )


def _with_columns_as_tips(tree: Phylogeny, columns: dict[str, int]) -> Phylogeny | None:
    pruned = tree.pruned(columns)
    return pruned and replace(pruned, labels=tuple(label and str(columns[label]) for label in pruned.labels))


def _of_groups(study: Study, ward: Phylogeny, tree_title: str) -> View:
    summary = rows_of(study.tables["group_summary"])
    taxa = [shortened(main_taxon(row), _LONGEST_LABEL) for row in summary]
    names = [f"{number}: {taxon}" if taxon else f"Group {number}" for number, taxon in enumerate(taxa, 1)]
    view = _pooled("groups", "group", group_numbers(study) - 1, names, ward_rows(study))
    rows = study.cohort.taxonomy.index.get_indexer(pd.Index([row["typical"] for row in summary], dtype=object))
    tips = {study.cohort.organisms[row]: view.column_of[row] for row in rows if view.column_of[row] >= 0}
    notes = list(view.notes)
    if any(taxa):
        notes.append("A group is named after a taxon that holds at least half of it.")
    if study.tables["grouping"]["verdict"].iloc[0] == "none":
        notes.append("There is no clear grouping: the groups are only a convenient cut.")
    return replace(view, tree=_with_columns_as_tips(ward, tips), tree_title=tree_title, notes=notes)


def _of_classes(key: str, labels: pd.Series, order: NDArray[np.intp]) -> View:
    codes, names = pd.factorize(labels)
    return _pooled(key, name_of(labels), codes, [shortened(name, _LONGEST_LABEL) for name in names], order)


def _pooled(key: str, what: str, codes: NDArray[np.int64], names: list[str], order: NDArray[np.intp]) -> View:
    """The largest classes, as they first come in `order`."""
    sizes = np.bincount(codes[codes >= 0])
    met = pd.unique(codes[order])
    shown = met[np.isin(met, np.argsort(-sizes, kind="stable")[:MOST_NAMED])]
    column_of = pd.Index(shown).get_indexer(codes).astype(np.int64)
    total = sizes[shown].sum()
    notes = ["In brackets is the number of genomes."]
    if len(shown) < len(sizes):
        share = percent(total / len(codes))
        notes.append(f"These are the {len(shown)} largest of {len(sizes):,}, and hold {share} of all genomes.")
    labels = [f"{names[code]} ({sizes[code]:,})" for code in shown]
    return View(key, f"{counted(total, 'genome')}, by {what}", column_of, True, labels, notes=notes)
