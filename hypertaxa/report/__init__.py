"""The report and the result files of a study.

Each function of `OUTPUTS` turns a study into files, independently of the others.
"""

from collections.abc import Callable

from hypertaxa.report.figures import method_files, organism_files
from hypertaxa.report.files import text_files, write_square_tsv
from hypertaxa.report.page import report_page
from hypertaxa.study.study import Study

__all__ = ["OUTPUTS", "VERSION", "write_square_tsv"]

VERSION = 2  # Raise it when a file changes, so that stored ones are made again.
OUTPUTS: tuple[Callable[[Study], dict[str, bytes]], ...] = (organism_files, method_files, report_page, text_files)
