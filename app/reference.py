"""The API reference: the OpenAPI document, and Swagger UI from files on this machine."""

from functools import cache
from importlib.resources import files
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.staticfiles import StaticFiles
from pydantic_core import from_json

from query2box.app.guard import DOCS_ASSETS, PUBLIC_PATHS
from query2box.app.live_model import examples_of
from query2box.app.routes import reply
from query2box.app.serialising import as_json
from query2box.model.engine import Engine
from query2box.model.request import QueryRequest

_SCHEMAS = "#/components/schemas/"
_TEMPLATE = {"query": {"op": "project", "relation": "RELATION", "input": {"op": "entity", "id": "ENTITY"}}}


def add_reference(app: FastAPI, needs_key: bool) -> None:
    app.mount(DOCS_ASSETS, StaticFiles(directory=str(files("fastapi_offline") / "static")))

    @app.get("/docs", include_in_schema=False)
    async def docs() -> Response:
        return get_swagger_ui_html(  # relative addresses also work behind a proxy that adds a prefix
            title=app.title,
            openapi_url="openapi.json",
            swagger_js_url=f".{DOCS_ASSETS}/swagger-ui-bundle.js",
            swagger_css_url=f".{DOCS_ASSETS}/swagger-ui.css",
            swagger_favicon_url=f".{DOCS_ASSETS}/favicon.png",
            swagger_ui_parameters={"tryItOutEnabled": True, "validatorUrl": None},
        )

    @cache
    def without_examples() -> bytes:
        document = app.openapi()
        _describe_bodies(document)
        if needs_key:
            _describe_keys(document)
        return as_json(document)

    @app.get("/openapi.json", include_in_schema=False)
    async def openapi(request: Request) -> Response:
        def describe(engine: Engine, _: bytes) -> object:
            document = from_json(without_examples())
            _add_examples(document["paths"], engine if request.state.trusted else None)
            return document

        return await reply(request, describe)


def _describe_bodies(document: dict[str, Any]) -> None:
    """FastAPI never sees the bodies of queries."""
    schema = QueryRequest.model_json_schema(ref_template=_SCHEMAS + "{model}")
    definitions = schema.pop("$defs")
    document["components"]["schemas"] |= {**definitions, "QueryRequest": schema}
    one = {"$ref": f"{_SCHEMAS}QueryRequest"}
    batch = {
        "type": "object",
        "properties": {"requests": {"type": "array", "items": one}},
        "required": ["requests"],
        "additionalProperties": False,
    }
    for path, body in ("/query", one), ("/query/batch", batch):
        content = {"application/json": {"schema": body}}
        document["paths"][path]["post"]["requestBody"] = {"required": True, "content": content}


def _add_examples(paths: dict[str, Any], engine: Engine | None) -> None:
    """Real examples name real entities, so they need the key."""
    bodies = examples_of(engine) if engine else {"One hop (fill in the ids)": _TEMPLATE}
    one, batch = (paths[path]["post"]["requestBody"]["content"] for path in ("/query", "/query/batch"))
    one["application/json"]["examples"] = {
        title: {"summary": title, "value": body} for title, body in bodies.items()
    }
    batch["application/json"]["example"] = {"requests": list(bodies.values())[:2]}
    if engine:
        id, *_ = paths["/entities/{id}"]["get"]["parameters"]
        id["example"] = engine.model.entities.ids[0]


def _describe_keys(document: dict[str, Any]) -> None:
    document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    for path in document["paths"].keys() - PUBLIC_PATHS:
        for operation in document["paths"][path].values():
            operation["security"] = [{"key": []}]
