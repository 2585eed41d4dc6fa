"""The sections that this study lacks, and why."""

from hypertaxa.report.section import Content, Section
from hypertaxa.study.study import Study


def build(study: Study) -> Content:
    return Content()


SECTION = Section("left-out", "Left out", build, "closing", order=10)
