"""report.html: one file that works offline."""

from hypertaxa.report import ranking
from hypertaxa.report.study import Study


def report_page(study: Study) -> dict[str, bytes]:
    return {"report.html": ranking.leaderboard(study).to_html().encode()}
