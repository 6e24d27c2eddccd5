"""A worker's log on standard error: for people, or one JSON object a line."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from enum import StrEnum

import typer

from litsift.cli.options import EXIT_FAILED


class LogFormat(StrEnum):
    """How a worker writes its log."""

    TEXT = "text"
    JSON = "json"


class _JsonLines(logging.Formatter):
    def __init__(self, prefix: str) -> None:
        super().__init__()
        self._prefix = prefix

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "prefix": self._prefix,
            "pid": record.process,
            "message": record.getMessage(),
        }
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return json.dumps(line)


@contextmanager
def logging_as(log_format: LogFormat, prefix: str) -> Iterator[None]:
    """Set up the log. In JSON, the failure that ends the process is a line of it too."""
    logging.basicConfig(format="%(asctime)s %(message)s", level=logging.INFO)
    if log_format == LogFormat.TEXT:
        yield
        return
    from lfs import TaskError
    from streams.errors import LitsiftError

    logging.captureWarnings(capture=True)
    logging.root.handlers[0].setFormatter(_JsonLines(prefix))
    try:
        yield
    except Exception as error:
        expected = isinstance(error, LitsiftError | TaskError | OSError)
        logging.getLogger("litsift").critical("%s", error, exc_info=not expected)
        raise typer.Exit(EXIT_FAILED) from None
