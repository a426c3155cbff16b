"""Running the service: from settings to a socket that answers, until a signal ends it."""

import logging
import math
import resource
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from socket import socket

from starlette.types import ASGIApp
from uvicorn import Config, Server

from query2box.app.listener import base_url, bind, explained
from query2box.app.logs import log, log_config
from query2box.app.scratch import scratch_folder
from query2box.app.settings import Settings
from query2box.app.supervisor import supervise
from query2box.model.errors import SettingError


def serve(settings: Settings, on_ready: Callable[[str], None] | None = None) -> None:
    """Serve until SIGTERM or Ctrl-C. `on_ready` gets the base URL, in a thread, once it answers."""
    _check_model_exists(settings.model)
    _check_exposure(settings)
    _allow_many_connections()
    with (
        _stopping_quietly(),
        bind(settings.host, settings.port) as listener,
        scratch_folder(settings.scratch) as scratch,
    ):
        config = _config(settings, partial(_start, settings, scratch, listener))
        url = base_url(listener)

        def announce() -> None:
            log(logging.INFO, "ready", url=url, host=settings.host, workers=settings.workers)
            if on_ready:
                threading.Thread(target=on_ready, args=[url], daemon=True).start()

        if settings.workers == 1:
            _SoleWorker(config, announce).run([listener])
        else:
            supervise(config, listener, scratch, announce)
        log(logging.INFO, "stopped")


def _check_model_exists(folder: Path) -> None:
    """The commonest mistake is reported first. The workers find anything else that is wrong with a model."""
    with suppress(OSError):
        if (folder / "model.json").exists():
            return
    from query2box.model.folder import read_manifest  # late, as it imports numba

    read_manifest(folder)


def _check_exposure(settings: Settings) -> None:
    if not (settings.on_loopback or settings.api_keys or settings.open):
        raise SettingError(
            f"On {settings.host}, anyone who reaches the port could read the graph. Set QUERY2BOX_API_KEYS "
            "to one or more secret keys, or allow that with --open (QUERY2BOX_OPEN=true)."
        )


def _allow_many_connections() -> None:
    """At the usual limit of 1,024 open files, a crowd would get reset connections in place of 503s."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(OSError, ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 65_536)), hard))


def _config(settings: Settings, start: Callable[[], ASGIApp]) -> Config:
    return Config(
        start,
        factory=True,
        workers=settings.workers,
        http="query2box.app.protocol:Protocol",
        ws="none",
        lifespan="off",
        proxy_headers=False,
        server_header=False,
        access_log=False,
        log_config=log_config(settings.log_level),
        timeout_keep_alive=75,  # longer than a load balancer's usual 60, so that it is the one to close
        timeout_lame_duck=settings.drain_delay,
        timeout_graceful_shutdown=math.ceil(settings.time_limit) + 5,
        timeout_worker_healthcheck=60,  # importing torch can outlast the default
    )


def _start(settings: Settings, scratch: Path, listener: socket) -> ASGIApp:
    from query2box.app.worker import start_worker  # only in the processes that answer

    app = start_worker(settings, scratch)
    with explained(settings.host, settings.port):  # another service may have taken the port meanwhile
        listener.listen()
    return app


class _SoleWorker(Server):
    def __init__(self, config: Config, on_ready: Callable[[], None]) -> None:
        super().__init__(config)
        self._on_ready = on_ready

    async def main_loop(self) -> None:
        self._on_ready()
        await super().main_loop()


@contextmanager
def _stopping_quietly() -> Iterator[None]:
    """uvicorn raises the signal again once it has drained. As an exception, it lets us clean up."""
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        yield
