"""Where a browser finds a study's report."""

import os
from urllib.parse import quote

from hypertaxa.study import REPORT

ROUTE = "/reports"

OUT_VARIABLE = "HYPERTAXA_OUT"
BASE_VARIABLE = "HYPERTAXA_REPORT_URL"  # Where a web server shows the folder that OUT_VARIABLE names.
ROUTE_VARIABLE = "HYPERTAXA_UI_SHOWS_REPORTS"  # Set if the Prefect server is ours, and has ROUTE.

_SCHEMES = {"file": "/", "s3": "s3://"}


def report_link(study: str) -> str | None:
    """The link to the report in the folder or S3 prefix `study`, if any server shows it."""
    base = os.environ.get(BASE_VARIABLE)
    root = os.environ.get(OUT_VARIABLE, "").rstrip("/")
    if base and root and f"{study}/".startswith(f"{root}/"):
        return f"{base.rstrip('/')}{quote(study.removeprefix(root))}/{REPORT}"
    for scheme, prefix in _SCHEMES.items():
        if os.environ.get(ROUTE_VARIABLE) and study.startswith(prefix):
            # It names no host, so it also works through a tunnel.
            return f"{ROUTE}/{scheme}/{quote(study.removeprefix(prefix))}/{REPORT}"
    return None


def linked_study(scheme: str, path: str) -> str | None:
    """The study that these parts of a link under ROUTE stand for."""
    return _SCHEMES[scheme] + path if scheme in _SCHEMES and "\0" not in path else None
