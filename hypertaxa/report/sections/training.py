"""How the methods that are trained learned."""

import pandas as pd

from hypertaxa.report.chart import SHARE_LIMITS, Axis, Chart, Line
from hypertaxa.report.colours import series_style
from hypertaxa.report.section import Content, Finding, Section
from hypertaxa.study.study import Study

TRAINED_F1 = 0.9


def build(study: Study) -> Content | None:
    histories = {method: tables["training"] for method, tables in study.results.items() if "training" in tables}
    if not histories:
        return None
    charts = [
        _chart(histories, "loss", "Loss during training", Axis("Loss", log=True)),
        _chart(histories, "f1", "F1 of the rebuilt hypergraphs during training", Axis("F1", SHARE_LIMITS)),
    ]
    undertrained = [
        f"{method} is not fully trained: it reconstructs organisms with an F1 of {f1:.2f}. Treat its scores with care."
        for method, history in histories.items()
        if (f1 := history["f1"].iloc[-1]) < TRAINED_F1
    ]
    return Content(
        "The loss should fall, and F1 level off near 1, where a model rebuilds each hypergraph exactly.",
        findings=[Finding(note, "caveat") for note in undertrained],
        charts={"training": charts},
    )


def _chart(histories: dict[str, pd.DataFrame], measure: str, title: str, y: Axis) -> Chart:
    lines = []
    for index, (method, history) in enumerate(histories.items()):
        steps = history["step"].to_numpy(float)
        name = f"{method} ({steps[-1]:,.0f} steps)"
        lines.append(Line(100 * steps / max(steps[-1], 1), history[measure].to_numpy(float), series_style(index), name))
    return Chart(f"training-{measure}", title, lines, Axis("Share of the training (%)"), y, height=230)


SECTION = Section("training", "Training", build, "methods", order=50)
