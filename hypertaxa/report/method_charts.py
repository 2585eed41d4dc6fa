"""The charts that compare methods."""

from collections.abc import Iterator

import numpy as np

from hypertaxa.analysis import ranking
from hypertaxa.evaluation.levels import ALL
from hypertaxa.report.chart import Axis, Chart, Image, Line, Mark, Points
from hypertaxa.report.colours import GREY, INK, WEAK_TO_STRONG, Style, series_style
from hypertaxa.study.study import BASELINE, Study

FAMILY_TITLES = {"bags": "Bags", "kernels": "Kernels", "neural": "Neural", "own": "hypertaxa's own"}
_UNIT = (-0.02, 1.02)


def ranks(study: Study) -> Iterator[Chart]:
    """Homogeneity with its spread over the subsamples. Without them, the leaderboard says all there is."""
    merits, equals, best = ranking.merits(study), ranking.equals(study), ranking.best_by_level(study)
    for level in study.scored_levels:
        methods = merits[level].sort_values(ascending=False, kind="stable").index
        rows = study.scores[study.scores.level == level].set_index("method").loc[methods]
        if rows.homogeneity_mean.isna().all():
            continue
        whole, mean, sd = rows[["homogeneity", "homogeneity_mean", "homogeneity_sd"]].to_numpy(float).T
        y, sd = np.arange(len(methods)), np.nan_to_num(sd)
        leading = methods.isin([best[level], *equals[level, best[level]]])
        hover = np.array(
            [
                f"{method}: {mean[row]:.3f} ± {sd[row]:.3f}\nCan't be told apart from:\n"
                + ("\n".join(equals[level, method]) or "none")
                for row, method in enumerate(methods)
            ]
        )
        marks: list[Mark] = []
        for name, style, inside in (
            ("Best, or too close to call", series_style(0), leading),
            ("Behind", GREY, ~leading),
        ):
            ends = np.clip([mean - sd, mean + sd, mean * np.nan], 0, 1)[:, inside].T.ravel()
            if inside.any():
                marks.append(Line(ends, np.repeat(y[inside], 3), style))
                marks.append(Points(mean[inside], y[inside], style, name, size=10, hover=hover[inside].tolist()))
        single = [f"Whole cohort: {value:.3f}" for value in whole]
        marks.append(Points(whole, y, Style(INK.colour, 1), "Whole cohort, one run", hollow=True, hover=single))
        yield Chart(
            f"ranking-{level}",
            f"Homogeneity at {level}: mean ± SD over subsamples",
            marks,
            Axis("Homogeneity", (max(np.nanmin([mean - sd, whole]), 0) - 0.03, 1.01)),
            Axis(limits=(len(methods) - 0.4, -0.6), ticks=list(enumerate(methods))),
            level=level,
            height=max(22 * len(methods), 90),
        )


def curves(study: Study) -> Iterator[Chart]:
    """Homogeneity against k at each scored level, and the silhouette that chooses k for all organisms."""
    for level in (*study.scored_levels, ALL):
        measure = "silhouette" if level == ALL else "homogeneity"
        n_classes = study.at(BASELINE, "scores", level).n_classes.max()
        for family, members in _families(study).items():
            styles = {method: series_style(index) for index, method in enumerate(members)}
            marks: list[Mark] = []
            for method, style in (styles if level == ALL else {**styles, BASELINE: GREY}).items():
                k, values = study.at(method, "curves", level)[["k", measure]].dropna().to_numpy(float).T
                dashed = method == BASELINE or style.variant > 0
                marks.append(Line(k, values, style, method, dashed) if len(k) > 1 else Points(k, values, style, method))
            yield Chart(
                f"{measure}-{family}-{level}",
                f"{FAMILY_TITLES[family]}: {'all organisms' if level == ALL else level}",
                marks,
                Axis("Number of clusters, k", whole_numbers=True),
                Axis("Mean silhouette") if level == ALL else Axis("Homogeneity", _UNIT),
                level=level,
                height=230,
                rule=None if level == ALL else (n_classes, f"{n_classes:,.0f} classes"),
            )


def agreement(study: Study) -> Iterator[Chart]:
    if len(study.results) > 1 and len(study.cohort) > 2:
        table = ranking.agreement(study)
        n, low = len(table), min(np.floor(10 * table.min().min()) / 10, 0.9)
        ticks = [(index + 0.5, method) for index, method in enumerate(table)]
        image = Image(table.to_numpy(), (low, 1), "Spearman ρ", list(table), WEAK_TO_STRONG, numbered=True)
        yield Chart(
            "agreement",
            "Rank correlation of the methods' distances",
            [image],
            Axis(limits=(0, n), ticks=ticks),
            Axis(limits=(n, 0), ticks=ticks),
            height=max(34 * n, 200),
            square=True,
        )


def training(study: Study) -> Iterator[Chart]:
    histories = study.stacked("training")
    measures = ("loss", "Loss", Axis("Loss", log=True)), ("f1", "F1 of the rebuilt hypergraphs", Axis("F1", _UNIT))
    for measure, title, y in measures if len(histories) else ():
        lines = []
        for index, (method, rows) in enumerate(histories.groupby("method", sort=False)):
            steps, values = rows[["step", measure]].to_numpy(float).T
            name = f"{method} ({steps[-1]:,.0f} steps)"
            lines.append(Line(100 * steps / max(steps[-1], 1), values, series_style(index), name))
        yield Chart(f"training-{measure}", title, lines, Axis("Share of the training (%)"), y, height=230)


def _families(study: Study) -> dict[str, list[str]]:
    members = {name: [m for m in study.results if study.families[m] == name] for name in FAMILY_TITLES}
    return {name: methods for name, methods in members.items() if methods}
