"""The ASGI application, put together."""

from importlib.metadata import version

from fastapi import FastAPI
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware

from query2box.app.admission import Admission
from query2box.app.console.routes import add_console
from query2box.app.errors import EXPECTED_ERRORS, explain_error
from query2box.app.guard import HostGuard, KeyGuard
from query2box.app.live_model import LiveModel
from query2box.app.observer import Observer
from query2box.app.reference import add_reference
from query2box.app.routes import QUERY_ROUTE, Service, router
from query2box.app.settings import Settings
from query2box.app.shedding import Shedder
from query2box.app.shortcut import Shortcut
from query2box.app.sparql import router as sparql_router


def create_app(settings: Settings, model: LiveModel) -> FastAPI:
    app = FastAPI(
        title="query2box",
        summary="Answers multi-hop questions over an incomplete knowledge graph.",
        version=version("query2box"),
        routes=[*router.routes, *sparql_router.routes],  # `include_router` would match each request twice
        telemetry={"tracing": False, "metrics": False, "logs": False},
        openapi_url=None,
        redirect_slashes=False,
        middleware=_middleware(settings),
        exception_handlers=dict.fromkeys(EXPECTED_ERRORS, explain_error),
    )
    admission = Admission(settings)
    app.state.service = Service(settings, model, admission)
    app.state.shedder = Shedder(admission)
    add_reference(app, needs_key=bool(settings.api_keys))
    add_console(app, settings.model)
    return app


def _middleware(settings: Settings) -> list[Middleware]:
    """Outermost first."""
    layers = [Middleware(Observer)]
    if not settings.api_keys and (settings.on_loopback or settings.allowed_hosts):
        layers.append(Middleware(HostGuard, settings))
    if settings.cors_origins:  # before the keys, as a browser's preflight carries none
        cors = Middleware(
            CORSMiddleware,
            allow_origins=settings.cors_origins,
            allow_methods=["GET", "POST"],
            allow_headers=["Authorization", "X-Request-ID"],
            expose_headers=["Retry-After", "X-Request-ID"],
        )
        layers.append(cors)
    return [*layers, Middleware(KeyGuard, settings), Middleware(Shortcut, QUERY_ROUTE)]
