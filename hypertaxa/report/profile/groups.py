"""How the organisms group, how far each group can be trusted, and what defines it."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from hypertaxa.analysis.features import finest_features
from hypertaxa.analysis.groups import MAX_SUBSAMPLE, RESAMPLES, STABLE
from hypertaxa.evaluation.scoring import SUBSAMPLE_SHARE
from hypertaxa.report.chart import Axis, Chart, Line, Mark, Points
from hypertaxa.report.colouring import GROUPS
from hypertaxa.report.colours import series_style
from hypertaxa.report.listing import Column, Listing
from hypertaxa.report.organisms import group_numbers
from hypertaxa.report.profile import phrases
from hypertaxa.report.profile.phrases import feature_noun, member_noun, percent, rows_of
from hypertaxa.report.section import Content, Finding, Section
from hypertaxa.study.study import Study
from hypertaxa.wording import capitalised, counted, joined

_DESCRIBED_GROUPS = 2
_NAMED_MARKERS = 2
_NAMED_ORGANISMS = 3
_NEARLY_EMPTY = 0.1  # As a share of the median count of features.
_FEW_STEPS = 2
_MAIN = 0.5  # The share of a group from which it is called after a taxon.
_ALIKE = 0.5  # The adjusted Rand index from which the groups are said to resemble a rank.


def build(study: Study) -> Content | None:
    if "grouping" not in study.tables:
        return None
    (grouping,) = rows_of(study.tables["grouping"])
    summary = study.tables["group_summary"]
    markers = study.tables["group_markers"]
    noun = member_noun(study.cohort)
    findings = [Finding(f"{_verdict(study, grouping)} {_largest(study, grouping)}".strip())]
    if grouping["at_limit"]:
        caveat = f"The search ended at {grouping['groups']} groups, and more may fit better. Try `--groups`."
        findings.append(Finding(caveat, "caveat"))
    findings += _nearly_empty(study)
    marker_listings = phrases.marker_listings("group", markers, phrases.kinds_in(study), "group")
    return Content(
        how=f"The groups are branches of Ward's tree of the distances by {study.lead}. Stability says how well a "
        f"group comes back when part of the {noun}s is clustered afresh: from {STABLE} it is stable. The silhouette "
        "runs from −1 to 1, and is near 0 for a group that overlaps another.",
        findings=findings,
        methods=[_method(study, grouping)],
        charts={"group_search": [_search_chart(study, grouping)]},
        listings={"groups": _summary_listing(study, summary), **marker_listings},
        variables={
            "options": [(row["group"], _option(row, noun)) for row in rows_of(summary)],
            "when_present": phrases.WHEN_PRESENT if "modules" in study.tables else "",
            "marker_listings": list(marker_listings),
            "noun": noun,
        },
        data={"groups": group_numbers(study)},
    )


def _nearly_empty(study: Study) -> list[Finding]:
    """A failed or partial annotation is grouped like any other, and its distances mean nothing."""
    cohort = study.cohort
    counts = finest_features(cohort).counts
    median = np.median(counts)
    rows = [row for row in np.argsort(counts, kind="stable") if counts[row] < _NEARLY_EMPTY * median]
    if not rows:
        return []
    names = [f"{study.display_name(cohort.organisms[row])} ({counts[row]:,})" for row in rows]
    text = (
        f"{counted(len(rows), member_noun(cohort))} {'has' if len(rows) == 1 else 'have'} under {_NEARLY_EMPTY:.0%} of "
        f"the median of {counted(round(median), feature_noun(cohort))}: {phrases.some_of(names, _NAMED_ORGANISMS)}. "
        "With so few, a group says little. Check whether the input is whole."
    )
    return [Finding(text, "caveat")]


def _verdict(study: Study, grouping: dict[str, Any]) -> str:
    noun = member_noun(study.cohort)
    count = grouping["groups"]
    is_users = grouping["chosen_by"] == "user"
    measures = f"mean silhouette {grouping['silhouette']:.2f}, stability {grouping['stability']:.2f}"
    if grouping["verdict"] == "none":
        if is_users:
            return f"The {count} groups that you asked for are no clear grouping ({measures}), only a convenient cut."
        return (
            f"There is no clear grouping: of the cuts into up to {grouping['searched_to']} groups, even the best, "
            f"into {count}, is only a convenient one ({measures})."
        )
    stable = {0: "none", count: "both" if count == 2 else "all"}.get(grouping["stable_groups"])
    stable = stable or grouping["stable_groups"]
    groups = f"the {count} groups that you asked for" if is_users else f"{count} groups"
    manner = "clearly" if grouping["verdict"] == "clear" else "only loosely"
    sentence = (
        f"By their {study.lead} distances, the {noun}s fall {manner} into {groups}, "
        f"{stable} of them stable ({measures})."
    )
    summary = study.tables["group_summary"]
    if np.average(summary["separate"], weights=summary["size"]) <= 0.5:
        sentence += f" Most {noun}s are in groups that run into another, as parts of a gradient would."
    return sentence + _rivals(grouping) + _resemblance(study, grouping)


def _rivals(grouping: dict[str, Any]) -> str:
    fewest = grouping["fewest_fitting"]
    most = grouping["most_fitting"]
    if grouping["chosen_by"] == "user" or fewest == most:
        return ""
    return f" The number is not sharp: cuts into {fewest} and into {most} groups fit about equally well."


def _resemblance(study: Study, grouping: dict[str, Any]) -> str:
    if not grouping["agreement"] >= _ALIKE:
        return ""
    classified = study.cohort.taxonomy[grouping["level"]].count()
    among = f", among the {classified:,} that have one" if classified < len(study.cohort) else ""
    return (
        f" The groups largely match the taxonomy's rank “{grouping['level']}” "
        f"(adjusted Rand index {grouping['agreement']:.2f}{among})."
    )


def _largest(study: Study, grouping: dict[str, Any]) -> str:
    if grouping["verdict"] == "none":
        return ""
    marks = _marks(study)
    described = []
    for row in rows_of(study.tables["group_summary"].head(_DESCRIBED_GROUPS)):
        group = f"Group {row['group']} ({_members(row, member_noun(study.cohort))})"
        if row["group"] not in marks:
            described.append(f"{group} has nothing that is much rarer elsewhere.")
            continue
        marker = marks[row["group"]][0]
        described.append(
            f"{group} is marked by {phrases.named(marker)}: "
            f"{percent(marker['inside'])} against {percent(marker['outside'])} of the others."
        )
    return " ".join(described)


def _marks(study: Study) -> dict[int, list[dict[str, Any]]]:
    """By group, its first markers. The name of a module of one or two steps promises more than those show."""
    markers = study.tables["group_markers"]
    markers = markers[markers["inside"] > markers["outside"]]
    if "modules" in study.tables:
        modules = study.tables["module_summary"]
        markers = markers[~markers["feature"].isin(modules["module"][modules["steps"] <= _FEW_STEPS])]
    marks: dict[int, list[dict[str, Any]]] = {}
    for marker in rows_of(markers.groupby("group").head(_NAMED_MARKERS)):
        marks.setdefault(marker["group"], []).append(marker)
    return marks


def main_taxon(row: dict[str, Any]) -> str:
    """Of a row of `group_summary`, if one holds at least half of the group."""
    return row["class"] if row["share"] >= _MAIN else ""


def _members(row: dict[str, Any], noun: str) -> str:
    size = counted(row["size"], noun)
    if not main_taxon(row):
        return size
    return f"{size}, {'all' if row['share'] == 1 else percent(row['share'])} {row['class']}"


def _option(row: dict[str, Any], noun: str) -> str:
    return f"{row['group']}: {_members(row, noun)}{'' if row['stable'] else ' (not stable)'}"


def _summary_listing(study: Study, summary: pd.DataFrame) -> Listing:
    marks = _marks(study)
    label = partial(phrases.named, longest=phrases.LONGEST_LABEL)
    rows = summary.assign(
        label=[f"Group {group}" for group in summary["group"]],
        marks=["\n".join(map(label, marks.get(group, ()))) for group in summary["group"]],
        stable=np.where(summary["stable"], "yes", "no"),
        separate=np.where(summary["separate"], "yes", "no"),
    )
    columns = [
        Column("label", "Group", "class", level=GROUPS),
        Column("size", f"{capitalised(member_noun(study.cohort))}s", "count"),
        Column("stability", "Stability", "score", "The mean Jaccard index with its best match in a subsample"),
        Column("stable", "Stable"),
        Column("separate", "Apart", "text", "Whether a gap lies between it and all the others"),
        Column("silhouette", "Silhouette", "number"),
        Column("class", "Main taxon", "text", "The finest taxon that holds most of the group"),
        Column("share", "Its share", "share"),
        Column("completeness", "% complete", "count", "The median completeness"),
        Column("features", f"{capitalised(feature_noun(study.cohort))}s", "count", "The median number"),
        Column("marks", "Marked by", "ids"),
    ]
    return Listing(rows[[column.key for column in columns]], columns, page_size=8)


def _search_chart(study: Study, grouping: dict[str, Any]) -> Chart:
    search = study.tables["group_search"]
    k = search["k"].to_numpy(float)
    mark = Line if len(k) > 1 else Points
    names = {"stability": "Stability", "silhouette": "Silhouette", "score": "Score"}
    marks: list[Mark] = [
        mark(k, search[column].to_numpy(float), series_style(index), name)
        for index, (column, name) in enumerate(names.items())
    ]
    return Chart(
        "groups-search",
        f"{study.lead}: how well each number of groups fits",
        marks,
        Axis("Number of groups", whole_numbers=True),
        Axis("Mean over all organisms"),
        height=200,
        rule=(grouping["groups"], counted(grouping["groups"], "group")),
    )


def _method(study: Study, grouping: dict[str, Any]) -> str:
    noun = member_noun(study.cohort)
    choice = "a number that was given"
    if grouping["chosen_by"] == "search":
        merits = joined(["silhouette", "stability", "evenness of sizes"])
        choice = f"the number from 2 to {grouping['searched_to']} that was best by {merits}, with fewer preferred"
    is_capped = SUBSAMPLE_SHARE * len(study.cohort) > MAX_SUBSAMPLE
    subsample = counted(MAX_SUBSAMPLE, noun) if is_capped else f"{SUBSAMPLE_SHARE:.0%} of the {noun}s"
    return (
        f"Ward's tree of the {study.lead} distances was cut into {grouping['groups']} groups, {choice}. A group's "
        f"stability is its mean Jaccard index with its best match in {RESAMPLES} reclustered subsamples of {subsample}."
    )


SECTION = Section("groups", "Groups", build, order=20, analysis="groups")
