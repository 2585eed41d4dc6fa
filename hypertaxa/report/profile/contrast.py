"""What sets the user's own groups apart."""

from typing import Any

import numpy as np
import pandas as pd

from hypertaxa.analysis.association import MIN_SIDE, SIMULATED_TRAITS
from hypertaxa.analysis.contrast import DISCOVERY
from hypertaxa.report.chart import SHARE_LIMITS, Axis, Chart, Line, Mark, Points, row_axis
from hypertaxa.report.colours import GREY, NO_CLASS, series_style
from hypertaxa.report.listing import Column, Listing
from hypertaxa.report.profile import phrases
from hypertaxa.report.profile.phrases import feature_noun, member_noun, named, percent, rows_of, some_of
from hypertaxa.report.section import Content, Finding, Section
from hypertaxa.study.study import Study
from hypertaxa.wording import capitalised, counted, joined

_DESCRIBED_GROUPS = 4
_SAVED_CHARTS = 12
_NAMED_GENES = 2
_LEAST_Q = 0.001
_CHARTED_COMMONER = 8
_CHARTED_RARER = 4
_FEW_ORIGINS = 10
_FEW_DISCOVERIES = 2
_UNEQUAL_COMPLETENESS = 10  # In points.
_DESCENT = {"tree": "the phylogeny", "taxonomy": "the taxonomy"}
_SECOND_TREES = {
    "taxonomy": "the taxonomy",
    "resolved taxonomy": "the taxonomy with each taxon's members joined by their similarity",
}
_UNTESTED = {
    "no tree or taxonomy": "Without a tree or a taxonomy there is no q, since relatives share genes by descent.",
    "one origin": "The group has one origin, so there is no q: descent cannot be ruled out.",
    "too few organisms": f"With fewer than {MIN_SIDE} on a side, there is no q.",
}

_TEST_COLUMNS = [
    Column("p", "p", "p", "Against traits that evolve at random on the tree"),
    Column("q", "q", "p", "The false discovery rate, allowing for descent and completeness"),
]

Row = dict[str, Any]


def build(study: Study) -> Content | None:
    if "contrast_summary" not in study.tables:
        return None
    groups = _most_telling_first(study.tables["contrast_summary"])
    markers = study.tables["contrast_markers"]
    by_group: dict[str, list[Row]] = {group["group"]: [] for group in groups}
    for marker in rows_of(markers):
        by_group[marker["group"]].append(marker)
    by = groups[0]["by"]
    charts = [
        _chart(group, by_group[group["group"]], saved=index < _SAVED_CHARTS)
        for index, group in enumerate(groups)
        if by_group[group["group"]]
    ]
    marker_listings = phrases.marker_listings("contrast", markers, phrases.kinds_in(study), "contrast", _TEST_COLUMNS)
    return Content(
        how=f"Each value of {by} against all the others. Relatives share genes by descent, so a difference counts "
        "only as far as it recurs where the group arose anew: its origins. A large difference with a high q is there, "
        "but descent could explain it.",
        findings=_findings(study, groups, by_group),
        methods=[_method(study, groups)],
        charts={"contrast": charts},
        listings={"contrast_summary": _summary_listing(study), **marker_listings},
        variables={
            "by": by,
            "marker_listings": list(marker_listings),
            "groups": [(group["group"], _UNTESTED.get(group["reason"], "")) for group in groups],
            "when_present": phrases.WHEN_PRESENT if "modules" in study.tables else "",
        },
    )


def _most_telling_first(summary: pd.DataFrame) -> list[Row]:
    """Of two groups the smaller comes first, since that is usually the trait."""
    if len(summary) == 2:
        return rows_of(summary.sort_values("size", kind="stable"))
    return sorted(rows_of(summary), key=lambda group: (-_discoveries(group), -group["size"]))


def _discoveries(group: Row) -> int:
    return int(group["discoveries"] + group["module_discoveries"])


