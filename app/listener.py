"""The listening socket."""

import errno
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from query2box.model.errors import SettingError, quoted

_UNREAD_REPLY = 75_000  # milliseconds; a client that stops reading would otherwise keep its reply in memory


def bind(host: str, port: int) -> socket.socket:
    """Bound but not listening, so that connections are refused until the model is ready."""
    with explained(host, port), ExitStack() as on_failure:
        # IPv4 first, where a name has both.
        family, kind, protocol, _, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        listener = on_failure.enter_context(socket.socket(family, kind, protocol))
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        if hasattr(socket, "TCP_USER_TIMEOUT"):  # Linux, where each connection inherits it
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, _UNREAD_REPLY)
        listener.bind(address)
        on_failure.pop_all()
    return listener


def base_url(listener: socket.socket) -> str:
    """One that works from this machine."""
    host, port, *_ = listener.getsockname()
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


@contextmanager
def explained(host: str, port: int) -> Iterator[None]:
    try:
        yield
    except (OSError, UnicodeError) as error:
        if isinstance(error, OSError) and error.errno == errno.EADDRINUSE:
            raise SettingError(f"Port {port} on {host} is in use. Choose another with --port.") from None
        raise SettingError(f"Cannot listen on {quoted(host)}, port {port}: {error}.") from None
