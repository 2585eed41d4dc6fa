"""Is it real? What explains the variation, and whether the groups are artefacts."""

import re
from typing import Any

import numpy as np
import pandas as pd

from hypertaxa.analysis.drivers import FOLLOWS
from hypertaxa.analysis.permanova import MAX_PERMUTED
from hypertaxa.analysis.phylogeny_signal import TREE_NEIGHBOURS
from hypertaxa.analysis.variables import may_be_drafts
from hypertaxa.analysis.variation_jaccard import METHOD as JACCARD
from hypertaxa.report.chart import Axis, Bars, Chart, Line, Mark, row_axis
from hypertaxa.report.colours import GREY, series_style
from hypertaxa.report.lettering import shortened
from hypertaxa.report.listing import Column, Listing
from hypertaxa.report.profile.phrases import explained, member_noun, percent, permutation_p, rows_of
from hypertaxa.report.section import Content, Finding, Section
from hypertaxa.study.study import Study
from hypertaxa.wording import counted, joined

_SIGNIFICANT = 0.05
_NOTABLE = 0.05  # The adjusted R² from which a column of the metadata is named.
_MOSTLY_KNOWN = 0.9
_ESTIMATED = "estimated completeness"
# Only a distance that is not Euclidean gives one: those that differ in the variable are nearer than others.
_DISCOUNTED = "a negative R²: this distance discounts it"
_CHARTED = 16
_NAMED_COLUMNS = 2
_FEW_CLASSES = 12  # A column with more is mostly a lineage or a name, and explains much for that reason alone.
_FEW_ORGANISMS = 20  # With fewer, that the groups show no sign of an artefact does not clear them.
_BOOKKEEPING = re.compile("marker|model.used|translation.table", re.IGNORECASE)  # CheckM's stand-ins for a lineage.
_TECHNICAL = {"completeness": "completeness", "contamination": "contamination", "tool": "the annotation tool"}
_REMEDIES = {
    "completeness": "See whether they hold with `--min-completeness`.",
    "contamination": "See whether they hold with `--max-contamination`.",
    "tool": "Annotate all genomes with one tool before you interpret them.",
}

_COLUMNS = [
    Column("variable", "Variable"),
    Column("organisms", "Known for", "count", "The organisms that have a value. The others are left out"),
    Column("df", "df", "count", "1 for a number, and otherwise the number of classes less one"),
    Column("r2", "R²", "score", "As vegan's adonis2 gives it"),
    Column("r2_adjusted", "Adjusted R²", "score", "Less what so many classes explain by chance"),
    Column("p", "p", "p"),
    Column("r2_after_adjusted", "After completeness", "score", "The adjusted R², with completeness fitted first"),
    Column("p_after", "p after", "p"),
]
_STRENGTH = Column(
    "strength", "Groups explain", "share", "The share of the variable's own variation between the groups"
)


def build(study: Study) -> Content | None:
    if "variation" not in study.tables:
        return None
    variation = study.tables["variation"]
    drivers = study.tables["group_drivers"]
    signals = rows_of(study.tables["phylogeny_signal"])
    noun = member_noun(study.cohort)
    warnings = [Finding(_artefact(driver), "warning") for driver in rows_of(drivers[drivers["artefact"]])]
    sentences = [_no_artefact(study), _completeness(study), _sizes(drivers), _explanations(study)]
    sentences += [_signal(signal, noun) for signal in signals]
    answer = " ".join(filter(None, sentences))
    rows = variation.join(drivers.drop_duplicates("variable").set_index("variable")["strength"], on="variable")
    charts = [_variation_chart(study)] if len(variation) else []
    listings = {"variation": Listing(rows, [*_COLUMNS, _STRENGTH], page_size=12, empty="No variable could be tested.")}
    if len(jaccard := _jaccard(study)):
        listings["variation_jaccard"] = Listing(jaccard, _COLUMNS, page_size=12)
    return Content(
        how=f"How much of the variation in the {study.lead} distances each variable explains on its own (PERMANOVA). "
        "The shares overlap, so they do not add up. Compare the adjusted ones, since many classes explain much by "
        f"chance. These p values take the {noun}s as independent, which relatives are not.",
        findings=[*warnings, *([Finding(answer)] if answer else [])],
        methods=_methods(study, signals),
        charts={"variation": [*charts, *(_phylogeny_chart(study, signal) for signal in signals)]},
        listings=listings,
        variables={"skipped": rows_of(study.tables["variation_skipped"]), "has_jaccard": len(jaccard) > 0},
    )


def _jaccard(study: Study) -> pd.DataFrame:
    """The variation in Jaccard distances. It has no rows if there is none, or if it would repeat the lead's."""
    if study.lead == JACCARD or "variation_jaccard" not in study.tables:
        return study.tables["variation"].head(0)
    return study.tables["variation_jaccard"]


