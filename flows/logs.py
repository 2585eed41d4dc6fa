"""What a terminal shows of Prefect's log. The UI always gets all of it."""

import logging
from pathlib import Path

import prefect
from prefect.logging.configuration import setup_logging
from prefect.logging.handlers import PrefectConsoleHandler

from hypertaxa.errors import HypertaxaError

RUN_LOGGERS = ("prefect.flow_runs", "prefect.task_runs", "prefect.engine")
PREFECT_SOURCE = str(Path(prefect.__file__).parent)


def console_handlers() -> list[logging.Handler]:
    setup_logging()
    return [handler for handler in logging.getLogger().handlers if isinstance(handler, PrefectConsoleHandler)]


def show_only_our_messages() -> None:
    """For a command: hide Prefect's account of each run, since the command itself reports how it ended."""

    def is_ours(record: logging.LogRecord) -> bool:
        about_a_run = record.name in RUN_LOGGERS
        return not (about_a_run and record.pathname.startswith(PREFECT_SOURCE)) or record.msg.startswith("View at")

    for handler in console_handlers():
        handler.addFilter(is_ours)
        handler.setFormatter(logging.Formatter("%(message)s"))


def quieten_service() -> None:
    """For a scheduled run: a fault that the user can mend is logged without a traceback, and Dask only warns."""
    logging.getLogger("distributed").setLevel(logging.WARNING)

    def without_traceback(record: logging.LogRecord) -> bool:
        if record.exc_info and isinstance(record.exc_info[1], HypertaxaError):
            record.exc_info = record.exc_text = None
        return True

    for name in RUN_LOGGERS:
        logging.getLogger(name).addFilter(without_traceback)
