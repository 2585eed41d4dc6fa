"""report.html: one file that works offline.

Users' text reaches the page in two ways: through the templates, which escape it, and in compressed JSON, which the
scripts only ever set as text.
"""

import re
from collections.abc import Mapping
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template
from markupsafe import Markup, escape

from hypertaxa.evaluation.levels import ALL
from hypertaxa.report.colouring import colouring
from hypertaxa.report.colours import NO_CLASS, SMALLER_CLASSES
from hypertaxa.report.organisms import clusters_at, marked_rows, unit_of
from hypertaxa.report.outline import Outline, Shown
from hypertaxa.report.packing import compressed, packed
from hypertaxa.report.section import Content, Finding
from hypertaxa.report.standings import offered_methods
from hypertaxa.study.study import BASELINE, Study
from hypertaxa.wording import counted, joined, with_deviation, without_folders

_TEMPLATES = Path(__file__).parent / "templates"
# They share one scope, in this order, with the shared.js of any package of sections. The sections' own scripts follow.
_SCRIPTS = ("elements", "data", "choices", "navigation", "organisms", "search", "saving", "tables", "charts", "plots")
# The methods paragraph tells the work in the order in which it was done.
_PARTS_IN_METHODS = ("cohort", "methods", "clusters", "organisms", "opening", "answers", "closing")
MOST_BYTES = 15_000_000  # What can still be mailed.
_SHARES_KEPT = (1, 0.7, 0.5, 0.3, 0.2)


def render_page(study: Study, outline: Outline) -> bytes:
    """The page. If it is larger than `MOST_BYTES`, the sections that can be abridged are, as little as will do."""
    for share_kept in _SHARES_KEPT:
        page = _rendered(study, outline, share_kept)
        if len(page) < MOST_BYTES:
            break
    return page


def _rendered(study: Study, outline: Outline, share_kept: float) -> bytes:
    variables = {
        "study": study,
        "cohort": study.cohort,
        "unit": unit_of(study.cohort),
        "contents": {shown.section.id: shown.content for shown in outline.shown},
        "findings": _findings(outline),
        "methods_paragraph": _methods_paragraph(outline),
        "left_out": outline.left_out,
    }
    described, arrays = packed(_data(study, outline, share_kept))
    plotly_notice, plotly = _plotly()
    html = _template((_TEMPLATES / "report.html").read_text("utf-8")).render(
        variables,
        sections=[(shown.section, _body(shown, variables)) for shown in outline.shown],
        levels=colouring(study).levels,
        methods=offered_methods(study),
        style=_style(outline),
        script=_script(outline),
        plotly_notice=plotly_notice,
        plotly=plotly,
        described=described,
        arrays=arrays,
    )
    return html.encode()


def _findings(outline: Outline) -> list[tuple[Finding, Shown]]:
    return [(finding, shown) for shown in outline.shown for finding in shown.content.findings]


def _methods_paragraph(outline: Outline) -> str:
    in_order = sorted(outline.shown, key=lambda shown: _PARTS_IN_METHODS.index(shown.section.part))
    return " ".join(sentence for shown in in_order for sentence in shown.content.methods)


def _body(shown: Shown, variables: Mapping[str, Any]) -> Markup:
    content = shown.content
    how = Markup('<p class="how">{}</p>\n').format(_with_code(content.how)) if content.how else Markup()
    if source := shown.companion(".html"):
        return how + Markup(_template(source).render({**variables, **content.variables}))
    charts = [Markup('<div data-charts="{}"></div>').format(name) for name in content.charts]
    listings = [Markup('<div data-listing="{}"></div>').format(name) for name in content.listings]
    return Markup("\n").join([how, *charts, *listings])


@cache
def _template(source: str) -> Template:
    return _environment().from_string(source)


@cache
def _environment() -> Environment:
    loader = FileSystemLoader(_TEMPLATES)
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters |= {
        "count": "{:,.0f}".format,
        "counted": counted,
        "joined": joined,
        "with_code": _with_code,
        "with_deviation": with_deviation,
        "without_folders": without_folders,
    }
    environment.globals["chosen"] = Markup('<b data-chosen="{}"></b>').format
    return environment


def _with_code(text: str) -> Markup:
    """Escaped, with what stands between backticks as code."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def _style(outline: Outline) -> str:
    shared = (_TEMPLATES / "report.css").read_text("utf-8")
    return "".join([shared, *(shown.companion(".css") for shown in outline.shown)])


def _script(outline: Outline) -> str:
    shared = [(_TEMPLATES / f"{name}.js").read_text("utf-8") for name in _SCRIPTS]
    shared += [path.read_text("utf-8") for path in sorted(_TEMPLATES.parent.glob("*/shared.js"))]
    own = [f"{{\n{script}}}" for shown in outline.shown if (script := shown.companion(".js"))]
    return "\n".join([*shared, *own, (_TEMPLATES / "start.js").read_text("utf-8")])


@cache
def _plotly() -> tuple[str, str]:
    """The copyright notice of Plotly's script, and the script, compressed. Its Python package is never imported."""
    script = Path(str(distribution("plotly").locate_file("plotly/package_data/plotly.min.js"))).read_bytes()
    notice, _ = script.split(b"*/", 1)
    return notice.decode().strip("/*\n "), compressed(script)


def _data(study: Study, outline: Outline, share_kept: float) -> dict[str, Any]:
    """Users' text is never a key, since keys such as `__proto__` mean something to JavaScript."""
    cohort = study.cohort
    unit = unit_of(cohort)
    contents = [shown.content for shown in outline.shown]
    summaries = {**study.summaries, BASELINE: f"The difference in the number of {unit.plural}"}
    return {
        "opening": {"method": offered_methods(study)[0], "level": colouring(study).opening_level},
        "simulated": cohort.origin.simulated,
        "organisms": cohort.organisms,
        "names": [cohort.names.get(organism) or "" for organism in cohort.organisms],
        "unit": {"noun": unit.noun, "heading": unit.heading, "counts": unit.counts},
        "marked": marked_rows(cohort),
        "levels": [_level(study, level) for level in colouring(study).levels],
        "plainStyles": {"smaller": SMALLER_CLASSES, "missing": NO_CLASS},
        "baseline": BASELINE,
        "summaries": list(summaries.items()),
        "clusters": [(method, _clusters(study, method)) for method in study.featured],
        "charts": {name: charts for content in contents for name, charts in content.charts.items()},
        "listings": {name: listing for content in contents for name, listing in content.listings.items()},
        "sections": {shown.section.id: _kept(shown.content, share_kept) for shown in outline.shown},
    }


def _kept(content: Content, share: float) -> Any:
    return content.abridged(share) if content.abridged and share < 1 else content.data


def _level(study: Study, level: str) -> dict[str, Any]:
    colours = colouring(study)
    return {
        "name": level,
        "clustered": study.clustered_level(level),
        "isRank": level in study.levels,
        "classes": colours.classes.get(level),
        "styles": list(colours.styles.get(level, {}).items()),
    }


def _clusters(study: Study, method: str) -> list[tuple[str, Any]]:
    return [(level, clusters_at(study, method, level)) for level in (*study.scored_levels, ALL)]
