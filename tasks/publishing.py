"""The tasks that open and publish a scheduled study, and the artifacts that show it in the UI."""

import re
from collections.abc import Mapping

import pandas as pd
from prefect import get_run_logger
from prefect.artifacts import create_markdown_artifact

from storage.publications import Entry, Publications
from storage.store import Store
from tasks import links
from tasks.artifacts import show_table
from tasks.step import step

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
        show_table(tables[name], key=name.replace("_", "-"), description=description, whole_in="results.duckdb")


def _report_markdown(study: str) -> str:
    place = _escaped(f"{study}/{links.REPORT}")
    if link := links.report_link(study):
        return f"[Open the report](<{link}>)\n\nIt is stored as {place}"
    return f"The report is stored as {place}\n\nFor a link, set `{links.BASE_VARIABLE}`."


def _escaped(text: str) -> str:
    return re.sub(r"([\\`*_<>\[\]&!~|])", r"\\\1", text)
