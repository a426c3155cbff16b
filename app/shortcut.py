"""`POST /query` goes straight to its endpoint: the framework's inner layers have nothing to add but time."""

from fastapi import Request
from fastapi.routing import APIRoute
from starlette.types import ASGIApp, Receive, Scope, Send

from query2box.app.errors import EXPECTED_ERRORS, explain_error


class Shortcut:
    """The innermost middleware. The route stays in the router too, for the reference and for a 405."""

    def __init__(self, app: ASGIApp, route: APIRoute) -> None:
        self._app, self._route = app, route

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "POST" or scope["path"] != self._route.path:
            await self._app(scope, receive, send)
            return
        scope["route"], request = self._route, Request(scope, receive)
        try:
            response = await self._route.endpoint(request)
        except EXPECTED_ERRORS as error:
            response = await explain_error(request, error)
        await response(scope, receive, send)