def _artefact(driver: dict[str, Any]) -> str:
    kind = driver["kind"]
    subject = driver["variable"] if kind == "completeness" else _TECHNICAL[kind]
    evidence = f"They explain {percent(driver['strength'])} of its variation"
    if driver["within_taxa"] > driver["strength"]:
        evidence = f"Among relatives they explain {percent(driver['within_taxa'])} of its variation"
    if not np.isnan(driver["low"]):
        evidence += (
            f": its median is {driver['low']:.0f}% in group {driver['low_group']:.0f}, "
            f"and {driver['high']:.0f}% in group {driver['high_group']:.0f}"
        )
    remedy = _REMEDIES[kind]
    if subject == _ESTIMATED:
        remedy = "A reduced genome looks incomplete too: give CheckM's values with `--metadata`."
    return f"The groups follow {subject}, and may be an artefact of it. {evidence}. {remedy}"


def _no_artefact(study: Study) -> str:
    """Only what was measured, and in enough organisms, is cleared."""
    drivers = study.tables["group_drivers"]
    if drivers["artefact"].any():
        return ""
    technical = drivers[drivers["kind"].isin(_TECHNICAL) & (drivers["variable"] != _ESTIMATED)]
    names = technical["kind"].map(_TECHNICAL)
    sentences = []
    known = study.tables["variation"].groupby("variable")["organisms"].max()
    is_doubtful = (technical["variable"].map(known) < _FEW_ORGANISMS) | (technical["strength"] >= FOLLOWS)
    if doubtful := names[~technical["follows"] & is_doubtful].tolist():
        noun = member_noun(study.cohort)
        sentences.append(f"There are too few {noun}s to tell whether the groups follow {' or '.join(doubtful)}.")
    if cleared := names[~technical["follows"] & ~is_doubtful].tolist():
        sentences.append(f"The groups do not follow {' or '.join(cleared)}.")
    if excused := names[technical["follows"]].tolist():
        sentences.append(f"The groups differ in {joined(excused)}, but not in a way that could have made them.")
    return " ".join(sentences)


def _completeness(study: Study) -> str:
    variation = study.tables["variation"]
    by_name = {row["variable"]: row for row in rows_of(variation[variation["kind"] == "completeness"])}
    if _ESTIMATED in by_name:
        sentence = "Completeness is mostly unknown, so it cannot be ruled out as a cause."
        row = by_name[_ESTIMATED]
        if row["r2"] < 0:
            return sentence
        share = explained(row["r2_adjusted"])
        return f"{sentence} An estimate, which misses the gaps that similar genomes share, explains {share}."
    if "completeness" in by_name:
        row = by_name["completeness"]
        sentence = f"Completeness explains {_with_p(row)} of the variation in the {study.lead} distances"
        for plain in rows_of(_jaccard(study).query("kind == 'completeness'")):
            sentence += f", and {_with_p(plain)} of that in Jaccard distances, which do not correct for it"
        return f"{sentence}."
    cohort = study.cohort
    is_unknown = cohort.has_kos and np.isnan(cohort.completeness).all() and may_be_drafts(cohort).mean() > 0.5
    return "Completeness is unknown, so it cannot be ruled out as a cause." if is_unknown else ""


def _with_p(row: dict[str, Any]) -> str:
    remark = _DISCOUNTED if row["r2"] < 0 else permutation_p(row["p"], row["permutations"])
    return f"{explained(row['r2_adjusted'])} ({remark})"


def _sizes(drivers: pd.DataFrame) -> str:
    """Without a measured completeness, groups that differ much in size may be groups of fragments."""
    sizes = drivers[(drivers["kind"] == "size") & drivers["follows"] & (drivers["high"] >= 2 * drivers["low"])]
    if sizes.empty or "completeness" in set(drivers["variable"]):
        return ""
    row = rows_of(sizes)[0]
    return (
        f"The groups follow {row['variable']}: its median is {row['low']:,.0f} in group {row['low_group']:.0f}, "
        f"and {row['high']:,.0f} in group {row['high_group']:.0f}."
    )


