"""Homogeneity against k at each scored level, and the silhouette that chooses k for all organisms."""

from hypertaxa.evaluation.levels import ALL
from hypertaxa.report.chart import SHARE_LIMITS, Axis, Chart, Line, Mark, Points
from hypertaxa.report.colours import GREY, Style, series_style
from hypertaxa.report.section import Content, Section
from hypertaxa.study.study import BASELINE, Study
from hypertaxa.wording import capitalised, counted

_FAMILY_TITLES = {"own": "hypertaxa's own", "yours": "Your methods"}


def build(study: Study) -> Content:
    families: dict[str, list[str]] = {}
    for method in study.results:
        families.setdefault(study.families[method], []).append(method)
    charts = [
        _chart(study, level, family, methods)
        for level in (*study.scored_levels, ALL)
        for family, methods in families.items()
    ]
    return Content(charts={"curves": charts})


def _chart(study: Study, level: str, family: str, methods: list[str]) -> Chart:
    measure = "silhouette" if level == ALL else "homogeneity"
    styles = {method: series_style(index) for index, method in enumerate(methods)}
    rule = None
    if level != ALL:
        styles[BASELINE] = GREY
        n_classes = int(study.at(BASELINE, "scores", level)["n_classes"].iloc[0])
        rule = (n_classes, counted(n_classes, "class", "classes"))
    subject = "silhouette of all organisms" if level == ALL else f"homogeneity at {level}"
    return Chart(
        f"{measure}-{family}-{level}",
        f"{_FAMILY_TITLES.get(family, capitalised(family))}: {subject}",
        [_curve(study, method, level, measure, style) for method, style in styles.items()],
        Axis("Number of clusters, k", whole_numbers=True),
        Axis("Mean silhouette") if level == ALL else Axis("Homogeneity", SHARE_LIMITS),
        when={"clustered": level},
        height=230,
        rule=rule,
    )


def _curve(study: Study, method: str, level: str, measure: str, style: Style) -> Mark:
    rows = study.at(method, "curves", level)
    known = rows[measure].notna().to_numpy()
    k = rows["k"].to_numpy(float)[known]
    values = rows[measure].to_numpy(float)[known]
    if len(k) == 1:
        return Points(k, values, style, method)
    return Line(k, values, style, method, dashed=method == BASELINE or style.variant > 0)


SECTION = Section("curves", "Number of clusters", build, "methods", order=30)
