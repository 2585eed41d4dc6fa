"""The report and the result files of a study.

Each function of `OUTPUTS` turns a study into files, independently of the others. `section.py` says how to add to the
report.
"""

from collections.abc import Callable

from hypertaxa.report.figures import figure_files
from hypertaxa.report.files import text_files, write_square_tsv
from hypertaxa.report.outline import build_outline
from hypertaxa.report.page import render_page
from hypertaxa.study import REPORT
from hypertaxa.study.study import Study

__all__ = ["OUTPUTS", "VERSION", "report_files", "write_square_tsv"]

VERSION = 5  # Raise it when a file changes, so that stored ones are made again.


def report_files(study: Study) -> dict[str, bytes]:
    """report.html and the SVG files of figures/, by their paths in the study's folder."""
    outline = build_outline(study)
    return {REPORT: render_page(study, outline), **figure_files(study, outline)}


OUTPUTS: tuple[Callable[[Study], dict[str, bytes]], ...] = (report_files, text_files)
