"""Where a request's work runs: on the event loop while that is harmless, and otherwise in a thread.

Handing a typical query to a thread and back adds about a quarter to its cost. But while work runs on the
loop, no probe is answered and no request is refused, so only quick work may, and only under light load.
"""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

from query2box.model.errors import TimeLimitError
from query2box.model.limits import deadline

Result = TypeVar("Result")

_QUICK = 0.01  # seconds


class Runner:
    def __init__(self, threads: int) -> None:
        self._threads = ThreadPoolExecutor(threads, "engine")
        self._on_loop = asyncio.Lock()
        self._last_was_quick = True  # on a large graph nothing is, and trying would only waste time

    async def run(self, work: Callable[[], Result], ends: float, may_block: bool) -> Result:
        """The work has no side effects, so it can be abandoned and run again."""
        loop = asyncio.get_running_loop()
        if may_block and self._last_was_quick:
            await self._on_loop.acquire()
            # The loop accepts one connection a turn. Two turns after each piece of work let a flood reach
            # our queue, and be refused, where it would otherwise wait unseen in the kernel's.
            loop.call_soon(loop.call_soon, self._on_loop.release)
            with suppress(TimeLimitError):
                return self._until(min(ends, time.monotonic() + _QUICK), work)
        return await loop.run_in_executor(self._threads, self._until, ends, work)

    def _until(self, ends: float, work: Callable[[], Result]) -> Result:
        started = time.thread_time()
        try:
            with deadline(ends):
                return work()
        finally:
            self._last_was_quick = time.thread_time() - started < _QUICK / 2