def _findings(study: Study, groups: list[Row], markers: dict[str, list[Row]]) -> list[Finding]:
    first = groups[0]
    noun = member_noun(study.cohort)
    distinct = groups[:1] if len(groups) == 2 else groups
    # Groups that were tested in vain share a sentence, unless that would leave nothing described.
    telling = [group for group in distinct if _discoveries(group) or not group["tested"]] or distinct[:1]
    described = telling[:_DESCRIBED_GROUPS]
    sentences = [_described(study, group, markers[group["group"]], len(described) > 1) for group in described]
    rest = [group for group in distinct if group not in described]
    if plain := [group["group"] for group in rest if group["tested"] and not _discoveries(group)]:
        sentences[-1] += f" In {some_of(plain, 6)}, nothing reaches q < {DISCOVERY}."
    if others := len(rest) - len(plain):
        sentences[-1] += f" The section has {counted(others, 'further group')}."

    caveats = []
    if first["coarse"] and any(_discoveries(group) for group in groups):
        caveats.append(f"The taxonomy is too coarse to tell all descent, so q for {first['by']} may be too low.")
    tested = [group for group in distinct if group["tested"]]
    if len(tested) > 1 and any(0 < _discoveries(group) <= _FEW_DISCOVERIES for group in tested):
        caveats.append(
            f"q is adjusted within each of the {len(tested)} tested values of {first['by']}, and not across them. "
            "Where a value has only one or two discoveries, they may be chance."
        )
    if first["left_out"]:
        caveats.append(f"The contrast leaves out {counted(first['left_out'], noun)} with no value of {first['by']}.")
    if first["placed"] and (unplaced := first["size"] + first["others"] - first["placed"]):
        caveats.append(
            f"The contrast's prevalences include {counted(unplaced, noun)} that {_DESCENT[first['descent']]} lacks. "
            "Its q values do not."
        )
    return [*map(Finding, sentences), *(Finding(caveat, "caveat") for caveat in caveats)]


def _described(study: Study, group: Row, markers: list[Row], briefly: bool) -> str:
    facts = f"{counted(group['size'], member_noun(study.cohort))} against {group['others']:,}"
    if group["origins"] > 1:
        facts += f"; {history_text(int(group['gains']), int(group['losses']))}"
    opening = f"Where {group['by']} is {group['group']} ({facts}),"
    if _discoveries(group):
        counts = [(group["module_discoveries"], "module"), (group["discoveries"], feature_noun(study.cohort))]
        found = joined(counted(count, noun) for count, noun in counts if count)
        verb = "differs" if _discoveries(group) == 1 else "differ"
        sentences = [
            f"{opening} {found} {verb} more than descent explains (q < {DISCOVERY}).",
            _examples([marker for marker in markers if marker["q"] < DISCOVERY], briefly),
            _largest_undecided(markers),
        ]
    elif markers:
        sentences = [f"{opening} these differ most.", _examples(markers, briefly), _why_undecided(group)]
    else:
        sentences = [f"{opening} nothing is much commoner or rarer."]
    if abs(group["completeness_inside"] - group["completeness_outside"]) >= _UNEQUAL_COMPLETENESS:
        sentences.append(
            f"Its median completeness is {group['completeness_inside']:.0f}% against "
            f"{group['completeness_outside']:.0f}%, which the prevalences do not allow for."
        )
    return " ".join(filter(None, sentences))


def history_text(gains: int, losses: int) -> str:
    """How often lineages entered a group and left it.

    >>> history_text(3, 0), history_text(1, 4), history_text(0, 2)
    ('3 independent origins', '1 origin and 4 losses', 'ancestral, with 2 losses')
    """
    origins = "1 origin" if gains == 1 else f"{gains:,} independent origins"
    if not losses:
        return origins
    lost = "1 loss" if losses == 1 else f"{losses:,} losses"
    return f"{origins} and {lost}" if gains else f"ancestral, with {lost}"


def _largest_undecided(markers: list[Row]) -> str:
    """A discovery may be slight beside what descent explains."""
    largest = max(markers, key=lambda marker: abs(marker["inside"] - marker["outside"]))
    if largest["q"] < DISCOVERY:
        return ""
    return f"The largest difference may be by descent: {_example(largest)}."


def _why_undecided(group: Row) -> str:
    if not group["tested"]:
        return _UNTESTED[group["reason"]]
    sentence = f"Nothing reaches q < {DISCOVERY}, so descent or incompleteness could explain each difference."
    if group["origins"] < _FEW_ORIGINS:
        sentence += " With so few origins, even a gene that causes the trait may not reach it."
    return sentence


def _examples(markers: list[Row], briefly: bool) -> str:
    commoner = [marker for marker in markers if marker["inside"] > marker["outside"]]
    rarer = [marker for marker in markers if marker["inside"] < marker["outside"]]
    if not commoner:
        return _listed("Rarer", _first_of_each_kind(rarer, briefly))
    sentence = _listed("Commoner", _first_of_each_kind(commoner, briefly))
    return sentence if briefly or not rarer else f"{sentence} {_listed('Rarer', rarer[:1])}"


def _listed(side: str, markers: list[Row]) -> str:
    return f"{side} there: {'; '.join(map(_example, markers))}."


def _first_of_each_kind(markers: list[Row], briefly: bool) -> list[Row]:
    genes = [marker for marker in markers if marker["kind"] != "module"]
    return [*_of_kind(markers, "module")[:1], *genes[: 1 if briefly else _NAMED_GENES]]


