"""Logs: one JSON object a line, on standard error."""

import json
import logging
from datetime import UTC, datetime
from typing import Any

_logger = logging.getLogger("query2box")


def log(level: int, message: str, error: BaseException | None = None, **fields: object) -> None:
    if _logger.isEnabledFor(level):
        # Built by hand, as `Logger.log` walks the stack to find its caller, on every request.
        trace = None if error is None else (type(error), error, error.__traceback__)
        _logger.handle(
            _logger.makeRecord(_logger.name, level, "", 0, message, (), trace, extra={"fields": fields})
        )


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": record.getMessage().strip(),
            "pid": record.process,
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            entry["traceback"] = self.formatException(record.exc_info)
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
