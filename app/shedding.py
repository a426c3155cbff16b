"""Which requests `Protocol` refuses by itself, as they would only find the queue full.

Refusals and answers share one interpreter. Through the application, a flood's refusals would fill each turn
of the event loop, and as the loop accepts one connection a turn, probes would wait behind the whole flood.
"""

import asyncio
import logging
import time

from query2box.app.admission import Admission
from query2box.app.guard import PUBLIC_PATHS
from query2box.app.logs import log
from query2box.app.metrics import REQUESTS

_SPARED = frozenset(path.encode() for path in PUBLIC_PATHS)
_REFUSALS_A_SECOND = 4000
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.01, 0.25  # seconds


class Shedder:
    def __init__(self, admission: Admission) -> None:
        self._admission = admission
        self._arriving = 0  # let through in this turn of the loop, and not yet in the queue
        self._unlogged = 0
        self._paid_until = 0.0
        self._refusals = REQUESTS.labels("unrouted", 503)

    def refuses(self, url: bytes) -> bool:
        if not self._admission.is_busy or url.partition(b"?")[0] in _SPARED:
            return False
        if self._arriving >= self._admission.room:
            return True
        self._arriving += 1
        asyncio.get_running_loop().call_soon(self._arrive)
        return False

    def count_refusal(self) -> float:
        """Returns how long to leave the connection unread, so that clients that retry at once are slowed."""
        self._refusals.inc()
        if not self._unlogged:
            asyncio.get_running_loop().call_later(1, self._log)
        self._unlogged += 1
        now = time.monotonic()
        pause = min(max(self._paid_until - now, 0) + 1 / _REFUSALS_A_SECOND, _LONGEST_PAUSE)
        self._paid_until = now + pause
        return pause if pause >= _SHORTEST_PAUSE else 0

    def _arrive(self) -> None:
        self._arriving -= 1

    def _log(self) -> None:
        log(logging.WARNING, "overloaded", refused=self._unlogged)
        self._unlogged = 0
