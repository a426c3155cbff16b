"""The body of `POST /query/batch`, and its reply."""

from typing import Any

from pydantic import BaseModel
from pydantic_core import to_json

from query2box.app.errors import ErrorReply
from query2box.model.engine import Engine
from query2box.model.errors import QueryError, quoted
from query2box.model.limits import check_deadline
from query2box.model.replies import QueryResult
from query2box.model.request import parse_json, parse_request

_SHAPE = 'A batch is {"requests": [...]}, with a body of POST /query in each slot.'


class BatchResult(BaseModel):
    results: list[QueryResult | ErrorReply]


def answer_batch(engine: Engine, body: bytes, most: int) -> bytes:
    slots = []
    for data in _requests(parse_json(body), most):
        check_deadline()
        try:
            slots.append(to_json(engine.answer(parse_request(data))))
        except QueryError as error:
            slots.append(to_json(ErrorReply.of(error)))
    return b'{"results":[%b]}' % b",".join(slots)


def _requests(batch: Any, most: int) -> list[Any]:
    if not isinstance(batch, dict):
        raise QueryError("invalid_value", _SHAPE)
    if (unknown := next((field for field in batch if field != "requests"), None)) is not None:
        raise QueryError("unknown_field", f"No field {quoted(unknown)} here. {_SHAPE}", unknown[:100])
    if not isinstance(requests := batch.get("requests"), list):
        raise QueryError("invalid_value" if batch else "missing_field", _SHAPE, "requests")
    if len(requests) > most:
        message = f"A batch may hold {most:,} requests, and this has {len(requests):,}. Split it."
        raise QueryError("too_many_requests", message, "requests")
    return requests
