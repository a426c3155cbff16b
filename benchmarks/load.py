"""Bounded load on `POST /query` at 127.0.0.1. It writes HTTP itself, as httpx costs more than the service."""

import asyncio
import json
import re
import resource
import time
from collections.abc import Callable
from itertools import cycle
from typing import Any, NamedTuple

import uvloop

_LENGTH = re.compile(rb"content-length: (\d+)")
_MOST_CONNECTIONS = 3000
_PATIENCE = 60  # seconds


class Reply(NamedTuple):
    status: int  # 0 where the connection failed
    seconds: float
    head: bytes
    body: bytes


def steady_clients(
    port: int, bodies: list[Any], clients: int, seconds: float, stop: Callable[[], bool] = lambda: False
) -> list[Reply]:
    """Each client asks again as soon as it has a reply, which finds what the service can do."""

    async def client(pool: _Pool, ends: float) -> None:
        while time.monotonic() < ends and not stop():
            await pool.ask()

    async def run() -> list[Reply]:
        pool, ends = _Pool(port, bodies), time.monotonic() + seconds
        await asyncio.gather(*(client(pool, ends) for _ in range(clients)))
        return pool.close()

    return uvloop.run(run())


def steady_arrivals(port: int, bodies: list[Any], rate: float, seconds: float) -> list[Reply]:
    """Requests arrive at this rate, however the earlier ones fared."""
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 65_536), most_files))

    async def run() -> list[Reply]:
        pool, started = _Pool(port, bodies), time.monotonic()
        async with asyncio.TaskGroup() as group:
            for number in range(round(rate * seconds)):
                if (early := started + number / rate - time.monotonic()) > 0:
                    await asyncio.sleep(max(early, 0.001))
                group.create_task(pool.ask())
        return pool.close()

    return uvloop.run(run())


def raw_request(body: bytes, length: int | None = None) -> bytes:
    length = len(body) if length is None else length
    return b"POST /query HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s" % (length, body)


class _Pool:
    def __init__(self, port: int, bodies: list[Any]) -> None:
        self._port = port
        self._requests = cycle([raw_request(json.dumps(body).encode()) for body in bodies])
        self._idle: list[tuple[asyncio.StreamReader, asyncio.StreamWriter]] = []
        self._room = asyncio.Semaphore(_MOST_CONNECTIONS)
        self._replies: list[Reply] = []

    async def ask(self) -> None:
        started = time.perf_counter()
        try:
            async with asyncio.timeout(_PATIENCE), self._room:
                head, body = await self._exchange()
            self._replies.append(Reply(int(head[9:12]), time.perf_counter() - started, head, body))
        except (OSError, EOFError) as error:
            self._replies.append(Reply(0, time.perf_counter() - started, b"", repr(error).encode()))

    def close(self) -> list[Reply]:
        for _, writer in self._idle:
            writer.close()
        return self._replies

    async def _exchange(self) -> tuple[bytes, bytes]:
        reader, writer = (
            self._idle.pop() if self._idle else await asyncio.open_connection("127.0.0.1", self._port)
        )
        writer.write(next(self._requests))
        head = await reader.readuntil(b"\r\n\r\n")
        body = await reader.readexactly(int(_LENGTH.findall(head)[0]))
        self._idle.append((reader, writer))
        return head, body