def _explanations(study: Study) -> str:
    """The user's own column, the others that explain most, and the taxonomy."""
    variation = study.tables["variation"]
    by = set(study.tables["contrast_summary"]["by"]) if "contrast_summary" in study.tables else set()
    is_chosen = variation["variable"].isin(by)
    is_telling = (variation["kind"] == "metadata") & (variation["df"] < _FEW_CLASSES) & (variation["p"] < _SIGNIFICANT)
    is_telling &= ~variation["variable"].map(_BOOKKEEPING.search).astype(bool)
    columns = variation[is_telling & (variation["r2_adjusted"] >= _NOTABLE) & ~is_chosen].head(_NAMED_COLUMNS)
    ranks = variation[(variation["kind"] == "rank") & ~is_chosen].sort_values("df", kind="stable")
    ranks = ranks.iloc[[0, len(ranks) // 2]].drop_duplicates("variable") if len(ranks) else ranks
    named = pd.concat([variation[is_chosen], ranks, variation[variation["kind"] == "size"], columns])
    if named.empty:
        return ""
    is_after = named["r2_after_adjusted"].notna().all()
    first, *rest = [(row["variable"], _share(row, is_after, len(study.cohort))) for row in rows_of(named)]
    parts = [" explains ".join(first), *map(" ".join, rest)]
    manner = "one at a time after completeness" if is_after else "one at a time"
    sentence = f"Of the variation in the {study.lead} distances, taken {manner}, {joined(parts)}."
    # The shares depend much on the distance, and readers will set them beside those of other papers.
    plain = named[["variable", "kind"]].merge(_jaccard(study))
    if len(plain) == len(named):
        shares = joined(_share(row, is_after, row["organisms"]) for row in rows_of(plain))
        sentence += f" In Jaccard distances {'the shares are' if rest else 'the share is'} {shares}."
    return sentence


def _share(row: dict[str, Any], is_after: bool, among: int) -> str:
    """`among` is the number of organisms that the reader takes it to be of."""
    share = explained(row["r2_after_adjusted" if is_after else "r2_adjusted"])
    remarks = [] if row["p_after" if is_after else "p"] < _SIGNIFICANT else ["not significant"]
    if row["r2_after" if is_after else "r2"] < 0:
        remarks = [_DISCOUNTED]
    if row["organisms"] < _MOSTLY_KNOWN * among:
        remarks.append(f"among {row['organisms']:,} with a value")
    return f"{share} ({', '.join(remarks)})" if remarks else share


def _signal(signal: dict[str, Any], noun: str) -> str:
    verdict = signal["verdict"]
    manner = "follows the phylogeny closely" if verdict == "closely" else f"{verdict} follows the phylogeny"
    test = permutation_p(signal["p"], signal["permutations"])
    return (
        f"Metabolism {manner} (Mantel's ρ = {signal['correlation']:.2f}, {test}, on "
        f"{counted(signal['organisms'], noun)}): for {percent(signal['nearest_agree'])}, the most similar {noun} is "
        f"one of the {TREE_NEIGHBOURS} nearest in the tree."
    )


def _variation_chart(study: Study) -> Chart:
    rows = study.tables["variation"]
    # Completeness is what the reader came to check, however little it explains.
    rows = rows[(np.arange(len(rows)) < _CHARTED) | (rows["kind"] == "completeness")]
    series = {"r2_adjusted": "Alone"}
    if rows["r2_after_adjusted"].notna().any():
        series["r2_after_adjusted"] = "After completeness"
    thickness = 0.8 / len(series)
    marks: list[Mark] = []
    for index, (column, name) in enumerate(series.items()):
        shares = rows[column].fillna(0).clip(lower=0).to_numpy(float)
        hover = [f"{variable}: {percent(share)}" for variable, share in zip(rows["variable"], shares, strict=True)]
        positions = np.arange(len(rows)) + thickness * (index - (len(series) - 1) / 2)
        style = series_style(4 * index)
        marks.append(Bars(positions, np.zeros(len(rows)), shares, style, name, True, thickness, hover))
    return Chart(
        "variation",
        f"{study.lead}: the variation that each variable explains",
        marks,
        Axis("Adjusted R²", (0, 1)),
        row_axis([shortened(variable, 30) for variable in rows["variable"]]),
        height=max(20 * len(rows), 90),
    )


def _phylogeny_chart(study: Study, signal: dict[str, Any]) -> Chart:
    curve = study.tables["phylogeny_curve"]
    paths = curve["tree_distance"].to_numpy()
    quartiles = np.concatenate([curve["low"], [np.nan], curve["high"]])
    return Chart(
        "phylogeny-signal",
        f"{study.lead}: distance against the phylogeny (ρ = {signal['correlation']:.2f})",
        [
            Line(paths, curve["median"].to_numpy(), series_style(0), "Median"),
            Line(np.concatenate([paths, [np.nan], paths]), quartiles, GREY, "Quartiles", dashed=True, width=1),
        ],
        Axis("Length of the path in the tree"),
        Axis("Distance"),
        height=200,
    )


def _methods(study: Study, signals: list[dict[str, Any]]) -> list[str]:
    variation = study.tables["variation"]
    sentences = []
    if len(variation):
        after = ", alone and after completeness," if variation["r2_after"].notna().any() else ""
        also = ", and in the Jaccard distances of the KOs," if len(_jaccard(study)) else ""
        sentences.append(
            f"The share of the variation in the {study.lead} distances{also} that each variable explains{after} "
            f"was found by PERMANOVA with {variation['permutations'].iloc[0]:,} permutations, and is given as "
            "adjusted R²."
        )
    if (variation["organisms"] > MAX_PERMUTED).any():
        sample = counted(MAX_PERMUTED, member_noun(study.cohort))
        sentences.append(f"R² and F are those of all, and the null distribution of F came from a sample of {sample}.")
    for signal in signals:
        sentences.append(
            "Distances were compared with path lengths in the phylogeny by Mantel's test (Spearman's ρ, "
            f"{signal['permutations']:,} permutations, {counted(signal['organisms'], member_noun(study.cohort))})."
        )
    return sentences


SECTION = Section("variation", "Is it real?", build, order=30, analysis="variation")
