"""The console's page and files, which are public, and its look-ups, which need the key like any data."""

from os import PathLike
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles

from query2box.app.console.lookups import labels, next_steps, training_curve
from query2box.app.guard import CONSOLE_ASSETS
from query2box.app.live_model import examples_of
from query2box.app.routes import reply
from query2box.model.request import parse_json, parse_request

_HERE = Path(__file__).parent
_POLICY = [
    "default-src 'none'",
    *(f"{kind}-src 'self'" for kind in ("script", "style", "img", "connect")),
    *(f"{place} 'none'" for place in ("base-uri", "form-action", "frame-ancestors")),
    # The browser then refuses to parse any string as HTML, so no slip can turn a label into markup.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
]
_REVALIDATE = {"Cache-Control": "no-cache"}  # or an upgrade would mix old modules with new
_PAGE_HEADERS = {"Content-Security-Policy": "; ".join(_POLICY), "Referrer-Policy": "no-referrer"}


class _Assets(StaticFiles):
    def file_response(self, full_path: str | PathLike[str], *args: Any, **options: Any) -> Response:
        response = super().file_response(full_path, *args, **options)
        response.headers.update(_REVALIDATE)
        return response


def add_console(app: FastAPI, model_folder: Path) -> None:
    app.mount(CONSOLE_ASSETS, _Assets(directory=_HERE / "static"))
    page = (_HERE / "index.html").read_bytes()

    @app.get("/", include_in_schema=False)
    async def console() -> Response:
        return HTMLResponse(page, headers=_PAGE_HEADERS | _REVALIDATE)

    @app.get("/console/examples", include_in_schema=False)
    async def get_examples(request: Request) -> Response:
        return await reply(request, lambda engine, _: examples_of(engine))

    @app.get("/console/curve", include_in_schema=False)
    async def get_curve(request: Request) -> Response:
        return await reply(request, lambda engine, _: training_curve(engine, model_folder))

    @app.post("/console/labels", include_in_schema=False)
    async def get_labels(request: Request) -> Response:
        return await reply(request, lambda engine, body: labels(engine, parse_json(body)))

    @app.post("/console/steps", include_in_schema=False)
    async def get_steps(request: Request) -> Response:
        return await reply(request, lambda engine, body: next_steps(engine, parse_request(parse_json(body))))
