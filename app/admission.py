"""Bounds on what one worker takes on: the bodies it reads, the requests that wait, and their time."""

import asyncio
import time
from collections.abc import Callable
from functools import partial

from fastapi import Request
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from query2box.app.errors import RETRY_SOON, RefusalError
from query2box.app.grouping import Groups, Outcome
from query2box.app.guard import PUBLIC_PATHS
from query2box.app.metrics import WAITING
from query2box.app.runner import Runner
from query2box.app.settings import Settings

_LARGE_BODIES = 64  # so many of the largest size may be on their way in at once
_SMALL_BODY = 2**16  # always read, so that stalled uploads cannot lock out ordinary queries
_REFUSALS_A_SECOND = 400
_LONGEST_PAUSE = 0.25  # seconds


class Admission:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._runner = Runner(settings.threads)
        self._turns = asyncio.Semaphore(settings.threads)
        self._groups = Groups()
        self._waiting = self._bytes_arriving = 0

    @property
    def full(self) -> bool:
        return self._waiting >= self._settings.max_queue and self._turns.locked()

    async def run(
        self, request: Request, work: Callable[[bytes], bytes], max_body: int | None = None
    ) -> bytes:
        """Turn the request's body into the reply's. A request takes no place until it has all arrived."""
        ends = time.monotonic() + self._settings.time_limit
        body = await self._read(request, max_body or self._settings.max_body)
        await self._take_turn(request, ends)
        may_block = self._waiting < self._settings.max_queue / 2 and len(body) <= _SMALL_BODY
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
                        raise _overloaded()
        except TimeoutError:
            message = "The request's body did not arrive within the time limit."
            raise RefusalError(408, "body_timeout", message, {"Connection": "close"}) from None
        except ClientDisconnect:
            raise _hung_up() from None
        finally:
            self._bytes_arriving -= len(body)
        return bytes(body)

    async def _take_turn(self, request: Request, ends: float) -> None:
        if not self._turns.locked():
            await self._turns.acquire()
            return
        if self.full:
            raise _overloaded()
        self._count_waiting(+1)
        try:
            async with asyncio.timeout(ends - time.monotonic()):
                await self._turns.acquire()
        except TimeoutError:
            raise _overloaded() from None
        finally:
            self._count_waiting(-1)
        if await request.is_disconnected():
            self._turns.release()
            raise _hung_up()

    def _count_waiting(self, change: int) -> None:
        self._waiting += change
        WAITING.set(self._waiting)


class LoadShedder:
    """Refusals and answers share one interpreter, so refusals must be cheap, and few.

    This comes before routing and reading. It also paces its refusals, as clients that retry at once
    would otherwise keep the worker busy with nothing else.
    """

    def __init__(self, app: ASGIApp, admission: Admission) -> None:
        self._app, self._admission = app, admission
        self._refusal = _overloaded().response()
        self._pausing = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and self._admission.full and scope["path"] not in PUBLIC_PATHS:
            await self._pause()
            await self._refusal(scope, receive, send)
        else:
            await self._app(scope, receive, send)

    async def _pause(self) -> None:
        self._pausing += 1
        try:
            await asyncio.sleep(min(self._pausing / _REFUSALS_A_SECOND, _LONGEST_PAUSE))
        finally:
            self._pausing -= 1


def _too_large(most: int) -> RefusalError:
    return RefusalError(413, "body_too_large", f"A request's body may be at most {most:,} bytes.")


def _overloaded() -> RefusalError:
    return RefusalError(503, "overloaded", "The service is too busy. Try again shortly.", RETRY_SOON)


def _hung_up() -> RefusalError:
    """Nobody reads the reply. The status, nginx's, is for the log and the metrics."""
    return RefusalError(499, "client_gone", "The client hung up.")
