"""Reading a request's header in middleware, where Starlette's `Headers` would cost more than the check."""

from starlette.types import Scope


def header(scope: Scope, name: bytes, default: str = "") -> str:
    for key, value in scope["headers"]:
        if key == name:
            return str(value, "latin-1")
    return default
