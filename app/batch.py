"""The body of `POST /query/batch`, and its reply."""

from collections.abc import Callable, Iterator
from typing import Any

from pydantic import BaseModel

from query2box.app.errors import ErrorReply
from query2box.app.grouping import Outcome
from query2box.app.serialising import as_json
from query2box.model.engine import Engine
from query2box.model.errors import QueryError, TimeLimitError, attempt, quoted
from query2box.model.replies import QueryResult
from query2box.model.request import QueryRequest, parse_json, parse_request

_SHAPE = 'A batch is {"requests": [...]}, with a body of POST /query in each slot.'
_LONGEST_REPLY = 2**28  # bytes
_OUT_OF_TIME = QueryError("time_limit", "The batch ran out of time before this was answered. Send it again.")
_OUT_OF_ROOM = QueryError("reply_too_large", "The batch's reply was full before this. Send it again.")


class BatchResult(BaseModel):
    results: list[QueryResult | ErrorReply]


def answer_batch(engine: Engine, body: bytes, most: int) -> bytes:
    """Whatever is answered in time is kept, and each slot after that says why it is not."""
    requests = _requests(parse_json(body), most)
    slots: list[bytes] = []
    size, cause = 0, _OUT_OF_ROOM
    try:
        for outcome in _answer_each(engine, requests, parse_request):
            slots.append(_slot(outcome))
            if (size := size + len(slots[-1])) > _LONGEST_REPLY:
                break
    except TimeLimitError:
        if not slots:
            raise
        cause = _OUT_OF_TIME
    slots += [_slot(cause)] * (len(requests) - len(slots))
    return b'{"results":[%b]}' % b",".join(slots)


def answer_group(engine: Engine, bodies: list[bytes]) -> list[Outcome]:
    """Bodies of `POST /query`."""
    return list(_answer_each(engine, bodies, lambda body: parse_request(parse_json(body))))


def _answer_each(engine: Engine, items: list[Any], parse: Callable[[Any], QueryRequest]) -> Iterator[Outcome]:
    for outcome in engine.replies(attempt(parse, item) for item in items):
        yield outcome if isinstance(outcome, QueryError) else as_json(outcome)


def _slot(outcome: Outcome) -> bytes:
    return as_json(ErrorReply.of(outcome)) if isinstance(outcome, QueryError) else outcome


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
