"""Bounds on what one worker takes on: the bodies it reads, the requests that wait, and their time."""

import asyncio
import time
from collections.abc import Callable
from functools import partial

from fastapi import Request
from starlette.requests import ClientDisconnect

from query2box.app.errors import RETRY_SOON, RefusalError
from query2box.app.grouping import Groups, Outcome
from query2box.app.metrics import WAITING
from query2box.app.runner import Runner
from query2box.app.settings import Settings

_LARGE_BODIES = 64  # so many of the largest size may be on their way in at once
_SMALL_BODY = 2**16  # always read, so that stalled uploads cannot lock out ordinary queries


class Admission:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._runner = Runner(settings.threads)
        self._turns = asyncio.Semaphore(settings.threads)
        self._groups = Groups()
        self._waiting = self._bytes_arriving = 0

    @property
    def is_busy(self) -> bool:
        """Whether a new request would have to wait."""
        return self._turns.locked()

    @property
    def room(self) -> int:
        """For more requests to wait."""
        return self._settings.max_queue - self._waiting

    async def run(self, request: Request, work: Callable[[bytes], bytes], is_batch: bool = False) -> bytes:
        """Turn the request's body into the reply's. A request takes no place until it has all arrived."""
        ends = time.monotonic() + self._settings.time_limit
        body = await self._read(
            request, self._settings.max_batch_body if is_batch else self._settings.max_body
        )
        await self._take_turn(request, ends)
        # A batch that is cut short replies with what it has, so it cannot be tried on the loop first.
        may_block = not is_batch and len(body) <= _SMALL_BODY and self._waiting < self._settings.max_queue / 2
        try:
            return await self._runner.run(partial(work, body), ends, may_block)
        finally:
            self._turns.release()

    async def run_grouped(self, request: Request, work: Callable[[list[bytes]], list[Outcome]]) -> bytes:
        """As `run`, for work that takes the bodies of all the requests that are waiting for it."""
        ends = time.monotonic() + self._settings.time_limit
        body = await self._read(request, self._settings.max_body)

        async def run(bodies: list[bytes], until: float) -> list[Outcome]:
            return await self._runner.run(partial(work, bodies), until, may_block=False)

        with self._groups.joining(body) as place:
            await self._take_turn(request, ends)
            try:
                return await self._groups.answer(place, body, run, ends)
            finally:
                self._turns.release()

    async def _read(self, request: Request, most: int) -> bytes:
        if (body := request.scope.get("whole_body")) is not None and len(body) <= min(most, _SMALL_BODY):
            return bytes(body)  # most requests: see `Protocol`
        body, room = bytearray(), max(_LARGE_BODIES * self._settings.max_body, 2 * most)
        if float(request.headers.get("content-length", 0)) > most:
            raise _too_large(most)
        try:
            async with asyncio.timeout(self._settings.time_limit):
                async for chunk in request.stream():
                    body += chunk
                    self._bytes_arriving += len(chunk)
                    if len(body) > most:
                        raise _too_large(most)
                    if len(body) > _SMALL_BODY and self._bytes_arriving > room:
                        raise overloaded()
        except TimeoutError:
            message = "The request's body did not arrive within the time limit."
            raise RefusalError(408, "body_timeout", message, {"Connection": "close"}) from None
        except ClientDisconnect:
            raise _hung_up() from None
        finally:
            self._bytes_arriving -= len(body)
        return bytes(body)

    async def _take_turn(self, request: Request, ends: float) -> None:
        if not self.is_busy:
            await self._turns.acquire()
            return
        if not self.room:
            raise overloaded()
        self._count_waiting(+1)
        try:
            async with asyncio.timeout(ends - time.monotonic()):
                await self._turns.acquire()
        except TimeoutError:
            raise overloaded() from None
        finally:
            self._count_waiting(-1)
        if await request.is_disconnected():
            self._turns.release()
            raise _hung_up()

    def _count_waiting(self, change: int) -> None:
        self._waiting += change
        WAITING.set(self._waiting)


def _too_large(most: int) -> RefusalError:
    return RefusalError(413, "body_too_large", f"A request's body may be at most {most:,} bytes.")


def overloaded() -> RefusalError:
    return RefusalError(503, "overloaded", "The service is too busy. Try again shortly.", RETRY_SOON)


def _hung_up() -> RefusalError:
    """Nobody reads the reply. The status, nginx's, is for the log and the metrics."""
    return RefusalError(499, "client_gone", "The client hung up.")
