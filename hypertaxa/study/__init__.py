"""A whole study: every method, its scores, and the analyses."""

REPORT = "report.html"
