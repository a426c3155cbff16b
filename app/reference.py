"""The API reference: the OpenAPI document, and Swagger UI from files on this machine."""

from copy import deepcopy
from importlib.resources import files
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.staticfiles import StaticFiles

from query2box.app.guard import DOCS_ASSETS, PUBLIC_PATHS
from query2box.app.routes import reply
from query2box.model.engine import Engine
from query2box.model.examples import example_requests
from query2box.model.request import QueryRequest
from query2box.model.trained import TrainedModel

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

    @app.get("/openapi.json", include_in_schema=False)
    async def openapi(request: Request) -> Response:
        def describe(engine: Engine, _: bytes) -> dict[str, Any]:
            document = deepcopy(app.openapi())
            _describe_inputs(document, engine.model if request.state.trusted else None)
            if needs_key:
                _describe_keys(document)
            return document

        return await reply(request, describe)


def _describe_inputs(document: dict[str, Any], model: TrainedModel | None) -> None:
    """FastAPI never sees the bodies of queries. Real examples name real entities, so they need the key."""
    schema = QueryRequest.model_json_schema(ref_template=_SCHEMAS + "{model}")
    definitions = schema.pop("$defs")
    document["components"]["schemas"] |= {**definitions, "QueryRequest": schema}
    bodies = example_requests(model) if model else {"One hop (fill in the ids)": _TEMPLATE}
    content = {
        "schema": {"$ref": f"{_SCHEMAS}QueryRequest"},
        "examples": {title: {"summary": title, "value": body} for title, body in bodies.items()},
    }
    paths = document["paths"]
    paths["/query"]["post"]["requestBody"] = {"required": True, "content": {"application/json": content}}
    requests = {"type": "array", "items": content["schema"]}
    batch = {
        "schema": {
            "type": "object",
            "properties": {"requests": requests},
            "required": ["requests"],
            "additionalProperties": False,
        },
        "example": {"requests": list(bodies.values())[:2]},
    }
    paths["/query/batch"]["post"]["requestBody"] = {"required": True, "content": {"application/json": batch}}
    if model:
        id, *_ = paths["/entities/{id}"]["get"]["parameters"]
        id["example"] = model.entities.ids[0]


def _describe_keys(document: dict[str, Any]) -> None:
    document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    for path in document["paths"].keys() - PUBLIC_PATHS:
        for operation in document["paths"][path].values():
            operation["security"] = [{"key": []}]
