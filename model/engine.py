"""The one engine behind the service, the command line and the Python API."""

import time
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

from query2box.model.arrays import Flags, Floats, Ids
from query2box.model.calibration import query_terms, typical_of
from query2box.model.catalog import Catalog
from query2box.model.devices import DeviceName, choose_device
from query2box.model.distance import BoxUnion
from query2box.model.dnf import check_boxable, to_dnf
from query2box.model.errors import QueryError
from query2box.model.flat_index import FlatIndex
from query2box.model.folder import load_model
from query2box.model.graph import contains
from query2box.model.hop_answers import HopAnswers
from query2box.model.limits import Limits
from query2box.model.query import Query, has_negation
from query2box.model.radius import auto_radius, neighbourhood_size
from query2box.model.replies import Answer, BranchBox, ModelInfo, QueryResult
from query2box.model.request import Method, QueryRequest
from query2box.model.resolve import describe, resolve
from query2box.model.scan_index import ScanIndex
from query2box.model.trained import TrainedModel

IndexName = Literal["auto", "flat"]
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
        points, alpha = model.points, model.architecture.alpha
        self.index = FlatIndex(points, alpha) if index == "flat" else ScanIndex(points, model.codes)
        self._device = choose_device(device)
        self._boxes = model.box_model().to(self._device)
        self._hops = HopAnswers(model)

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
            device=self._device.type,
            index=self.index.name,
            training=model.training,
            validation=model.validation,
        )

    def answer(self, request: QueryRequest) -> QueryResult:
        started = time.perf_counter()
        top_k = self._top_k(request)
        query = resolve(request, self.model.entities, self.model.relations, self.limits)
        method = self._method(request, query)
        allowed = self._allowed(request)
        known = self.model.graph.answers(query)
        known_allowed = known if allowed is None else known[allowed[known]]
        if method == "box":
            found = self._by_boxes(request, query, known, allowed, top_k)
        else:
            listed = known[:0] if request.exclude_known else known_allowed
            found = self._by_hops(request, method, query, known, listed, allowed, top_k)
        return QueryResult(
            method=method,
            model=self.model.id,
            known_total=len(known_allowed),
            **found,
            took_ms=round(1000 * (time.perf_counter() - started), 3),
        )

    def _top_k(self, request: QueryRequest) -> int:
        most = self.limits.max_top_k
        if request.top_k is None:
            return min(most, 10 if request.radius is None else 1000)
        if request.top_k > most:
            raise QueryError("top_k_too_large", f"'top_k' may be at most {most:,}.", "top_k")
        return request.top_k

    def _method(self, request: QueryRequest, query: Query) -> Method:
        method = request.method or ("beam" if has_negation(query) else "box")
        if method == "box":
            check_boxable(query, self.limits)
        elif request.radius is not None:
            raise QueryError(
                "needs_box", "'radius' works only with method 'box', and without 'not'.", "radius"
            )
        return method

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

    def _by_hops(
        self,
        request: QueryRequest,
        method: Method,
        query: Query,
        known: Ids,
        listed: Ids,
        allowed: Flags | None,
        top_k: int,
    ) -> dict[str, Any]:
        """`listed` are the known answers that pass the filters."""
        answers = self._hops.known(query, listed[:top_k], request.explain)
        predicts = method == "beam" and len(listed) < top_k
        if predicts:
            answers += self._hops.predicted(query, known, allowed, top_k - len(listed), request.explain)
        return {
            "answers": answers,
            "truncated": method == "exact" and len(listed) > top_k,
            "approximate": predicts and self._hops.approximate,
        }

    def _by_boxes(
        self, request: QueryRequest, query: Query, known: Ids, allowed: Flags | None, top_k: int
    ) -> dict[str, Any]:
        entities = self.model.entities
        if request.exclude_known:
            allowed = np.ones(len(entities), np.bool_) if allowed is None else allowed
            allowed[known] = False
        boxes = self._boxes.embed_union(branches := to_dnf(query))
        radius = self._auto_radius(query, boxes, known) if request.radius == "auto" else request.radius
        if radius is None:
            hits = self.index.search(boxes, top_k, allowed=allowed)
        else:  # one more than is wanted shows whether the range was cut short
            hits = self.index.search(boxes, top_k + 1, radius, allowed)
        found = hits.entities[:top_k]
        is_known, distances = contains(known, found), hits.distances[:top_k]
        probabilities = self._probabilities(query, boxes, known, distances, is_known)
        rows = zip(found.tolist(), is_known.tolist(), distances.tolist(), probabilities, strict=True)
        answers = [
            Answer(id=entities.ids[entity], label=entities.label(entity), known=k, distance=d, probability=p)
            for entity, k, d, p in rows
        ]
        return {
            "approximate": False,  # both indexes read every entity
            "answers": answers,
            "truncated": len(hits.entities) > top_k,
            "radius": radius,
            "boxes": self._explain(branches, boxes, found, answers) if request.explain else None,
        }

    def _probabilities(
        self, query: Query, boxes: BoxUnion, known: Ids, distances: Floats, is_known: Flags
    ) -> list[float | None]:
        curve, model = self.model.calibration.box, self.model
        if not curve.is_fitted or is_known.all():
            return [1.0 if flag else None for flag in is_known.tolist()]
        known_costs = boxes.distances(model.points, typical_of(known))
        terms = query_terms(query, len(known), known_costs, model.links.exposure)
        return np.where(is_known, 1, curve.probabilities(terms, distances)).tolist()  # type: ignore[no-any-return]

    def _auto_radius(self, query: Query, boxes: BoxUnion, known: Ids) -> float:
        if not self.model.calibration.box.is_fitted:
            message = "Too few facts were held out to teach this model a radius. Give a number, or 'top_k'."
            raise QueryError("no_auto_radius", message, "radius")
        entities, distances = self.index.search(boxes, neighbourhood_size(len(known)))
        probabilities = self._probabilities(query, boxes, known, distances, contains(known, entities))
        return auto_radius(distances, np.array(probabilities), len(known))

    def _explain(
        self, branches: list[Query], boxes: BoxUnion, found: Ids, answers: list[Answer]
    ) -> list[BranchBox]:
        """Mark each answer with its nearest branch, and describe the branches."""
        model = self.model
        nearest = np.argmin([box.distances(model.points, found) for box in boxes.split()], axis=0)
        for answer, branch in zip(answers, nearest.tolist(), strict=True):
            answer.branch = branch
        return [
            BranchBox(query=describe(branch, model.entities, model.relations), center=center, offset=offset)
            for branch, center, offset in zip(
                branches, boxes.centers.tolist(), boxes.offsets.tolist(), strict=True
            )
        ]


def _first_places(names: list[str]) -> dict[str, int]:
    places: dict[str, int] = {}
    for place, name in enumerate(names):
        places.setdefault(name, place)
    return places
