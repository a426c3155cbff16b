"""Who may ask. It runs before routing, so a new route needs a key unless it is listed here."""

from functools import lru_cache
from hashlib import sha256
from hmac import compare_digest
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.types import ASGIApp, Receive, Scope, Send

from query2box.app.errors import error_response
from query2box.app.headers import header
from query2box.app.settings import Settings
from query2box.model.errors import quoted

DOCS_ASSETS = "/docs/assets"
CONSOLE_ASSETS = "/console/assets"
PUBLIC_PATHS = frozenset({"/", "/livez", "/readyz", "/metrics", "/docs", "/openapi.json"})
_PUBLIC_FOLDERS = (f"{DOCS_ASSETS}/", f"{CONSOLE_ASSETS}/")

_NEEDS_KEY = "Send a valid API key, as the header 'Authorization: Bearer KEY'."


class KeyGuard:
    """Sets `request.state.trusted`, for public routes that show more to those who may see data."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        # Digests are all one length, so the time that a comparison takes says nothing about a key.
        self._digests = [sha256(key.get_secret_value().encode()).digest() for key in settings.api_keys]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] != "lifespan":
            trusted = not self._digests or self._has_key(header(scope, b"authorization"))
            scope.setdefault("state", {})["trusted"] = trusted
            if not (trusted or scope["path"] in PUBLIC_PATHS or scope["path"].startswith(_PUBLIC_FOLDERS)):
                app = error_response(401, "unauthorized", _NEEDS_KEY, headers={"WWW-Authenticate": "Bearer"})
        await app(scope, receive, send)

    def _has_key(self, authorization: str) -> bool:
        scheme, _, key = authorization.partition(" ")
        offered = sha256(key.encode("latin-1").strip()).digest()
        matches = sum(compare_digest(offered, digest) for digest in self._digests)
        return scheme.lower() == "bearer" and matches > 0


class HostGuard:
    """Against DNS rebinding: a web page that points its own name at us still sends that name as `Host`."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._names = {"localhost", *(name.lower() for name in settings.allowed_hosts)}
        self._allows = lru_cache(16)(self._is_allowed)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] != "lifespan":
            host = header(scope, b"host", "localhost")
            if not self._allows(host):
                message = f"This service does not answer to {quoted(host)}. Add the name to --allowed-hosts."
                app = error_response(421, "unknown_host", message)
        await app(scope, receive, send)

    def _is_allowed(self, host: str) -> bool:
        try:
            name = urlsplit(f"//{host}").hostname or ""
            if name not in self._names:
                ip_address(name)  # an address involves no DNS
        except ValueError:
            return False
        return True
