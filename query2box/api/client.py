"""Clients of the HTTP service, with the calls that `Engine` has. Nothing here imports torch."""

import asyncio
import time
from collections.abc import Iterable
from itertools import count
from typing import Any, Self, Unpack

import httpx

from query2box.api import calls
from query2box.api.calls import Call, Outcome, Reply
from query2box.api.requests import Options, Question
from query2box.api.results import Result
from query2box.model.errors import QueryError, SettingError
from query2box.model.replies import Entity, EntityDetails, ModelInfo, Relation
from query2box.model.request import Method

_LOCAL = "http://localhost:8000"


def _connection(url: str, api_key: str | None, http_options: dict[str, Any]) -> dict[str, Any]:
    headers = httpx.Headers(http_options.get("headers"))
    if key := (api_key or "").strip():
        if not (key.isascii() and key.isprintable()):  # httpx's own complaint would repeat the key
            raise SettingError("api_key must be one line of ASCII text.")
        headers["Authorization"] = f"Bearer {key}"
    try:
        address = httpx.URL(url if "://" in url else f"http://{url}")
    except httpx.InvalidURL as error:
        raise SettingError(f"url must be an address such as {_LOCAL}. {error}.") from None
    return {"timeout": 30, **http_options, "base_url": address, "headers": headers}


class Client:
    """Threads may share one. Further options go to `httpx.Client`: `timeout`, `verify`, `proxy`, and so on.

    A call is tried `retries` more times while the service is busy or unreachable.
    """

    def __init__(
        self, url: str = _LOCAL, api_key: str | None = None, *, retries: int = 3, **http_options: Any
    ) -> None:
        self._http, self._retries = httpx.Client(**_connection(url, api_key, http_options)), retries

    def query(self, query: Question, **options: Unpack[Options]) -> Result:
        return self._send(calls.query(query, options))

    def query_many(
        self, queries: Iterable[Question], batch_size: int = 100, **options: Unpack[Options]
    ) -> list[Result | QueryError]:
        """In order. A query that cannot be answered has its error in its place."""
        return [each for call in calls.batches(queries, batch_size, options) for each in self._send(call)]

    def sparql(self, text: str, method: Method | None = None) -> Result:
        """Known answers only, unless `method` asks for predictions."""
        return self._send(calls.sparql(text, method))

    def entity(
        self, id: str, relation: str | None = None, limit: int = 20, offset: int = 0, embedding: bool = False
    ) -> EntityDetails:
        """An entity and its facts. `limit` and `offset` page within each relation's group."""
        return self._send(
            calls.entity(id, relation=relation, limit=limit, offset=offset, embedding=embedding)
        )

    def find_entities(self, text: str = "", limit: int = 20) -> list[Entity]:
        """The best matches by id or label, forgiving case, accents and typos."""
        return self._send(calls.find_entities(text, limit))

    def find_relations(self, text: str = "", limit: int | None = None) -> list[Relation]:
        """The best matches by id or label; with no text, all of them."""
        return self._send(calls.find_relations(text, limit))

    def info(self) -> ModelInfo:
        return self._send(calls.info())

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _send(self, call: Call[Reply]) -> Reply:
        for attempt in count():
            try:
                outcome: Outcome = self._http.request(call.method, call.path, **call.arguments)
            except httpx.RequestError as error:
                outcome = error
            if attempt >= self._retries or (seconds := calls.pause(outcome, attempt)) is None:
                break
            time.sleep(seconds)
        return call.finish(outcome)


class AsyncClient:
    """`Client`, with each call awaited."""

    def __init__(
        self, url: str = _LOCAL, api_key: str | None = None, *, retries: int = 3, **http_options: Any
    ) -> None:
        self._http, self._retries = httpx.AsyncClient(**_connection(url, api_key, http_options)), retries

    async def query(self, query: Question, **options: Unpack[Options]) -> Result:
        return await self._send(calls.query(query, options))

    async def query_many(
        self, queries: Iterable[Question], batch_size: int = 100, **options: Unpack[Options]
    ) -> list[Result | QueryError]:
        batches = calls.batches(queries, batch_size, options)
        return [each for call in batches for each in await self._send(call)]

    async def sparql(self, text: str, method: Method | None = None) -> Result:
        return await self._send(calls.sparql(text, method))

    async def entity(
        self, id: str, relation: str | None = None, limit: int = 20, offset: int = 0, embedding: bool = False
    ) -> EntityDetails:
        call = calls.entity(id, relation=relation, limit=limit, offset=offset, embedding=embedding)
        return await self._send(call)

    async def find_entities(self, text: str = "", limit: int = 20) -> list[Entity]:
        return await self._send(calls.find_entities(text, limit))

    async def find_relations(self, text: str = "", limit: int | None = None) -> list[Relation]:
        return await self._send(calls.find_relations(text, limit))

    async def info(self) -> ModelInfo:
        return await self._send(calls.info())

    async def aclose(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def _send(self, call: Call[Reply]) -> Reply:
        for attempt in count():
            try:
                outcome: Outcome = await self._http.request(call.method, call.path, **call.arguments)
            except httpx.RequestError as error:
                outcome = error
            if attempt >= self._retries or (seconds := calls.pause(outcome, attempt)) is None:
                break
            await asyncio.sleep(seconds)
        return call.finish(outcome)
