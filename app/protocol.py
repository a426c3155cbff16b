"""uvicorn's HTTP/1.1, with our error shape for requests that never reach the application."""

from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from query2box.app.errors import error_response


class Protocol(HttpToolsProtocol):
    def send_400_response(self, msg: str) -> None:
        message = "This is not valid HTTP. Percent-encode spaces and non-ASCII characters in the address."
        response = error_response(400, "invalid_http", message, headers={"Connection": "close"})
        headers = b"".join(b"%s: %s\r\n" % header for header in response.raw_headers)
        self.transport.write(STATUS_LINE[400] + headers + b"\r\n" + response.body)
        self.transport.close()
