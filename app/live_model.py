"""The engine that a worker answers with, and how a new one takes its place."""

import ctypes
import logging
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from query2box.app.copies import ModelCopies
from query2box.app.logs import log
from query2box.app.metrics import LOADED_AT, RELOADS
from query2box.app.settings import Settings
from query2box.model.engine import Engine
from query2box.model.errors import ModelError, QueryError
from query2box.model.examples import example_requests
from query2box.model.request import parse_request

_POLL_SECONDS = 0.5
_RETRY_SECONDS = 60  # for causes that leave the files as they are, such as a full disk

_examples: WeakKeyDictionary[Engine, dict[str, dict[str, Any]]] = WeakKeyDictionary()


class LiveModel:
    """A request reads `engine` once, so that no answer mixes two models."""

    def __init__(self, settings: Settings, folder: Path) -> None:
        self._source = settings.model
        self._copies = ModelCopies(settings.model, folder, partial(_load_warm, settings))
        self._examined: object = None
        self._retry_at = float("inf")
        self.engine = self._copies.load_current()
        _return_freed_memory()
        LOADED_AT.set_to_current_time()

    def watch(self) -> None:
        for outcome in ("loaded", "rejected"):
            RELOADS.labels(outcome)  # an alert on a rise needs the zero before it
        while True:
            time.sleep(_POLL_SECONDS)
            self.refresh()

    def refresh(self) -> None:
        try:
            engine = self._new_engine()
        except Exception as error:  # whatever the new files hold, the old model keeps serving
            self._retry_at = time.monotonic() + _RETRY_SECONDS
            RELOADS.labels("rejected").inc()
            trace = None if isinstance(error, ModelError) else error
            log(logging.ERROR, "model rejected", trace, cause=str(error), serving=self.engine.model.id)
            return
        if engine is not None:
            self.engine = engine
            _return_freed_memory()
            RELOADS.labels("loaded").inc()
            LOADED_AT.set_to_current_time()
            log(logging.INFO, "model loaded", model=engine.model.id)

    def _new_engine(self) -> Engine | None:
        if self._copies.current_id() != self.engine.model.id:  # another worker got there first
            return self._copies.load_current()
        files = _fingerprint(self._source)
        if files == self._examined and time.monotonic() < self._retry_at:
            return None
        self._examined, self._retry_at = files, float("inf")
        return self._copies.load_if_new()


def examples_of(engine: Engine) -> dict[str, dict[str, Any]]:
    """Found once for each model, as that reads much of its graph."""
    if engine not in _examples:
        _examples[engine] = example_requests(engine.model)
    return _examples[engine]


def _fingerprint(folder: Path) -> object:
    """Changes when any file does, so that a model caught halfway through a copy gets another look."""
    try:
        files = {file.name: file.stat() for file in folder.iterdir()}
    except OSError as error:
        return error.errno
    return {name: (file.st_ino, file.st_size, file.st_ctime_ns) for name, file in files.items()}


def _return_freed_memory() -> None:
    """glibc would hold on to what building an index, and dropping the old one, has freed."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def _load_warm(settings: Settings, folder: Path) -> Engine:
    """Run every kernel once, so that no request waits for the compiler."""
    engine = Engine.load(folder, settings.index, settings.device, settings)
    examples = examples_of(engine)
    for body in examples.values():
        with suppress(QueryError):  # the limits may be tighter than an example
            engine.answer(parse_request({**body, "top_k": 1}))
            engine.answer(parse_request({"query": body["query"], "radius": 0}))
    with suppress(QueryError):  # once is enough for `beam`, which is slow on a large graph
        options = {"method": "beam", "top_k": 1, "exclude_known": True, "explain": True}
        engine.answer(parse_request({**examples["Two hops"], **options}))
    engine.catalog.find_entities("warm")
    engine.catalog.find_relations("warm")
    engine.catalog.find_relations(limit=1)
    return engine
