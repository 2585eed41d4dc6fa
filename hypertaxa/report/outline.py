"""Finding the sections, and building those that a study has, in the order of its page."""

import pkgutil
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from hypertaxa.analysis.analysis import NotApplicable
from hypertaxa.report.section import Content, Part, Section
from hypertaxa.study.study import Study
from hypertaxa.wording import without_folders

_PACKAGES = ("sections", "profile")
_PARTS_BY_PURPOSE: dict[str, tuple[Part, ...]] = {
    "study": ("opening", "cohort", "methods", "clusters", "organisms", "answers", "closing"),
    "profile": ("opening", "answers", "cohort", "organisms", "clusters", "methods", "closing"),
}


@dataclass(frozen=True)
class Shown:
    """A section with its content. `source` is its module's file."""

    section: Section
    content: Content
    source: Path

    def companion(self, suffix: str) -> str:
        """The text of the section's template, script or style, or "" if it has none."""
        path = self.source.with_suffix(suffix)
        return path.read_text("utf-8") if path.exists() else ""


@dataclass(frozen=True)
class Outline:
    """`left_out` maps each reason to the titles of the sections that are missing for it."""

    shown: list[Shown]
    left_out: dict[str, list[str]]


def find_sections() -> list[tuple[Section, Path]]:
    """Each section, with the file that defines it."""
    found = []
    for package in _PACKAGES:
        for entry in pkgutil.iter_modules(import_module(f"{__package__}.{package}").__path__):
            module = import_module(f"{__package__}.{package}.{entry.name}")
            if hasattr(module, "SECTION"):
                found.append((module.SECTION, Path(str(module.__file__))))
    return found


def build_outline(study: Study) -> Outline:
    parts = _PARTS_BY_PURPOSE[study.purpose]
    sections = sorted(find_sections(), key=lambda found: (parts.index(found[0].part), found[0].order))
    shown = []
    left_out: dict[str, list[str]] = {}
    for section, source in sections:
        try:
            content = _content(section, study)
        except NotApplicable as reason:
            left_out.setdefault(without_folders(str(reason)), []).append(section.title)
            continue
        if content is not None:
            shown.append(Shown(section, content, source))
    return Outline(shown, left_out)


def _content(section: Section, study: Study) -> Content | None:
    if section.analysis in study.left_out:
        raise NotApplicable(study.left_out[section.analysis])
    return section.build(study)
