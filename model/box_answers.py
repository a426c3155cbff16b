"""The answers of `box`: the entities nearest to a query's boxes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from query2box.model.arrays import Flags, Floats, Ids
from query2box.model.asks import Ask, Located
from query2box.model.backend import Backend
from query2box.model.calibration import query_terms, typical_of
from query2box.model.distance import BoxUnion
from query2box.model.errors import QueryError
from query2box.model.graph import contains
from query2box.model.hop_answers import HopAnswers
from query2box.model.index import Hits
from query2box.model.query import Query, names_members
from query2box.model.radius import auto_radius
from query2box.model.replies import BranchBox, Reply
from query2box.model.resolve import describe
from query2box.model.trained import TrainedModel


class BoxAnswers:
    def __init__(self, model: TrainedModel, backend: Backend, hops: HopAnswers) -> None:
        self._model, self._boxes, self._index, self._hops = model, backend.boxes, backend.index, hops

    def locate(self, asks: Sequence[Ask]) -> Iterator[Located]:
        """All their boxes from one plan, and one search for each `top_k`, which starts now."""
        if not asks:
            return iter(())
        together = self._boxes.embed_union([branch for ask in asks for branch in ask.branches])
        if len(asks) == 1:
            return iter([Located(together, None)])
        pairs = list(zip(asks, together.grouped(len(ask.branches) for ask in asks), strict=True))
        alike: dict[int, list[BoxUnion]] = defaultdict(list)
        for ask, boxes in pairs:
            if ask.is_plain:
                alike[ask.top_k].append(boxes)
        hits = {k: self._index.search_many(queries, k) for k, queries in alike.items()}
        return (Located(boxes, next(hits[ask.top_k]) if ask.is_plain else None) for ask, boxes in pairs)

    def found(self, ask: Ask, located: Located, known: Ids, allowed: Flags | None) -> Reply:
        """The part of the reply that depends on the method."""
        request, top_k, entities, (boxes, hits) = ask.request, ask.top_k, self._model.entities, located
        if request.exclude_known:
            allowed = np.ones(len(entities), np.bool_) if allowed is None else allowed
            allowed[known] = False
        radius = self._auto_radius(ask.query, boxes, known) if request.radius == "auto" else request.radius
        if radius is not None:  # one more than is wanted shows whether the range was cut short
            hits = self._index.search(boxes, top_k + 1, radius, allowed)
        elif hits is None:
            hits = self._index.search(boxes, top_k, allowed=allowed)
        found, distances = hits.entities[:top_k], hits.distances[:top_k]
        is_known = contains(known, found).tolist()
        guesses: list[float | None] = [None] * len(found)
        if self._model.calibration.box.is_fitted and not all(is_known):
            guesses = self._as_guesses(ask.query, boxes, known, Hits(found, distances)).tolist()
        numbers = found.tolist()
        names = entities.ids.take(numbers), entities.labels.take(numbers)
        answers = [
            {"id": id, "label": label or id, "known": k, "distance": d, "probability": 1.0 if k else p}
            for id, label, k, d, p in zip(*names, is_known, distances.tolist(), guesses, strict=True)
        ]
        reply: Reply = {
            "truncated": len(hits.entities) > top_k,
            "approximate": radius is None and self._index.skips(top_k, allowed),
            "answers": answers,
        }
        if radius is not None:
            reply["radius"] = radius
        if request.explain:
            reply["boxes"] = self._explain(ask.branches, boxes, found, answers)
        return reply

    def _as_guesses(self, query: Query, boxes: BoxUnion, known: Ids, hits: Hits) -> Floats:
        """Their probabilities, were none of them known."""
        model = self._model
        if names_members(query):  # such an anchor is a box of no size, and so is always nearest to itself
            return self._hops.probabilities(query, known, hits.entities)
        known_costs = boxes.distances(model.points, typical_of(known))
        terms = query_terms(query, len(known), known_costs, model.links.exposure)
        return model.calibration.box.probabilities(terms, hits.distances)

    def _auto_radius(self, query: Query, boxes: BoxUnion, known: Ids) -> float:
        if not self._model.calibration.box.is_fitted:
            message = "Too few facts were held out for this, or training was interrupted. Give a number."
            raise QueryError("no_auto_radius", message, "radius")
        nearest = partial(self._index.search, boxes)
        return auto_radius(known, nearest, partial(self._as_guesses, query, boxes, known))

    def _explain(
        self, branches: list[Query], boxes: BoxUnion, found: Ids, answers: list[dict[str, Any]]
    ) -> list[BranchBox]:
        """Mark each answer with its nearest branch, and describe the branches."""
        model = self._model
        nearest = np.argmin([box.distances(model.points, found) for box in boxes.split()], axis=0)
        for answer, branch in zip(answers, nearest.tolist(), strict=True):
            answer["branch"] = branch
        return [
            BranchBox(query=describe(branch, model.entities, model.relations), center=center, offset=offset)
            for branch, center, offset in zip(
                branches, boxes.centers.tolist(), boxes.offsets.tolist(), strict=True
            )
        ]
