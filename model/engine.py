"""The one engine behind the service, the command line and the Python API."""

import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Self

import numpy as np

from query2box.model.arrays import Flags
from query2box.model.asks import Ask, Located
from query2box.model.backend import choose_backend
from query2box.model.box_answers import BoxAnswers
from query2box.model.catalog import Catalog
from query2box.model.devices import DeviceName, IndexName
from query2box.model.dnf import check_boxable, to_dnf
from query2box.model.errors import QueryError, attempt
from query2box.model.folder import load_model
from query2box.model.hop_answers import HopAnswers
from query2box.model.limits import Limits, check_deadline
from query2box.model.query import has_negation
from query2box.model.replies import ModelInfo, QueryResult, Reply
from query2box.model.request import QueryRequest
from query2box.model.resolve import resolve
from query2box.model.trained import TrainedModel

_DEFAULT_LIMITS = Limits()


class Engine:
    """It never changes once built, so any number of threads may share it."""

    def __init__(
        self,
        model: TrainedModel,
        index: IndexName = "auto",
        device: DeviceName = "auto",
        limits: Limits = _DEFAULT_LIMITS,
    ) -> None:
        self.model, self.limits = model, limits
        self.catalog = Catalog(model)
        self._backend = choose_backend(model, index, device)
        self.index, self._hops = self._backend.index, HopAnswers(model, limits)
        self._boxes = BoxAnswers(model, self._backend, self._hops)

    @classmethod
    def load(
        cls,
        folder: Path | str,
        index: IndexName = "auto",
        device: DeviceName = "auto",
        limits: Limits = _DEFAULT_LIMITS,
    ) -> Self:
        return cls(load_model(Path(folder)), index, device, limits)

    def info(self) -> ModelInfo:
        model = self.model
        return ModelInfo(
            id=model.id,
            format_version=model.format_version,
            entities=len(model.entities),
            relations=len(model.relations),
            facts=model.graph.fact_count,
            dim=model.architecture.dim,
            alpha=model.architecture.alpha,
            device=self._backend.device,
            index=self.index.name,
            recall=self.index.recall,
            training=model.training,
            validation=model.validation,
        )

    def answer(self, request: QueryRequest) -> QueryResult:
        return QueryResult(**self.reply(request))

    def answer_many(self, requests: Iterable[QueryRequest]) -> list[QueryResult | QueryError]:
        """What `answer` gives each, or the error that it raises, in order, and in less time."""
        return [r if isinstance(r, QueryError) else QueryResult(**r) for r in self.replies(requests)]

    def reply(self, request: QueryRequest) -> Reply:
        """As `answer`, for a caller that will only turn it into JSON."""
        started = time.perf_counter()
        ask = self._ask(request)
        located = next(self._boxes.locate([ask])) if ask.method == "box" else None
        return self._reply(ask, located, started)

    def replies(self, requests: Iterable[QueryRequest | QueryError]) -> Iterator[Reply | QueryError]:
        """As `answer_many`, for the same caller. A request that did not parse may be its error."""
        earlier: Iterable[Reply | QueryError] = ()
        for asks, started in self._in_groups(requests):
            located = self._boxes.locate([a for a in asks if isinstance(a, Ask) and a.method == "box"])
            share = (time.perf_counter() - started) / max(1, len(asks))
            yield from earlier  # while the index searches for these
            earlier = self._replies(asks, located, share)
        yield from earlier

    def _in_groups(
        self, requests: Iterable[QueryRequest | QueryError]
    ) -> Iterator[tuple[list[Ask | QueryError], float]]:
        """Each with the moment that work on it began."""
        asks: list[Ask | QueryError] = []
        nodes, started = 0, time.perf_counter()
        for request in requests:
            check_deadline()
            asks.append(ask := request if isinstance(request, QueryError) else attempt(self._ask, request))
            nodes += ask.nodes if isinstance(ask, Ask) else 0
            if nodes + len(asks) >= self._backend.nodes_at_once:
                yield asks, started
                asks, nodes, started = [], 0, time.perf_counter()
        yield asks, started

    def _replies(
        self, asks: list[Ask | QueryError], located: Iterator[Located], share: float
    ) -> Iterator[Reply | QueryError]:
        for ask in asks:
            check_deadline()
            if isinstance(ask, QueryError):
                yield ask
            else:
                started = time.perf_counter() - share
                yield attempt(self._reply, ask, next(located) if ask.method == "box" else None, started)

    def _ask(self, request: QueryRequest) -> Ask:
        top_k = self._top_k(request)
        query = resolve(request, self.model.entities, self.model.relations, self.limits)
        method = request.method or ("beam" if has_negation(query) else "box")
        if method == "box":
            branches, nodes = check_boxable(query, self.limits)
            return Ask(request, query, method, top_k, to_dnf(query) if branches > 1 else [query], nodes)
        if request.radius is not None:
            message = "'radius' works only with method 'box', and without 'not'."
            raise QueryError("needs_box", message, "radius")
        return Ask(request, query, method, top_k, [], 0)

    def _reply(self, ask: Ask, located: Located | None, started: float) -> Reply:
        allowed, known = self._allowed(ask.request), self.model.graph.answers(ask.query)
        known_allowed = known if allowed is None else known[allowed[known]]
        if located:
            found = self._boxes.found(ask, located, known, allowed)
        else:
            found = self._hops.found(ask, known, known_allowed, allowed)
        took_ms = round(1000 * (time.perf_counter() - started), 3)
        heading = {"method": ask.method, "model": self.model.id, "known_total": len(known_allowed)}
        return {**heading, "took_ms": took_ms, **found}

    def _top_k(self, request: QueryRequest) -> int:
        most = self.limits.max_top_k
        if request.top_k is None:
            return min(most, 10 if request.radius is None else 1000)
        if request.top_k > most:
            raise QueryError("top_k_too_large", f"'top_k' may be at most {most:,}.", "top_k")
        return request.top_k

    def _allowed(self, request: QueryRequest) -> Flags | None:
        entities, allowed = self.model.entities, None
        if request.types is not None:
            allowed = np.zeros(len(entities), np.bool_)
            for name, i in _first_places(request.types).items():
                allowed[entities.of_type(name, f"types[{i}]")] = True
        if request.among is not None:
            listed = np.zeros(len(entities), np.bool_)
            for id, i in _first_places(request.among).items():
                listed[entities.position(id, f"among[{i}]")] = True
            allowed = listed if allowed is None else allowed & listed
        return allowed


def _first_places(names: list[str]) -> dict[str, int]:
    places: dict[str, int] = {}
    for place, name in enumerate(names):
        places.setdefault(name, place)
    return places
