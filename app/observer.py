"""A request that reaches the application gets an id, a line in the log and a count, whatever its fate."""

import logging
import os
import re
import time
from functools import cache

from prometheus_client import Counter, Histogram
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from query2box.app.errors import error_response
from query2box.app.headers import header
from query2box.app.logs import log
from query2box.app.metrics import LATENCY, REQUESTS

_PLAIN_ID = re.compile(r"[\w.:=/+-]{1,128}", re.ASCII)
_POLLED = frozenset({"/livez", "/readyz", "/metrics"})


class Observer:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started, request_id, status = time.perf_counter(), _request_id(scope), 0

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                ours = (b"x-request-id", request_id.encode()), (b"x-content-type-options", b"nosniff")
                message["headers"] = [*message["headers"], *ours]
            await send(message)

        try:
            await self._app(scope, receive, send_with_id)
        except Exception as error:
            log(logging.ERROR, "request failed", error, request_id=request_id)
            if not status:
                message = f"This is a bug in query2box. The log has the details, under {request_id}."
                await error_response(500, "internal_error", message)(scope, receive, send_with_id)
        _record(scope, request_id, status, time.perf_counter() - started)


def _request_id(scope: Scope) -> str:
    offered = header(scope, b"x-request-id")
    return offered if _PLAIN_ID.fullmatch(offered) else os.urandom(8).hex()


def _record(scope: Scope, request_id: str, status: int, seconds: float) -> None:
    route = getattr(scope.get("route"), "path_format", "unrouted")
    requests, latency = _series(route, status)
    requests.inc()
    latency.observe(seconds)
    log(
        logging.DEBUG if route in _POLLED and status == 200 else logging.INFO,
        "request",
        request_id=request_id,
        method=scope["method"],
        path=_without_data(scope["path"]),
        status=status,
        ms=round(1000 * seconds, 3),
    )


def _without_data(path: str) -> str:
    """An id may be private. The query string, where a client may have put its key, is no part of `path`."""
    return "/entities/{id}" if path.startswith("/entities/") else path[:200]


@cache
def _series(route: str, status: int) -> tuple[Counter, Histogram]:
    return REQUESTS.labels(route, status), LATENCY.labels(route)
