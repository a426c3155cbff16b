"""uvicorn's HTTP/1.1, with bounds on a request's head, and the refusals that never reach the application.

It builds on uvicorn's internals, so pyproject.toml holds uvicorn to one minor version.
"""

import asyncio
import logging
from functools import cache
from typing import cast

from httptools import HttpParserError, HttpParserUpgrade
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from query2box.app.admission import overloaded
from query2box.app.errors import RefusalError
from query2box.app.logs import log
from query2box.app.shedding import Shedder

_LONGEST_HEAD = 2**16
_TOO_LONG = RefusalError(
    431, "headers_too_large", "The address and headers may hold 64 KiB. POST a long query."
)
_NOT_HTTP = RefusalError(
    400,
    "invalid_http",
    "This is not valid HTTP. Percent-encode spaces and non-ASCII characters in the address.",
)
_OVERLOADED = overloaded()


class _OneWrite:
    """For one reply. uvicorn writes the head and the body apart, and each write wakes the client."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport, self.close, self.is_closing = transport, transport.close, transport.is_closing
        self._head: bytes | None = None

    def write(self, data: bytes) -> None:
        if self._head is None:
            self._head = data
        else:
            self._transport.write(self._head + data)
            self._head = b""


class Protocol(HttpToolsProtocol):
    """The keep-alive timer runs until a whole head has arrived, and not just its first byte."""

    _header_bytes = 0  # what has arrived since the last piece of a body, or the end of a request
    _shedding = False  # whether the request that is arriving is to be refused

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._shedder: Shedder = self.app.state.shedder
        self.timeout_keep_alive_task = self.loop.call_later(self.timeout_keep_alive, transport.close)

    def data_received(self, data: bytes) -> None:
        if self._header_bytes > _LONGEST_HEAD:  # httptools would keep any amount, before a key is checked
            self._give_up()
            return
        self._header_bytes += len(data)
        while True:
            try:
                self.parser.feed_data(data)
                return
            except HttpParserUpgrade as offer:
                if self.parser.get_method() == b"CONNECT":
                    break
                data = self._head_without_upgrade() + data[offer.args[0] :]
            except HttpParserError:
                break
        self._give_up()

    def on_headers_complete(self) -> None:
        if self.parser.should_upgrade():
            return
        self._shedding = self._shedder.refuses(self.url) and self._takes_a_bare_reply()
        if self._shedding:
            return
        self._unset_keepalive_if_required()
        super().on_headers_complete()
        if self.scope["method"] == "POST" and self.scope["path"] == "/query" and not self.expect_100_continue:
            self.cycle.transport = cast(asyncio.Transport, _OneWrite(self.transport))

    def on_body(self, body: bytes) -> None:
        self._header_bytes = 0
        if self._shedding:
            return
        if (b"content-length", b"%d" % len(body)) in self.headers:  # so no timer is needed to wait for it
            cast(dict[str, object], self.scope)["whole_body"] = body
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._header_bytes = 0
        if self._shedding:
            self._shed()
        elif not self.parser.should_upgrade():
            super().on_message_complete()

    def _takes_a_bare_reply(self) -> bool:
        """Not if it must wait its turn on the connection, or needs CORS. The application refuses those."""
        is_next = (self.cycle is None or self.cycle.response_complete) and not self.flow.write_paused
        is_plain = not self.expect_100_continue and self.parser.get_method() != b"HEAD"
        return is_next and is_plain and b"origin" not in dict(self.headers)

    def _shed(self) -> None:
        self._shedding = False
        self._refuse(_OVERLOADED, self.parser.get_http_version() == "1.1" and self.parser.should_keep_alive())
        self.on_response_complete()
        if (pause := self._shedder.count_refusal()) and not self.transport.is_closing():
            self.flow.pause_reading()
            self.loop.call_later(pause, self.flow.resume_reading)

    def _head_without_upgrade(self) -> bytes:
        """To parse again. Java's client offers an upgrade to HTTP/2, and httptools then drops the body."""
        start = b"%s %s HTTP/1.1" % (self.parser.get_method(), self.url)
        headers = (b"%s: %s" % header for header in self.headers if header[0] != b"upgrade")
        return b"\r\n".join([start, *headers, b"\r\n"])

    def _give_up(self) -> None:
        refusal = _TOO_LONG if self._header_bytes > _LONGEST_HEAD else _NOT_HTTP
        log(logging.INFO, "unreadable request", status=refusal.status)
        self._refuse(refusal, keep_alive=False)

    def _refuse(self, refusal: RefusalError, keep_alive: bool) -> None:
        self.transport.write(_as_http(refusal, keep_alive))
        if not keep_alive:
            self.transport.close()


@cache
def _as_http(refusal: RefusalError, keep_alive: bool) -> bytes:
    response = refusal.response()
    headers = response.raw_headers + ([] if keep_alive else [(b"connection", b"close")])
    return (
        STATUS_LINE[refusal.status] + b"".join(b"%s: %s\r\n" % h for h in headers) + b"\r\n" + response.body
    )
