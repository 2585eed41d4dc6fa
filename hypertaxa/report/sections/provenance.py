"""How the study was made: the command, a methods paragraph, the settings and the inputs."""

from collections.abc import Mapping
from typing import Any

from hypertaxa.report.ranking_text import DOI
from hypertaxa.report.section import Content, Section
from hypertaxa.study.study import Study
from hypertaxa.wording import capitalised

PAPER = (
    "Cervellini, Sinaimeri, Matias and Martino. Comparing the ability of embedding methods on metabolic hypergraphs "
    "for capturing taxonomy-based features."
)
_SETTINGS = ("created", "snapshot", "seed", "resamples", "min_class_size", "versions")


def build(study: Study) -> Content:
    provenance = study.provenance
    settings = [(capitalised(key.replace("_", " ")), provenance[key]) for key in _SETTINGS if key in provenance]
    settings.append(("Trained on", provenance.get("devices")))
    settings += provenance.get("parameters", {}).items()
    settings += [(f"{method} was made by", used) for method, used in provenance.get("earlier_versions", {}).items()]
    written = [(label, text) for label, value in settings if (text := _written(value))]
    return Content(variables={"paper": PAPER, "doi": DOI, "settings": written})


def _written(value: Any) -> str:
    if isinstance(value, Mapping):
        return ", ".join(f"{key} {setting}" for key, setting in value.items())
    return "" if value is None else str(value)


SECTION = Section("provenance", "Provenance", build, "closing", order=20)
