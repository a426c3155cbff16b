"""uvicorn's HTTP/1.1, with a bound on headers, and our error shape for what never reaches the application."""

import asyncio
from typing import cast

from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from query2box.app.errors import error_response

_LONGEST_HEAD = 2**16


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
    _header_bytes = 0  # what has arrived since the last piece of a body, or the end of a request

    def data_received(self, data: bytes) -> None:
        """httptools would keep headers of any size, and before any key is checked."""
        if self._header_bytes > _LONGEST_HEAD:
            self._refuse(431, "headers_too_large", f"Headers may be at most {_LONGEST_HEAD:,} bytes.")
        else:
            self._header_bytes += len(data)
            super().data_received(data)

    def on_headers_complete(self) -> None:
        super().on_headers_complete()
        if self.scope["method"] == "POST" and self.scope["path"] == "/query" and not self.expect_100_continue:
            self.cycle.transport = cast(asyncio.Transport, _OneWrite(self.transport))

    def on_body(self, body: bytes) -> None:
        self._header_bytes = 0
        if (b"content-length", b"%d" % len(body)) in self.headers:  # so no timer is needed to wait for it
            cast(dict[str, object], self.scope)["whole_body"] = body
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._header_bytes = 0
        super().on_message_complete()

    def send_400_response(self, msg: str) -> None:
        message = "This is not valid HTTP. Percent-encode spaces and non-ASCII characters in the address."
        self._refuse(400, "invalid_http", message)

    def _refuse(self, status: int, code: str, message: str) -> None:
        response = error_response(status, code, message, headers={"Connection": "close"})
        headers = b"".join(b"%s: %s\r\n" % header for header in response.raw_headers)
        self.transport.write(STATUS_LINE[status] + headers + b"\r\n" + response.body)
        self.transport.close()
