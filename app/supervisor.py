"""Several workers on one socket. uvicorn replaces those that die; this process never imports torch."""

import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from socket import socket
from typing import cast

from prometheus_client.multiprocess import mark_process_dead
from starlette.types import ASGIApp
from uvicorn.config import STARTUP_FAILURE, Config
from uvicorn.supervisors import Multiprocess

from query2box.app.logs import log
from query2box.model.errors import Query2BoxError


def supervise(config: Config, listener: socket, scratch: Path, on_ready: Callable[[], None]) -> None:
    """`config.app` is a factory, which each worker calls."""
    metrics, failure = scratch / "metrics", scratch / "failure"
    metrics.mkdir()
    os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(metrics)  # workers read it as they import the client
    config.app = partial(_start_child, cast(Callable[[], ASGIApp], config.app), failure)
    try:
        _Supervisor(config, listener, failure, on_ready).run()
    finally:
        del os.environ["PROMETHEUS_MULTIPROC_DIR"]
    if failure.exists():
        raise Query2BoxError(failure.read_text())


class _Supervisor(Multiprocess):
    def __init__(self, config: Config, listener: socket, failure: Path, on_ready: Callable[[], None]) -> None:
        super().__init__(config, [listener])
        self._failure = failure
        self._on_ready: Callable[[], None] | None = on_ready
        self._pids: set[int | None] = set()

    def keep_subprocess_alive(self) -> None:
        for process in self.processes:
            process.child_conn.close()  # or a health check of a dying worker would wait out its whole timeout
        super().keep_subprocess_alive()
        if self._failure.exists():
            self.should_exit.set()
        if self.should_exit.is_set():
            return
        pids = {process.pid for process in self.processes}
        for pid in self._pids - pids:
            mark_process_dead(pid)  # type: ignore[no-untyped-call]
            log(logging.WARNING, "worker gone", worker=pid)
        self._pids = pids
        if self._on_ready and all(process.is_ready(timeout=1) for process in self.processes):
            self._on_ready()
            self._on_ready = None

    def terminate_all(self) -> None:
        super().terminate_all()
        for listener in self.sockets:  # or the kernel would go on accepting connections that nobody serves
            listener.close()


def _start_child(start: Callable[[], ASGIApp], failure: Path) -> ASGIApp:
    """A worker that cannot start leaves the reason for the supervisor, which says it once and stops."""
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    try:
        return start()
    except Exception as error:
        if not isinstance(error, Query2BoxError):
            log(logging.ERROR, "worker failed to start", error)
        failure.write_text(str(error))
        sys.exit(STARTUP_FAILURE)


def _stop_with_parent() -> None:
    """An orphan would hold the port for ever."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
