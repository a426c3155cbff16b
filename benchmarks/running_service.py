"""A real `query2box serve` on loopback, for the service's benchmarks and tests."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import httpx
import psutil

Result = TypeVar("Result")
SERVE = [sys.executable, "-m", "query2box", "serve"]


def eventually(check: Callable[[], Result | None], seconds: float = 180) -> Result:
    """The first true result. The limit is only there to end a run that has gone wrong."""
    ends = time.monotonic() + seconds
    while not (result := check()):
        if time.monotonic() > ends:
            raise TimeoutError(f"Nothing after {seconds} s.")
        time.sleep(0.02)
    return result


class RunningService:
    def __init__(self, process: subprocess.Popen[bytes], log: Path) -> None:
        self.process, self._log = process, log
        self.url: str = eventually(self._ready)["url"]
        self.port = httpx.URL(self.url).port or 80
        # A new connection each time, so that requests spread over the workers.
        fresh = httpx.Limits(max_keepalive_connections=0)
        self.http = httpx.Client(base_url=self.url, timeout=60, limits=fresh, trust_env=False)

    def log_text(self) -> str:
        return self._log.read_text()

    def logged(self, message: str) -> list[dict[str, Any]]:
        lines = (line for line in self.log_text().split("\n")[:-1] if f'"message": "{message}"' in line)
        return [json.loads(line) for line in lines]

    def workers(self) -> list[psutil.Process]:
        parent = psutil.Process(self.process.pid)
        alive = (child for child in parent.children() if child.status() != psutil.STATUS_ZOMBIE)
        return [child for child in alive if "--multiprocessing-fork" in child.cmdline()] or [parent]

    def memory(self) -> int:
        """The workers' resident bytes."""
        return sum(worker.memory_info().rss for worker in self.workers())

    def private_memory(self) -> int:
        """The workers' resident bytes, less the mapped files that they can share: the model and libraries."""
        return self.memory() - sum(worker.memory_info().shared for worker in self.workers())

    def metric(self, series: str) -> float:
        lines = self.http.get("/metrics").text.splitlines()
        return next((float(line.split()[-1]) for line in lines if line.startswith(f"{series} ")), 0.0)

    def _ready(self) -> dict[str, Any] | None:
        if self.process.poll() is not None:
            raise RuntimeError(f"The service exited:\n{self.log_text()}")
        return next(iter(self.logged("ready")), None)


@contextmanager
def running_service(model: Path, *options: object, **variables: str) -> Iterator[RunningService]:
    command = [*SERVE, str(model), "--host", "127.0.0.1", "--port", "0", *map(str, options)]
    with (
        tempfile.NamedTemporaryFile("a") as log,
        subprocess.Popen(command, stderr=log, env=os.environ | variables) as process,
    ):
        try:
            service = RunningService(process, Path(log.name))
            with service.http:
                yield service
        finally:
            process.terminate()
