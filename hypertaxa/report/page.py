"""report.html: one file that works offline.

Users' text reaches the page in two ways: through the template, which escapes it, and in compressed JSON, which the
script only ever sets as text.
"""

import base64
import gzip
import json
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd

from hypertaxa.analysis import heat_map, markers, neighbours, pairs, ranking
from hypertaxa.evaluation.levels import ALL
from hypertaxa.report import figures, prose
from hypertaxa.report.chart import Axis, Bars, Chart, Image, Line, Points
from hypertaxa.report.colours import NO_CLASS, SMALLER_CLASSES, taxon_styles
from hypertaxa.report.listings import Column, Listing, listings
from hypertaxa.report.tables import classes
from hypertaxa.study.study import BASELINE, Study


def report_page(study: Study) -> dict[str, bytes]:
    from jinja2 import Environment, PackageLoader, StrictUndefined
    from plotly.offline import get_plotlyjs

    charts = figures.method_figures(study) | figures.organism_figures(study)
    methods = [method for method in ranking.merits(study).index if method in study.featured]
    assets = files(__package__) / "templates"
    environment = Environment(
        loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters |= {"count": "{:,.0f}".format, "settings": _settings}
    html = environment.get_template("report.html").render(
        study=study,
        cohort=study.cohort,
        median_hyperedges=np.median(study.cohort.hyperedge_counts),
        methods=methods,
        charts=charts,
        prose=prose,
        ranking=ranking,
        neighbours=neighbours,
        heat_map=heat_map,
        pairs=pairs,
        markers=markers,
        runs=prose.resample_count(study),
        style=(assets / "report.css").read_text("utf-8"),
        script="".join((assets / f"{name}.js").read_text("utf-8") for name in ("charts", "tables", "report")),
        plotly=get_plotlyjs(),
        data=_packed(_content(study, charts, methods[0])),
    )
    return {"report.html": html.encode()}


def _settings(value: Any) -> str:
    if isinstance(value, Mapping):
        value = ", ".join(f"{key} {setting}" for key, setting in value.items())
    return str(value) or "–"


def _content(study: Study, charts: dict[str, list[Chart]], opening_method: str) -> dict[str, Any]:
    cohort, styles = study.cohort, taxon_styles(classes(study.cohort), study.levels)
    summary = dict(study.summaries)
    summary[BASELINE] = "The difference in the number of hyperedges"
    return {
        "opening": {"method": opening_method, "level": study.opening_level},
        "organisms": cohort.organisms,
        "names": [cohort.names.get(organism) or "" for organism in cohort.organisms],
        "hyperedges": cohort.hyperedge_counts,
        "marked": cohort.taxonomy.index.intersection(list(cohort.origin.marked)).tolist(),
        "levels": [
            {
                "name": level,
                "clustered": study.clustered_level(level),
                "classes": [] if level == ALL else cohort.taxonomy[level].tolist(),
                "styles": list(styles.get(level, {}).items()),
            }
            for level in (*study.levels, ALL)
        ],
        "plainStyles": {"smaller": SMALLER_CLASSES, "missing": NO_CLASS},
        "summaries": list(summary.items()),
        "featured": [(method, _per_organism(study, method)) for method in study.featured],
        "charts": charts,
        "listings": listings(study),
    }


def _per_organism(study: Study, method: str) -> dict[str, Any]:
    results, position = study.results[method], study.cohort.taxonomy.index.get_indexer
    content: dict[str, Any] = {
        name: {"neighbours": position(results[name].neighbour), "distances": results[name].distance.to_numpy()}
        for name in ("neighbours", "references")
    }
    content["references"]["organisms"] = position(results["references"].organism.unique())
    content["clusters"] = [
        (level, rows.set_index("organism").cluster.reindex(study.cohort.organisms).to_numpy(float))
        for level, rows in results["clusters"].groupby("level")
    ]
    return content


def _packed(content: dict[str, Any]) -> str:
    """Compressed JSON in base64. Arrays go as float32, each once, however many charts share it."""
    arrays: dict[bytes, int] = {}

    def encode(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            return {"$array": arrays.setdefault(value.astype("<f4").tobytes(), len(arrays))}
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, pd.DataFrame):
            return {key: column.astype(object).where(column.notna(), None).tolist() for key, column in value.items()}
        if isinstance(value, Chart | Axis | Line | Points | Bars | Image | Listing | Column):
            return {"type": type(value).__name__, **vars(value)}
        raise TypeError(f"The page cannot hold a {type(value).__name__}.")

    described = json.dumps(content, default=encode, allow_nan=False, separators=(",", ":"))
    pool = json.dumps([base64.b64encode(array).decode() for array in arrays])
    return base64.b64encode(gzip.compress(f"{pool}\n{described}".encode(), 4, mtime=0)).decode()
