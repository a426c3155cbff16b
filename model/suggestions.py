"""Where a query can go next: the relations that its known answers have, and those that they seem to lack."""

from typing import NamedTuple

import numpy as np

from query2box.model.arrays import Ids, Offsets
from query2box.model.graph import Graph
from query2box.model.query import Anchor, Intersection, Negation, Projection, Query, Union, ordered
from query2box.model.strings import stretches

_FEWEST_PEERS, _MOST_PEERS = 10, 1000
_MOST_FANS = 2**20  # read to learn how common each relation is
_COMMON = 0.25  # the share of peers that must have a relation for its absence to be a gap


class Hop(NamedTuple):
    """The facts of one directed relation that leave a set of entities."""

    relation: int
    sources: int
    facts: int
    fans: Offsets


def hops_from(graph: Graph, entities: Ids) -> list[Hop]:
    """Those that most of the entities have come first."""
    fans = stretches(graph.entity_starts, entities)
    fans = fans[graph.fan_relations[fans].argsort(kind="stable")]
    relations, firsts = np.unique(graph.fan_relations[fans], return_index=True)
    hops = [
        Hop(relation, len(group), int((graph.fan_starts[group + 1] - graph.fan_starts[group]).sum()), group)
        for relation, group in zip(relations.tolist(), np.split(fans, firsts[1:]), strict=False)
    ]
    return sorted(hops, key=lambda hop: (-hop.sources, -hop.facts))


def sources_of(graph: Graph, fans: Offsets) -> Ids:
    return (graph.entity_starts.searchsorted(fans, "right") - 1).astype(np.int32)


def some_targets(graph: Graph, hop: Hop, count: int) -> list[int]:
    """A few of the entities that the hop leads to."""
    spans = ((graph.fan_starts[fan], graph.fan_starts[fan + 1]) for fan in hop.fans[: 10 * count])
    targets = (target for start, stop in spans for target in graph.targets[start:stop][:count].tolist())
    return list(dict.fromkeys(targets))[:count]


def peers_of(graph: Graph, query: Query) -> Ids:
    """A sample of entities of the same kind as the query's answers. It may have no known answer."""
    relation = _telling_relation(graph, query)
    fans = np.flatnonzero(graph.fan_relations == relation)
    return sources_of(graph, fans[:: len(fans) // _MOST_PEERS + 1])


def gaps(graph: Graph, peers: Ids, known: list[Hop]) -> list[tuple[Hop, float]]:
    """The hops that are common among the peers and are not known, each with the share that have it."""
    had = {hop.relation for hop in known}
    shares = ((hop, hop.sources / len(peers)) for hop in hops_from(graph, peers) if hop.relation not in had)
    return [(hop, share) for hop, share in shares if share >= _COMMON]


def _telling_relation(graph: Graph, query: Query) -> int:
    """A directed relation whose sources are like the query's answers, or -1 for an entity with no facts."""
    match query:
        case Anchor(entity):  # a rare relation says most about it, if enough others have it too
            relations = [relation for relation, _ in graph.fans(entity)]
            stride = len(graph.fan_relations) // _MOST_FANS + 1
            holders = stride * np.bincount(graph.fan_relations[::stride], None, max(relations, default=0) + 1)
            return min(relations, key=lambda r: (holders[r] < _FEWEST_PEERS, holders[r]), default=-1)
        case Projection(relation, _):
            return relation ^ 1
        case Intersection(inputs) | Union(inputs):
            return _telling_relation(graph, ordered(inputs)[0])  # a negation sorts last
        case Negation():
            raise ValueError("A negation stands only in an intersection.")
