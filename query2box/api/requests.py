"""Every way to write a request in Python, read into the one `QueryRequest`."""

import math
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any, Literal, TypedDict

from query2box.api.builder import Query
from query2box.model.errors import QueryError
from query2box.model.request import Method, QueryRequest, parse_request

Question = Query | QueryRequest | Mapping[str, Any]  # the last is a node, or a whole body for `POST /query`


class Options(TypedDict, total=False):
    """The options of a request. None means the default."""

    method: Method | None
    top_k: int | None
    radius: float | Literal["auto"] | None
    exclude_known: bool | None
    types: Iterable[str] | None
    among: Iterable[str] | None
    explain: bool | None


def to_request(question: Question, options: Mapping[str, Any]) -> QueryRequest:
    """The options override a body's own."""
    body: dict[str, Any]
    match question:
        case Query():
            body = {"query": question.node}
        case QueryRequest():
            body = dict(question)
        case Mapping():
            body = {"query": dict(question)} if "op" in question else dict(question)
        case _:
            message = "A request is an object with a 'query', or a query built from entity(id)."
            hint = " For SPARQL, call sparql()." if isinstance(question, str) else ""
            raise QueryError("invalid_value", message + hint)
    return parse_request(given(body) | given(options))


def given(options: Mapping[str, Any]) -> dict[str, Any]:
    """Those that are set, as JSON would hold them: a set, an array or a data frame's column is a list."""
    values = {name: value for name, value in options.items() if value is not None}
    for name in values.keys() & {"types", "among"}:
        if isinstance(names := values[name], Iterable):
            values[name] = [names] if isinstance(names, str) else list(names)
    top_k = values.get("top_k")
    if isinstance(top_k, Real) and not isinstance(top_k, bool) and top_k % 1 == 0:
        values["top_k"] = math.floor(top_k)  # from a data frame, it may be NumPy's integer, or 3.0
    return values