def _of_kind(markers: list[Row], kind: str) -> list[Row]:
    return [marker for marker in markers if marker["kind"] == kind]


def _example(marker: Row) -> str:
    prevalences = f"{percent(marker['inside'])} against {percent(marker['outside'])}"
    q = "" if np.isnan(marker["q"]) else f", {q_text(marker['q'])}"
    return f"{named(marker)}, {prevalences}{q}"


def q_text(q: float) -> str:
    """With enough digits to show on which side of the threshold it lies.

    >>> q_text(0.0503), q_text(0.04996), q_text(0.0312), q_text(0.00002)
    ('q = 0.0503', 'q = 0.04996', 'q = 0.031', 'q < 0.001')
    """
    if q < _LEAST_Q:
        return f"q < {_LEAST_Q}"
    texts = (f"{q:.{digits}g}" for digits in range(2, 6))
    return f"q = {next((text for text in texts if float(text) != DISCOVERY), DISCOVERY)}"


def _summary_listing(study: Study) -> Listing:
    summary = study.tables["contrast_summary"]
    tested = summary["tested"]
    rows = summary.assign(
        discoveries=summary["discoveries"].where(tested),
        module_discoveries=summary["module_discoveries"].where(tested & ("modules" in study.tables)),
    )
    columns = [
        Column("group", summary["by"].iloc[0]),
        Column("size", f"{capitalised(member_noun(study.cohort))}s", "count"),
        Column("origins", "Origins", "count", "How often, at the least, a lineage entered or left the group"),
        Column("module_discoveries", f"Modules with q < {DISCOVERY}", "count"),
        Column("discoveries", f"{capitalised(feature_noun(study.cohort))}s with q < {DISCOVERY}", "count"),
        Column("completeness_inside", "% complete", "count", "The median completeness"),
        Column("completeness_outside", "Others' % complete", "count"),
        Column("reason", "Why there is no q"),
    ]
    return Listing(rows[[column.key for column in columns]], columns, page_size=10)


def _chart(group: Row, markers: list[Row], *, saved: bool) -> Chart:
    """Each feature's prevalence on the two sides, joined by a line."""
    shown = []
    for kind in phrases.KINDS:
        of_kind = _of_kind(markers, kind)
        shown += [marker for marker in of_kind if marker["inside"] > marker["outside"]][:_CHARTED_COMMONER]
        shown += [marker for marker in of_kind if marker["inside"] < marker["outside"]][:_CHARTED_RARER]
    inside, outside, q = (np.array([marker[key] for marker in shown]) for key in ("inside", "outside", "q"))
    rows = np.arange(len(shown), dtype=float)
    gap = np.full(len(shown), np.nan)
    hover = np.array([_example(marker) for marker in shown], object)
    marks: list[Mark] = [
        Line(np.column_stack([outside, inside, gap]).ravel(), rows.repeat(3), NO_CLASS),
        Points(outside, rows, GREY, "The others", hover=hover.tolist()),
    ]
    name = group["group"]
    is_discovery = q < DISCOVERY
    sides = [(is_discovery, f"The group, q < {DISCOVERY}", False), (~is_discovery, "The group, maybe by descent", True)]
    for chosen, label, hollow in sides:
        if chosen.any():
            texts = hover[chosen].tolist()
            marks.append(Points(inside[chosen], rows[chosen], series_style(5), label, 9, hollow, hover=texts))
    return Chart(
        f"contrast-{name}",
        f"What differs where {group['by']} is {name} ({group['size']:,} against {group['others']:,})",
        marks,
        Axis("Share that has it", SHARE_LIMITS),
        row_axis([named(marker, phrases.LONGEST_LABEL) for marker in shown]),
        when={"contrast": name},
        height=max(17 * len(shown), 60),
        saved=saved,
    )


def _method(study: Study, groups: list[Row]) -> str:
    first = groups[0]
    features = f"{'modules and ' if 'modules' in study.tables else ''}{feature_noun(study.cohort)}s"
    sentence = f"The prevalence of {features} was contrasted between each value of {first['by']} and the others"
    if not any(group["tested"] for group in groups):
        return f"{sentence}, without a test."
    second = _SECOND_TREES.get(first["checked_on"])
    repeated = f" The test was repeated on {second}, and the larger p was kept." if second else ""
    return (
        f"{sentence} by independent contrasts on {_DESCENT[first['descent']]}, allowing for completeness. P values "
        f"came from {SIMULATED_TRAITS} traits simulated on that tree.{repeated} Benjamini and Hochberg's false "
        "discovery rate (q) was taken within each value and kind of feature, and origins were counted by parsimony."
    )


SECTION = Section("contrast", "Your groups", build, order=40, analysis="contrast")
