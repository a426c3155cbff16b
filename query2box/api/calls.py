"""What the two clients share: each call as data, the errors that replies stand for, and when to try again."""

import random
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from itertools import islice
from typing import Any, Generic, TypeVar
from urllib.parse import quote

import httpx

from query2box.api.requests import Question, given, to_request
from query2box.api.results import Result
from query2box.model.errors import NotFoundError, Query2BoxError, QueryError, attempt, quoted
from query2box.model.replies import Entity, EntityDetails, EntityList, ModelInfo, Relation, RelationList
from query2box.model.request import QueryRequest
from query2box.sparql import REPLY_TYPE

Reply = TypeVar("Reply")
Outcome = httpx.Response | httpx.RequestError

_BUSY = {429, 502, 503, 504}
_PASSING = httpx.NetworkError, httpx.ConnectTimeout, httpx.RemoteProtocolError
_FIRST_PAUSE = 0.25  # seconds; it doubles
_LONGEST_PAUSE = 60


class ServiceError(Query2BoxError):
    """The service did not answer, through no fault of the query. `status` is None if nothing replied."""

    def __init__(self, code: str, message: str, status: int | None = None) -> None:
        super().__init__(code, message, status)
        self.code, self.message, self.status = code, message, status

    def __str__(self) -> str:
        return self.message


class AuthenticationError(ServiceError):
    """The API key is missing or wrong."""


class UnavailableError(ServiceError):
    """The service is busy, or cannot be reached, and the retries are spent."""


@dataclass(frozen=True)
class Call(Generic[Reply]):
    method: str
    path: str
    read: Callable[[Any], Reply]  # from the reply's JSON
    arguments: dict[str, Any] = field(default_factory=dict)  # for httpx

    def finish(self, outcome: Outcome) -> Reply:
        if isinstance(outcome, httpx.RequestError):
            cause = str(outcome) or type(outcome).__name__
            raise UnavailableError("unreachable", f"No reply from {_address(outcome)}: {cause}.") from outcome
        try:
            if not outcome.is_success:
                raise _error(outcome.status_code, outcome.json()["error"])
            return self.read(outcome.json())
        except (ValueError, LookupError, TypeError):  # a proxy's page, or some other service
            status = outcome.status_code
            message = f"{_address(outcome)} gave no query2box reply, but {status} {quoted(outcome.text)}."
            raise _service_error(status, "unexpected_reply", message) from None


def pause(outcome: Outcome, attempt: int) -> float | None:
    """Seconds to wait before trying again, or None not to. No call changes anything, so any may repeat."""
    backoff = min(_FIRST_PAUSE * 2.0 ** min(attempt, 8), _LONGEST_PAUSE) * random.uniform(0.5, 1)
    if isinstance(outcome, httpx.RequestError):
        return backoff if isinstance(outcome, _PASSING) else None
    asked = _retry_after(outcome.headers.get("retry-after", ""))
    # Added, so that clients that were refused together do not all come back together.
    return asked + backoff if outcome.status_code in _BUSY and asked <= _LONGEST_PAUSE else None


def _retry_after(header: str) -> float:
    with suppress(ValueError):
        return max(0, float(header))
    with suppress(ValueError):
        return max(0, parsedate_to_datetime(header).timestamp() - time.time())
    return 0


def _error(status: int, error: Mapping[str, Any]) -> Query2BoxError:
    if status == 404 and error["code"] != "unknown_route":
        return NotFoundError(error["code"], error["message"], error.get("path"))
    if status in (400, 413, 422):
        return _query_error(error)
    return _service_error(status, error["code"], error["message"])


def _query_error(error: Mapping[str, Any]) -> QueryError:
    return QueryError(error["code"], error["message"], error.get("path"))


def _service_error(status: int, code: str, message: str) -> ServiceError:
    if status == 401:
        return AuthenticationError(code, "The service needs a valid key: Client(url, api_key=...).", status)
    return (UnavailableError if status in _BUSY else ServiceError)(code, message, status)


def _address(outcome: Outcome) -> str:
    return str(outcome.request.url.copy_with(userinfo=b"", query=None))


def query(question: Question, options: Mapping[str, Any]) -> Call[Result]:
    return Call("POST", "query", Result.model_validate, {"json": _body(to_request(question, options))})


def batches(
    questions: Iterable[Question], size: int, options: Mapping[str, Any]
) -> Iterator[Call[list[Result | QueryError]]]:
    shared, waiting = given(options), iter(questions)
    while requests := [attempt(to_request, question, shared) for question in islice(waiting, max(size, 1))]:
        yield _batch(requests)


def _batch(requests: list[QueryRequest | QueryError]) -> Call[list[Result | QueryError]]:
    def read(reply: Any) -> list[Result | QueryError]:
        slots = list(reversed(reply["results"]))
        return [each if isinstance(each, QueryError) else _slot(slots.pop()) for each in requests]

    bodies = [_body(each) for each in requests if not isinstance(each, QueryError)]
    return Call("POST", "query/batch", read, {"json": {"requests": bodies}})


def _slot(slot: Any) -> Result | QueryError:
    return _query_error(slot["error"]) if "error" in slot else Result.model_validate(slot)


def _body(request: QueryRequest) -> dict[str, Any]:
    try:
        return request.model_dump(exclude_defaults=True)
    except ValueError:  # pydantic takes hundreds of levels for a cycle
        raise QueryError("too_deep", "The request is nested far too deeply.", "query") from None


def sparql(text: str, method: str | None) -> Call[Result]:
    headers = {"Content-Type": "application/sparql-query", "Accept": REPLY_TYPE}
    arguments = {"content": text, "headers": headers, "params": given({"method": method})}
    return Call("POST", "sparql", Result.model_validate, arguments)


def entity(id: str, **parameters: Any) -> Call[EntityDetails]:
    path = "entities/" + quote(id, safe="").replace(".", "%2E")  # or the id ".." would leave the path
    return Call("GET", path, EntityDetails.model_validate, {"params": given(parameters)})


def find_entities(text: str, limit: int) -> Call[list[Entity]]:
    arguments = {"params": {"q": text, "limit": limit}}
    return Call("GET", "entities", lambda reply: EntityList.model_validate(reply).entities, arguments)


def find_relations(text: str, limit: int | None) -> Call[list[Relation]]:
    arguments = {"params": given({"q": text, "limit": limit})}
    return Call("GET", "relations", lambda reply: RelationList.model_validate(reply).relations, arguments)


def info() -> Call[ModelInfo]:
    return Call("GET", "model", ModelInfo.model_validate)
