"""The one engine behind the service, the command line and the Python API."""

import time
from pathlib import Path
from typing import Any, Literal

import numpy as np

from query2box.model.arrays import Flags, Ids
from query2box.model.catalog import Catalog
from query2box.model.devices import DeviceName, choose_device
from query2box.model.distance import BoxUnion
from query2box.model.dnf import check_boxable, to_dnf
from query2box.model.errors import QueryError
from query2box.model.flat_index import FlatIndex
from query2box.model.folder import load_model
from query2box.model.graph import contains
from query2box.model.limits import Limits
from query2box.model.query import Query
from query2box.model.radius import auto_radius, neighbourhood_size
from query2box.model.replies import Answer, BranchBox, ModelInfo, QueryResult
from query2box.model.request import QueryRequest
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

    @classmethod
    def load(
        cls,
        folder: Path | str,
        index: IndexName = "auto",
        device: DeviceName = "auto",
        limits: Limits = _DEFAULT_LIMITS,
    ) -> "Engine":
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
        self._check_method(request, query)
        allowed = self._allowed(request)
        known = self.model.graph.answers(query)
        known_allowed = known if allowed is None else known[allowed[known]]
        if request.method == "exact":
            found = self._exact(known[:0] if request.exclude_known else known_allowed, top_k)
        else:
            found = self._by_boxes(request, to_dnf(query), known, allowed, top_k)
        return QueryResult(
            method=request.method,
            model=self.model.id,
            known_total=len(known_allowed),
            approximate=False,  # both indexes read every entity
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

    def _check_method(self, request: QueryRequest, query: Query) -> None:
        if request.method == "box":
            check_boxable(query, self.limits)
        elif request.radius is not None or request.explain:
            option = "explain" if request.explain else "radius"
            raise QueryError("needs_box", f"'{option}' works only with method 'box'.", option)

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

    def _exact(self, known: Ids, top_k: int) -> dict[str, Any]:
        entities = self.model.entities
        answers = [
            Answer(id=entities.ids[entity], label=entities.label(entity), known=True, distance=None)
            for entity in known[:top_k].tolist()
        ]
        return {"answers": answers, "truncated": len(known) > top_k}

    def _by_boxes(
        self, request: QueryRequest, branches: list[Query], known: Ids, allowed: Flags | None, top_k: int
    ) -> dict[str, Any]:
        entities = self.model.entities
        if request.exclude_known:
            allowed = np.ones(len(entities), np.bool_) if allowed is None else allowed
            allowed[known] = False
        boxes = self._boxes.embed_union(branches)
        radius = self._auto_radius(boxes, known) if request.radius == "auto" else request.radius
        if radius is None:
            hits = self.index.search(boxes, top_k, allowed=allowed)
        else:  # one more than is wanted shows whether the range was cut short
            hits = self.index.search(boxes, top_k + 1, radius, allowed)
        found = hits.entities[:top_k]
        rows = zip(found.tolist(), contains(known, found).tolist(), hits.distances.tolist(), strict=False)
        answers = [
            Answer(id=entities.ids[entity], label=entities.label(entity), known=is_known, distance=distance)
            for entity, is_known, distance in rows
        ]
        return {
            "answers": answers,
            "truncated": len(hits.entities) > top_k,
            "radius": radius,
            "boxes": self._explain(branches, boxes, found, answers) if request.explain else None,
        }

    def _auto_radius(self, boxes: BoxUnion, known: Ids) -> float:
        weights = self.model.radius_weights
        if not len(weights):
            message = "Too few facts were held out to teach this model a radius. Give a number, or 'top_k'."
            raise QueryError("no_auto_radius", message, "radius")
        near = self.index.search(boxes, neighbourhood_size(len(known)))
        return auto_radius(near.distances, contains(known, near.entities), len(known), weights)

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
