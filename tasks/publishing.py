"""The tasks that open and publish a scheduled study, and the artifacts that show it in the UI."""

import json
import re
from collections.abc import Mapping
from typing import Any

import pandas as pd
from prefect import get_run_logger
from prefect.artifacts import create_markdown_artifact, create_table_artifact

from storage.publications import Entry, Publications
from storage.store import Store
from tasks import links
from tasks.step import step

MOST_ARTIFACT_ROWS = 1000
DECIMALS = 3

_CHANGE_TABLES = {
    "changed_organisms": "Organisms that changed since the last published study",
    "changed_scores": "Each score, and its difference from the last published study",
    "moved_organisms": "Organisms that moved to another cluster since the last published study",
}


@step("Open the study's folder")
def begin(publications: Publications, snapshot: str, key: str) -> Entry:
    entry = publications.begin(snapshot, key)
    get_run_logger().info(f"Studying snapshot {snapshot} in {publications.store.locate(entry.study)}.")
    return entry


@step("Publish as latest")
def publish(publications: Publications, entry: Entry, keep: int) -> None:
    publications.publish(entry, keep)
    study = publications.store.locate(entry.study)
    get_run_logger().info(f"The latest report is {study}/{links.REPORT}")
    create_markdown_artifact(_report_markdown(study), key="latest", description="The latest published study")


def show_report(store: Store) -> None:
    """Give the running flow an artifact that links to the report in `store`."""
    create_markdown_artifact(_report_markdown(store.url), key="report", description="This run's report")


def show_changes(tables: Mapping[str, pd.DataFrame]) -> None:
    """Log a study's comparison with the one before, and show its tables as artifacts."""
    if "change_summary" not in tables:
        return
    sentences = list(tables["change_summary"]["sentence"])
    get_run_logger().info("\n".join(sentences))
    text = "\n".join(f"- {_escaped(sentence)}" for sentence in sentences)
    create_markdown_artifact(text, key="what-changed", description="What changed since the last published study")
    for name, description in _CHANGE_TABLES.items():
        table = tables[name]
        if len(table) > MOST_ARTIFACT_ROWS:
            description += f": {MOST_ARTIFACT_ROWS:,} of {len(table):,} rows. results.duckdb has all"
        if len(table):
            create_table_artifact(_rows(table), key=name.replace("_", "-"), description=description)


def _rows(table: pd.DataFrame) -> list[dict[str, Any]]:
    return json.loads(table.head(MOST_ARTIFACT_ROWS).to_json(orient="records", double_precision=DECIMALS))


def _report_markdown(study: str) -> str:
    place = _escaped(f"{study}/{links.REPORT}")
    if link := links.report_link(study):
        return f"[Open the report](<{link}>)\n\nIt is stored as {place}"
    return f"The report is stored as {place}\n\nFor a link, set `{links.BASE_VARIABLE}`."


def _escaped(text: str) -> str:
    return re.sub(r"([\\`*_<>\[\]&!~|])", r"\\\1", text)
