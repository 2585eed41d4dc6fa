"""What a section of the report is.

A section is a module of `sections/` or `profile/` that defines `SECTION`, and is found by itself. Files of the same
stem beside it are its own: NAME.html is its template, NAME.js its script, and NAME.css its style. Without a template,
the page shows `Content.how`, then the charts, then the listings.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from hypertaxa.report.chart import Chart
from hypertaxa.report.listing import Column, Listing, plain_columns
from hypertaxa.study.study import Study

# `answers` are about the organisms, whichever method is chosen. `organisms` and `clusters` follow the chosen method.
Part = Literal["opening", "answers", "cohort", "organisms", "clusters", "methods", "closing"]


@dataclass(frozen=True)
class Finding:
    """A plain sentence for the top of the page, where it links to its section.

    A `warning` stands before all answers, and a `caveat` in small print after them.
    """

    text: str
    kind: Literal["warning", "answer", "caveat"] = "answer"


@dataclass(frozen=True)
class Content:
    """All that a section shows. The names of its charts and listings are unique in the page.

    | Field | Goes to |
    |---|---|
    | `how` | A paragraph under the heading, on how to read the section |
    | `findings` | The top of the page |
    | `methods` | The methods paragraph |
    | `charts` | `<div data-charts="NAME">`, and `figures/` |
    | `listings` | `<div data-listing="NAME">` |
    | `variables` | The template, beside `study`, `cohort` and `unit` |
    | `data` | The script, as `data.sections[ID]`. Arrays become typed arrays, and data frames arrays by column |
    | `abridged` | The script, in place of `data`, if the page is too large. It is given the share to keep |
    | `drawings` | `figures/STEM.svg`, for figures that are no `Chart`: see `canvas.py` |
    """

    how: str = ""
    findings: Sequence[Finding] = ()
    methods: Sequence[str] = ()
    charts: Mapping[str, Sequence[Chart]] = field(default_factory=dict)
    listings: Mapping[str, Listing] = field(default_factory=dict)
    variables: Mapping[str, Any] = field(default_factory=dict)
    data: Any = None
    abridged: Callable[[float], Any] | None = None
    drawings: Mapping[str, bytes] = field(default_factory=dict)


@dataclass(frozen=True)
class Section:
    """Within its `part`, a section with a lower `order` comes first.

    It is left out, and the page says why, when its `analysis` did not apply or when `build` raises `NotApplicable`.
    Where nobody would miss it, `build` returns None.
    """

    id: str
    title: str
    build: Callable[[Study], Content | None]
    part: Part = "answers"
    order: int = 100
    analysis: str = ""


def table_section(
    table: str, title: str, how: str, *, analysis: str = "", columns: Sequence[Column] = (), order: int = 100
) -> Section:
    """A section that shows one of `study.tables` as it is. Its `analysis` has the table's name, unless given."""

    def build(study: Study) -> Content | None:
        if table not in study.tables:
            return None
        rows = study.tables[table]
        return Content(how, listings={table: Listing(rows, columns or plain_columns(rows))})

    return Section(table, title, build, order=order, analysis=analysis or table)
