"""What is shown of Prefect's own log."""

import logging
from pathlib import Path

import prefect
from prefect.logging.configuration import setup_logging
from prefect.logging.handlers import PrefectConsoleHandler

from hypertaxa.errors import HypertaxaError

TASK_LOGGER = "prefect.task_runs"
RUN_LOGGERS = ("prefect.flow_runs", TASK_LOGGER, "prefect.engine")
# The log already says why. A run that is being cancelled finishes as Running.
_REPETITIONS = tuple(f"Finished in state {state}" for state in ("Failed", "Running", "Cancelled", "NotReady"))
PREFECT_SOURCE = str(Path(prefect.__file__).parent)


def console_handlers() -> list[logging.Handler]:
    setup_logging()
    return [handler for handler in logging.getLogger().handlers if isinstance(handler, PrefectConsoleHandler)]


def show_only_our_messages() -> None:
    """For a command: hide Prefect's account of each run, since the command itself reports how it ended."""

    def is_ours(record: logging.LogRecord) -> bool:
        if record.name in RUN_LOGGERS and _is_from_prefect(record):
            return str(record.msg).startswith("View at")
        return True

    for handler in console_handlers():
        handler.addFilter(is_ours)
        handler.setFormatter(logging.Formatter("%(message)s"))
    _say_things_once()


def quieten_service() -> None:
    """For a run of `serve`: Dask only warns."""
    logging.getLogger("distributed").setLevel(logging.WARNING)
    _say_things_once()


def _say_things_once() -> None:
    """Prefect logs a failure twice for the task and twice for the flow, and a line for each task that succeeds."""
    for name in RUN_LOGGERS:
        logging.getLogger(name).addFilter(_is_news)
        logging.getLogger(name).addFilter(_without_traceback)


def _is_news(record: logging.LogRecord) -> bool:
    if not _is_from_prefect(record):
        return True
    return record.name != TASK_LOGGER and not str(record.msg).startswith(_REPETITIONS)


def _without_traceback(record: logging.LogRecord) -> bool:
    """An error that we foresaw has a message that says all."""
    if record.exc_info and isinstance(error := record.exc_info[1], HypertaxaError):
        record.msg = str(error)
        record.args = None
        record.exc_info = None
    return True


def _is_from_prefect(record: logging.LogRecord) -> bool:
    return record.pathname.startswith(PREFECT_SOURCE)
