"""The tasks that open and close a scheduled study."""

from prefect import get_run_logger
from prefect.artifacts import create_markdown_artifact

from storage.publications import REPORT, Entry, Publications
from tasks.step import step


@step("Open the study's folder")
def begin(publications: Publications, snapshot: str, key: str) -> Entry:
    entry = publications.begin(snapshot, key)
    get_run_logger().info(f"Studying snapshot {snapshot} in {publications.store.locate(entry.study)}.")
    return entry


@step("Publish as latest, and prune")
def publish(publications: Publications, entry: Entry, keep: int) -> None:
    logger = get_run_logger()
    for expired in publications.publish(entry, keep):
        logger.info(f"Dropped the distances of {expired.study}. Its report and scores stay.")
    report = publications.store.locate(f"{entry.study}/{REPORT}")
    logger.info(f"The latest report is {report}")
    create_markdown_artifact(f"The latest report is at\n\n    {report}", key="latest", description="The latest study")
