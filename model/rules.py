"""One-step rules, such as "whoever is married to someone lives with them", and what they say of an entity."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from query2box.model.arrays import Floats, Ids, Offsets, kernel
from query2box.model.graph import Graph, find_sorted

KNOWN = 1.0  # no rule's confidence reaches this
SELF = -1  # as a rule's body: the target is the source itself


@dataclass(frozen=True)
class Rules:
    """For each directed relation, how often it holds between two entities that another one links."""

    starts: Offsets  # (directed relations + 1,)
    bodies: Ids  # the other relation, rising within each stretch
    confidences: Floats


class Neighbours(NamedTuple):
    """Each of some sources, paired with itself and with every entity that a fact links it to."""

    rows: Ids  # positions among the sources
    targets: Ids
    confidences: Floats  # of the best rule that gives the pair the relation, or `KNOWN`


def neighbours(graph: Graph, rules: Rules, sources: Ids, relation: int) -> Neighbours:
    edges = (
        graph.fan_starts[graph.entity_starts[sources + 1]] - graph.fan_starts[graph.entity_starts[sources]]
    )
    most = len(sources) + int(edges.sum())
    found = Neighbours(np.empty(most, np.int32), np.empty(most, np.int32), np.empty(most, np.float32))
    own = slice(rules.starts[relation], rules.starts[relation + 1])
    places = np.zeros(graph.entity_count, np.int32)
    count = _collect(graph, rules.bodies[own], rules.confidences[own], sources, relation, places, found)
    return Neighbours(found.rows[:count], found.targets[:count], found.confidences[:count])


@kernel
def _collect(
    graph: Graph,
    bodies: Ids,
    confidences: Floats,
    sources: Ids,
    relation: int,
    places: Ids,
    found: Neighbours,
) -> int:
    """`places` remembers where each target was last written, so that a pair is listed once."""
    count = 0
    for row, source in enumerate(sources):
        first = places[source] = count
        found.rows[count], found.targets[count] = row, source
        found.confidences[count] = _confidence(bodies, confidences, SELF)
        count += 1
        for fan in range(graph.entity_starts[source], graph.entity_starts[source + 1]):
            body = graph.fan_relations[fan]
            confidence = KNOWN if body == relation else _confidence(bodies, confidences, body)
            for edge in range(graph.fan_starts[fan], graph.fan_starts[fan + 1]):
                target = graph.targets[edge]
                if places[target] < first or found.targets[places[target]] != target:
                    places[target], found.rows[count], found.targets[count] = count, row, target
                    found.confidences[count] = 0
                    count += 1
                found.confidences[places[target]] = max(confidence, found.confidences[places[target]])
    return count


@kernel
def _confidence(bodies: Ids, confidences: Floats, body: int) -> float:
    place = find_sorted(bodies, 0, len(bodies), body)
    return confidences[place] if place >= 0 else 0.0
