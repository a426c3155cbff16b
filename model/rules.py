"""One-step rules, such as "whoever is married to someone lives with them", and what they say of an entity."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from query2box.model.arrays import Floats, Ids, Offsets, kernel
from query2box.model.graph import Graph, find_sorted

KNOWN = 1.0  # no rule's confidence reaches this
WEAKEST = 0.005  # confidence; weaker rules are dropped
SELF = -1  # as a rule's body: the target is the source itself


@dataclass(frozen=True)
class Rules:
    """For each directed relation, how often it holds where another one does."""

    starts: Offsets  # (directed relations + 1,)
    bodies: Ids  # the other relation, rising within each stretch
    confidences: Floats


class Neighbours(NamedTuple):
    """Each of some sources, paired with itself and with every entity that a fact links it to."""

    rows: Ids  # positions among the sources
    targets: Ids
    confidences: Floats  # of the best rule that gives the pair the relation, or `KNOWN`


def standings(graph: Graph, roles: Rules, entities: Ids, relation: int) -> tuple[Ids, Floats]:
    """How many targets the relation has from each entity, and how well its other relations go with that one.

    The second is the mean log of their confidences in `roles`: low for a country, as the name of a currency.
    """
    own, fits = (
        slice(*roles.starts[relation : relation + 2]),
        np.full(len(roles.starts), WEAKEST / 2, np.float32),
    )
    fits[roles.bodies[own]] = roles.confidences[own]
    counts, means = np.zeros(len(entities), np.int32), np.empty(len(entities), np.float32)
    _stand(graph, np.log(fits), entities, relation, counts, means)
    return counts, means


@kernel
def _stand(graph: Graph, fits: Floats, entities: Ids, relation: int, counts: Ids, means: Floats) -> None:
    for row, entity in enumerate(entities):
        start, stop, total = graph.entity_starts[entity], graph.entity_starts[entity + 1], np.float32(0)
        for fan in range(start, stop):
            total += fits[graph.fan_relations[fan]]
            if graph.fan_relations[fan] == relation:
                counts[row] = graph.fan_starts[fan + 1] - graph.fan_starts[fan]
        means[row] = total / max(1, stop - start)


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
