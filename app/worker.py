"""What a process does before it takes its first request."""

import gc
import signal
import threading
from pathlib import Path
from types import FrameType

import torch
from fastapi import FastAPI

from query2box.app.application import create_app
from query2box.app.live_model import LiveModel
from query2box.app.metrics import WORKERS
from query2box.app.routes import Service
from query2box.app.settings import Settings


def start_worker(settings: Settings, scratch: Path) -> FastAPI:
    torch.set_num_threads(1)  # requests are what run in parallel
    model = LiveModel(settings, scratch / "models")
    app = create_app(settings, model)
    if settings.watch:
        threading.Thread(target=model.watch, name="watch", daemon=True).start()
    _drain_on_sigterm(app.state.service)
    WORKERS.set(1)
    gc.collect()
    gc.freeze()  # or each full collection stalls requests while it walks torch's and numba's objects
    gc.set_threshold(20_000)  # a batch holds thousands of objects at once, and none in a cycle
    return app


def _drain_on_sigterm(service: Service) -> None:
    """uvicorn does the draining, but does not tell the application, whose readiness probe must fail."""
    drain = signal.getsignal(signal.SIGTERM)

    def note_and_drain(number: int, frame: FrameType | None) -> None:
        service.draining = True
        if callable(drain):
            drain(number, frame)

    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, note_and_drain)
