"""Logs: one JSON object a line, on standard error."""

import json
import logging
import os
import sys
import traceback
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

_logger = logging.getLogger("query2box")


def log(level: int, message: str, error: BaseException | None = None, **fields: object) -> None:
    """Written directly, as `logging`'s records and handlers would triple the cost of a request's line."""
    if _logger.isEnabledFor(level):
        with suppress(OSError):  # a log that is full or closed must not fail requests
            sys.stderr.write(_line(level, message, error, fields) + "\n")


class JsonFormatter(logging.Formatter):
    """For what libraries log."""

    def format(self, record: logging.LogRecord) -> str:
        error = record.exc_info[1] if record.exc_info else None
        return _line(record.levelno, record.getMessage().strip(), error, {})


def _line(level: int, message: str, error: BaseException | None, fields: dict[str, object]) -> str:
    entry = {
        "time": datetime.now(UTC).isoformat(timespec="milliseconds"),
        "level": logging.getLevelName(level).lower(),
        "message": message,
        "pid": os.getpid(),
        **fields,
    }
    if error is not None:
        entry["traceback"] = "".join(traceback.format_exception(error))
    return json.dumps(entry)  # in ASCII, so that users' text cannot break a line or steer a terminal


def log_config(level: str) -> dict[str, Any]:
    """For `logging.config.dictConfig`, which uvicorn calls in each process."""
    uvicorn_level = "INFO" if level == "debug" else "ERROR" if level == "error" else "WARNING"
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"json": {"()": JsonFormatter}},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
        "loggers": {
            name: {"level": least, "handlers": ["stderr"], "propagate": False}
            for name, least in {
                "query2box": level.upper(),
                "uvicorn": uvicorn_level,
                "asyncio": "WARNING",
            }.items()
        },
    }
