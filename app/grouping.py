"""On a GPU, queries that are waiting at the same time are answered as one batch. None waits for company."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager

from query2box.model.errors import QueryError, TimeLimitError

Outcome = bytes | QueryError
Place = asyncio.Future[Outcome | None]  # None tells a request to run alone
Run = Callable[[list[bytes], float], Awaitable[list[Outcome]]]  # some bodies, and when to give up

_LONGEST_GROUP = 0.25  # seconds; after that each runs alone, so that a slow query fails no other


class Groups:
    """Requests queue as usual. The first whose turn comes answers all that are waiting."""

    def __init__(self) -> None:
        self._waiting: dict[Place, bytes] = {}

    @contextmanager
    def joining(self, body: bytes) -> Iterator[Place]:
        place: Place = asyncio.Future()
        self._waiting[place] = body
        try:
            yield place
        finally:
            self._waiting.pop(place, None)

    async def answer(self, place: Place, body: bytes, run: Run, ends: float) -> bytes:
        if place in self._waiting:
            await self._lead(run, min(ends, time.monotonic() + _LONGEST_GROUP))
        outcome = await place or (await run([body], ends))[0]
        if isinstance(outcome, QueryError):
            raise outcome
        return outcome

    async def _lead(self, run: Run, ends: float) -> None:
        group, self._waiting = self._waiting, {}
        outcomes: dict[Place, Outcome] = {}
        try:
            if len(group) > 1:
                outcomes = dict(zip(group, await run(list(group.values()), ends), strict=True))
        except TimeLimitError:
            pass
        finally:
            for place in group:
                if not place.cancelled():
                    place.set_result(outcomes.get(place))
