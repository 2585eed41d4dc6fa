"""The leaderboard: each method's scores, time and memory, and the best at each level."""

from typing import Any

import pandas as pd

from hypertaxa.analysis import ranking
from hypertaxa.analysis.ranking import OVERALL, Ranking
from hypertaxa.evaluation.levels import ALL
from hypertaxa.report import ranking_text, sources
from hypertaxa.report.listing import Column, Listing
from hypertaxa.report.organisms import unit_of
from hypertaxa.report.section import Content, Finding, Section
from hypertaxa.report.standings import one_run_standings, standings
from hypertaxa.study.study import BASELINE, Study

_EVERY_METHOD = 100
_METHOD = Column("method", "Method", "method")
_COSTS = (
    Column("seconds", "Time (s)", "seconds", "To fit the method and compute its distances, summed over the workers"),
    Column("peak_memory_mb", "Memory (MB)", "count", "The most that a worker's memory rose during one of those jobs"),
)


def build(study: Study) -> Content:
    ranked = standings(study)
    board = ranking.leaderboard(study).set_index("method")
    headline = ranking_text.headline(study)
    caveats = ranking_text.caveats(study)
    variables = {"ranked": ranked, "headline": headline, "caveats": caveats}
    listings = {"scores": _scores(study)}
    if study.scored_levels:
        winners = _winners(study)
        variables["winners"] = {"rows": winners, "ties_heading": _ties_heading(ranked), "note": _winners_note(study)}
        listings["findings"] = _winners_listing(winners, ranked)
        listings["leaderboard"] = _ranked_board(study, ranked, board)
        if len(ranked.methods) < len(study.results):
            listings["one_run"] = _ranked_board(study, one_run_standings(study), board)
    else:
        listings["leaderboard"] = _unranked_board(study, board)
    warnings = [Finding(warning, "warning") for warning in ranking_text.warnings(study)]
    # A profile is about the organisms, so its ranking is told here and not at the top.
    findings = [Finding(headline), *(Finding(caveat, "caveat") for caveat in caveats)]
    return Content(
        findings=warnings if study.purpose == "profile" else warnings + findings,
        methods=ranking_text.methods_sentences(study),
        listings=listings,
        variables=variables,
    )


def _winners(study: Study) -> list[dict[str, Any]]:
    ranked = standings(study)
    sizes = study.baseline["scores"].set_index("level")
    rows = []
    for level, weight in ranking.level_weights(study.baseline["scores"]).items():
        best = ranked.best(level)
        rows.append(
            {
                "level": level,
                "classes": sizes.loc[level, "n_classes"],
                "organisms": sizes.loc[level, "n_organisms"],
                "weight": weight,
                "method": best,
                "score": ranked.scores.loc[best, level],
                "score_sd": ranked.deviations.loc[best, level],
                "baseline": ranked.scores.loc[BASELINE, level],
                "baseline_sd": ranked.deviations.loc[BASELINE, level],
                "ties": ranked.ties[level, best],
            }
        )
    return rows


def _winners_listing(winners: list[dict[str, Any]], ranked: Ranking) -> Listing:
    rows = pd.DataFrame(winners)
    columns = [
        Column("level", "Level"),
        Column("classes", "Classes", "count"),
        Column("organisms", "Organisms", "count"),
        Column("weight", "Weight", "share"),
        Column("method", "Best method", "method"),
        Column("score", "Homogeneity", "score"),
        Column("baseline", "Size only", "score"),
        Column("ties", _ties_heading(ranked)),
    ]
    return Listing(rows.assign(ties=rows["ties"].map(", ".join)), columns)


def _ties_heading(ranked: Ranking) -> str:
    return "Can't be told apart from" if ranked.tells_apart else "Tied with"


def _winners_note(study: Study) -> str:
    sentences = ["Homogeneity is 1 when no cluster mixes classes, and 0 when clusters say nothing of them."]
    if standings(study).subsamples:
        sentences.append(f"Scores are {ranking_text.subsample_means(study)}.")
    sentences.append("A level's weight in the mean follows the number of organisms that it scores.")
    sentences.append(f"“Size only” clusters by the number of {unit_of(study.cohort).plural}.")
    return " ".join(sentences + sources.kegg_ranks(study))


def _ranked_board(study: Study, ranked: Ranking, board: pd.DataFrame) -> Listing:
    n_classes = study.baseline["scores"].set_index("level")["n_classes"]
    headings = {level: (level, f"Homogeneity at k = {n_classes[level]:,}") for level in study.scored_levels}
    if len(headings) > 1:
        headings[OVERALL] = ("Mean", "Over the levels, each weighted by the number of organisms that it scores")
    values = {}
    columns = [_METHOD, Column("family", "Family")]
    for index, (level, (label, explanation)) in enumerate(headings.items()):
        key = f"level{index}"
        best = ranked.best(level)
        values[key] = ranked.scores[level]
        values[f"{key}_sd"] = ranked.deviations[level]
        values[f"{key}_standing"] = pd.Series(dict.fromkeys(ranked.ties[level, best], "equal") | {best: "best"})
        columns.append(Column(key, label, "score", explanation))
    rows = pd.DataFrame(values, index=ranked.scores.index).join(board).rename_axis("method").reset_index()
    return Listing(rows, [*columns, *_COSTS], page_size=_EVERY_METHOD)


def _unranked_board(study: Study, board: pd.DataFrame) -> Listing:
    rows = board.drop(BASELINE).join(study.scores[study.scores["level"] == ALL].set_index("method"))
    columns = [
        _METHOD,
        Column("family", "Family"),
        Column("k_selected", "Clusters", "count"),
        Column("silhouette", "Silhouette", "score"),
        *_COSTS,
    ]
    return Listing(rows.reset_index(), columns, page_size=_EVERY_METHOD)


def _scores(study: Study) -> Listing:
    columns = [
        _METHOD,
        Column("homogeneity", "Homogeneity", "score", "1 when no cluster mixes classes; k is the number of classes"),
        Column("ami", "AMI", "score", "Adjusted mutual information: 0 for chance, 1 for the classes themselves"),
        Column("ari", "ARI", "score", "Adjusted Rand index: 0 for chance, 1 for the classes themselves"),
        Column("k_selected", "Selected k", "count", "The number of clusters with the best silhouette"),
        Column("silhouette", "Silhouette", "score", "Near 1 when the clusters are compact and far apart"),
        Column("homogeneity_selected", "Homogeneity there", "score", "At the selected k"),
        Column("cophenetic", "Cophenetic", "score", "How well the tree keeps the distances"),
    ]
    # These are the scores of one run, which the deviation of the subsamples does not describe.
    rows = study.scores[["level", *(column.key for column in columns)]]
    rows = rows.sort_values("homogeneity", ascending=False, kind="stable")
    return Listing(rows, columns, {"level": "clustered"}, page_size=_EVERY_METHOD)


SECTION = Section("leaderboard", "Leaderboard", build, "methods", order=10)
