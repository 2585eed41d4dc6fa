"""The top of the page: every section's findings, and in a study of methods the best at each level."""

from hypertaxa.report.section import Content, Section
from hypertaxa.study.study import Study


def build(study: Study) -> Content:
    return Content()


SECTION = Section("findings", "Findings", build, "opening", order=0)
