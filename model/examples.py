"""Requests that work on whatever model is loaded, for the console, the API reference and warming up."""

from collections.abc import Callable
from typing import Any

import numpy as np

from query2box.model.arrays import Ids
from query2box.model.graph import Graph, contains
from query2box.model.query import Anchor, Negation, Projection, Query, intersection, union
from query2box.model.resolve import describe
from query2box.model.suggestions import hops_from, peers_of, sources_of
from query2box.model.trained import TrainedModel

_HANDY_SIZE = 12  # of an answer set: enough to be of interest, and few enough to read


def example_requests(model: TrainedModel) -> dict[str, dict[str, Any]]:
    """Bodies for `POST /query`, by title. They are about well-connected entities, which people know."""
    graph = model.graph
    degrees, kinds = graph.degrees(), np.diff(graph.entity_starts)

    def best_known(entities: Ids) -> Anchor:
        return Anchor(int(entities[degrees[entities].argmax()]))

    def size(query: Query) -> int:
        return len(graph.answers(query))

    def handiest(hops: list[Projection]) -> list[Projection]:
        return sorted(hops, key=lambda hop: abs(np.log(size(hop) / _HANDY_SIZE)))

    hub = best_known(np.flatnonzero(kinds == kinds.max()).astype(np.int32))
    hop = handiest([Projection(relation, hub) for relation, _ in graph.fans(hub.entity)])[0]
    inward = [Projection(relation ^ 1, best_known(targets)) for relation, targets in graph.fans(hub.entity)]
    pair = sorted(handiest(inward)[:2], key=size)  # both lead to the hub
    narrow, wide = pair[0], pair[-1]
    onward = [step.relation for step in hops_from(graph, graph.answers(hop))]
    second = min(onward, key=lambda relation: (relation // 2 == hop.relation // 2, relation % 2))

    examples: dict[str, tuple[Query | None, dict[str, Any]]] = {
        "A fact that the graph lacks": (
            _missing_fact(graph, hub, best_known),
            {"method": "beam", "top_k": 5},
        ),
        "One hop": (hop, {}),
        "Two hops": (Projection(second, hop), {"method": "beam", "explain": True}),
        "An intersection": (intersection(pair), {}),
        "A union": (union(pair), {"explain": True}),
        "One but not the other": (intersection([wide, Negation(narrow)]) if wide != narrow else None, {}),
        "Only what the known facts miss": (wide, {"method": "beam", "exclude_known": True}),
        "The likely answer set": (hop if model.calibration.box.is_fitted else None, {"radius": "auto"}),
        "Known facts only": (narrow, {"method": "exact", "explain": True}),
    }
    return {
        title: {"query": describe(query, model.entities, model.relations), **options}
        for title, (query, options) in examples.items()
        if query is not None
    }


def _missing_fact(graph: Graph, hub: Anchor, pick: Callable[[Ids], Anchor]) -> Query | None:
    """Of the relations that not all of the hub's peers have, the commonest, from a peer that lacks it."""
    peers = peers_of(graph, hub)
    for hop in hops_from(graph, peers):
        if hop.sources < len(peers):
            lacking = peers[~contains(sources_of(graph, hop.fans), peers)]
            return Projection(hop.relation, pick(lacking))
    return None
