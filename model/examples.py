"""Requests that work on whatever model is loaded, for the API reference and for warming up."""

from typing import Any

import numpy as np

from query2box.model.query import Anchor, Projection, Query, intersection, union
from query2box.model.resolve import describe
from query2box.model.trained import TrainedModel


def example_requests(model: TrainedModel) -> dict[str, dict[str, Any]]:
    """Bodies for `POST /query`, by title. Each has a known answer."""
    graph = model.graph
    answer = int(np.diff(graph.entity_starts).argmax())  # the entity with the most kinds of fact
    hops = [Projection(relation ^ 1, Anchor(int(targets[0]))) for relation, targets in graph.fans(answer)]
    first, last = hops[0], hops[-1]

    def body(query: Query, **options: Any) -> dict[str, Any]:
        return {"query": describe(query, model.entities, model.relations), **options}

    return {
        "One hop": body(first, top_k=5),
        "Two hops": body(Projection(last.relation ^ 1, first), top_k=5),
        "An intersection": body(intersection([first, last]), top_k=5),
        "A union, with its boxes": body(union([first, last]), top_k=5, explain=True),
        "Only what the known facts miss": body(first, top_k=5, exclude_known=True),
        "Known facts only": body(first, method="exact"),
    }
