"""What is shown of Prefect's own log."""

import logging
from pathlib import Path

import prefect
from prefect.logging.configuration import setup_logging
from prefect.logging.handlers import PrefectConsoleHandler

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


def quieten_service() -> None:
    """For a run of `serve`: a failure is logged once, and Dask only warns.

    Prefect logs a failure twice for the task and twice for the flow. Only the flow's traceback is left, which
    only an error that we did not foresee reaches: the flow logs the others itself.
    """
    logging.getLogger("distributed").setLevel(logging.WARNING)

    def is_news(record: logging.LogRecord) -> bool:
        if not _is_from_prefect(record):
            return True
        if record.name == TASK_LOGGER and record.levelno >= logging.ERROR:
            return False
        return not str(record.msg).startswith(_REPETITIONS)

    for name in RUN_LOGGERS:
        logging.getLogger(name).addFilter(is_news)


def _is_from_prefect(record: logging.LogRecord) -> bool:
    return record.pathname.startswith(PREFECT_SOURCE)
