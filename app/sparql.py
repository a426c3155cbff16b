"""`/sparql`: the query operation of the SPARQL 1.1 Protocol."""

from contextlib import suppress
from typing import get_args
from urllib.parse import parse_qsl

from fastapi import APIRouter, Request, Response

from query2box.app.errors import RefusalError
from query2box.app.routes import Service
from query2box.app.routes import router as main_router
from query2box.app.serialising import as_json
from query2box.model.errors import QueryError, quoted
from query2box.model.request import Method, QueryRequest
from query2box.sparql import REPLY_TYPE
from query2box.sparql.errors import InvalidSparqlError, invalid, unsupported
from query2box.sparql.formats import serialise
from query2box.sparql.select import select

_MEDIA_TYPES = {
    "json": "application/sparql-results+json",
    "csv": "text/csv",
    "tsv": "text/tab-separated-values",
    "xml": "application/sparql-results+xml",
    "reply": REPLY_TYPE,
}
_FORMATS = {media_type: format for format, media_type in _MEDIA_TYPES.items()} | {
    **dict.fromkeys(["application/json", "application/*", "*/*"], "json"),
    **dict.fromkeys(["application/xml", "text/xml"], "xml"),
    "text/*": "csv",
}
_REFUSED = {
    **dict.fromkeys(QueryRequest.model_fields.keys() - {"query", "method"}, "POST /query takes it."),
    **dict.fromkeys(["default-graph-uri", "named-graph-uri"], "A model is one graph."),
    "update": "A model is read-only.",
}
_FORM = "application/x-www-form-urlencoded"
_MOST_FIELDS = 100

router = APIRouter(responses=main_router.responses)


async def sparql(request: Request) -> Response:
    """Answer a SELECT of one variable: from the known facts, or with predictions if `method` asks."""
    service: Service = request.app.state.service
    format = "json"

    def answer(body: bytes) -> bytes:
        nonlocal format
        parameters = _parameters(request, body)
        format = _format(parameters.get("format"), request.headers.get("accept") or "*/*")
        selection = select(service.model.engine, parameters["query"], method=parameters.get("method"))
        return as_json(selection.result) if format == "reply" else serialise(selection, format)

    try:
        content = await service.admission.run(request, answer)
    except InvalidSparqlError as error:
        raise RefusalError(400, error.code, error.message) from None
    return Response(content, headers={"Vary": "Accept"}, media_type=_MEDIA_TYPES[format])


def _parameters(request: Request, body: bytes) -> dict[str, str]:
    """Clients send others of their own, so only those that would change the answers are refused."""
    is_form = request.headers.get("content-type", "").lower().startswith(_FORM)
    fields = _fields(request.scope["query_string"]) + _in_body(body, is_form)
    names = [name for name, _ in fields]
    for name in names:
        if name in _REFUSED:
            raise unsupported(f"The parameter '{name}'", _REFUSED[name])
    if names.count("query") != 1:
        raise invalid("Send one SPARQL query: as the parameter 'query', or as the body of a POST.")
    return dict(fields)


def _in_body(body: bytes, is_form: bool) -> list[tuple[str, str]]:
    """`curl -d 'SELECT ...'` calls its body a form too. A form's braces are encoded, or follow `query=`."""
    if is_form and (b"{" not in body or b"query=" in body.partition(b"{")[0]):
        return _fields(body)
    return [("query", _decoded(body))] if body else []


def _fields(encoded: bytes) -> list[tuple[str, str]]:
    try:
        return parse_qsl(_decoded(encoded), errors="strict", max_num_fields=_MOST_FIELDS)
    except ValueError:
        raise invalid(f"Send at most {_MOST_FIELDS} parameters, percent-encoded from UTF-8.") from None


def _decoded(text: bytes) -> str:
    try:
        return text.decode("utf-8-sig")
    except UnicodeError:
        raise invalid("The query is not text in UTF-8.") from None


def _format(named: str | None, accept: str) -> str:
    if named and (format := _FORMATS.get(named, named)) in _MEDIA_TYPES:
        return format
    if named:
        raise QueryError("invalid_value", f"No format {quoted(named)}. Use json, csv, tsv or xml.", "format")
    offers = []
    for offer in accept.lower().replace(" ", "").split(","):
        media_type, weight = offer.partition(";")[0], 1.0
        with suppress(ValueError):
            weight = float(offer.partition(";q=")[2])
        if media_type in _FORMATS and weight > 0:
            offers.append((weight, "*" not in media_type, _FORMATS[media_type]))
    if not offers:
        raise RefusalError(406, "not_acceptable", f"Accept one of {', '.join(_MEDIA_TYPES.values())}.")
    return max(offers, key=lambda offer: offer[:2])[2]


def _described(name: str, description: str, required: bool = False, **schema: object) -> dict[str, object]:
    parameter = {"name": name, "in": "query", "description": description, "required": required}
    return parameter | {"schema": {"type": "string", **schema}}


_OPTIONS = [
    _described("method", "`box` or `beam` adds predictions.", enum=get_args(Method), default="exact"),
    _described("format", "In place of the `Accept` header.", enum=list(_MEDIA_TYPES)),
]
_TEXT = {"schema": {"type": "string"}}
_BODY = {"required": True, "content": {"application/sparql-query": _TEXT, "text/plain": _TEXT}}
_INPUTS: dict[str, dict[str, object]] = {
    "GET": {"parameters": [_described("query", "A SELECT of one variable.", required=True), *_OPTIONS]},
    "POST": {"parameters": _OPTIONS, "requestBody": _BODY},
}
for _method, _inputs in _INPUTS.items():
    router.add_api_route(
        "/sparql",
        sparql,
        methods=[_method],
        operation_id=f"sparql_{_method.lower()}",
        response_class=Response,
        responses={200: {"content": {media_type: {} for media_type in _MEDIA_TYPES.values()}}},
        openapi_extra=_inputs,
    )
