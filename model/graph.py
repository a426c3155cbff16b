"""The known facts, and the answers that they alone give."""

from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

import numpy as np

from query2box.model.arrays import Flags, Ids, Offsets, kernel
from query2box.model.errors import InputError
from query2box.model.limits import check_deadline
from query2box.model.query import Anchor, Negation, Projection, Query, Union


class Graph(NamedTuple):
    """Every fact in both directions, sorted. A *fan* is the edges that share a source and a relation.

    It is a tuple of arrays so that kernels can take it whole.
    """

    entity_starts: Offsets  # (entities + 1,) into the fans
    fan_relations: Ids  # (fans,) directed
    fan_starts: Offsets  # (fans + 1,) into the targets
    targets: Ids  # (2 * facts,)

    @property
    def entity_count(self) -> int:
        return len(self.entity_starts) - 1

    @property
    def fact_count(self) -> int:
        return len(self.targets) // 2

    def fans(self, entity: int) -> Iterator[tuple[int, Ids]]:
        """Each directed relation that leaves the entity, with where it leads."""
        for fan in range(self.entity_starts[entity], self.entity_starts[entity + 1]):
            yield int(self.fan_relations[fan]), self.targets[self.fan_starts[fan] : self.fan_starts[fan + 1]]

    def degrees(self) -> Offsets:
        return np.diff(self.fan_starts[self.entity_starts])

    def fan_sources(self) -> Ids:
        return np.repeat(np.arange(self.entity_count, dtype=np.int32), np.diff(self.entity_starts))

    def facts(self) -> Ids:
        """(facts, 3): head, relation, tail."""
        sizes = np.diff(self.fan_starts)
        heads, relations = np.repeat(self.fan_sources(), sizes), np.repeat(self.fan_relations, sizes)
        forward = relations % 2 == 0
        return np.column_stack([heads[forward], relations[forward] // 2, self.targets[forward]])

    def holds(self, facts: Ids) -> Flags:
        held = np.empty(len(facts), np.bool_)
        _look_up(self, np.ascontiguousarray(facts), held)
        return held

    def answers(self, query: Query) -> Ids:
        """The query's answers by traversal, sorted."""
        if isinstance(query, Anchor):  # not `match`, which is several times as slow
            return np.array([query.entity], np.int32)
        if isinstance(query, Projection):
            return self._hop(self.answers(query.input), query.relation)
        if isinstance(query, Union):
            return self._union(query.inputs)
        if isinstance(query, Negation):
            raise ValueError("A negation stands only in an intersection.")
        plain = (self.answers(source) for source in query.inputs if not isinstance(source, Negation))
        kept = reduce(lambda left, right: left[contains(right, left)], plain)
        for source in query.inputs:
            if isinstance(source, Negation):
                kept = kept[~contains(self.answers(source.input), kept)]
        return kept

    def _hop(self, sources: Ids, relation: int) -> Ids:
        check_deadline()
        if len(sources) == 1:  # most hops: a fan is sorted already, and has no repeats
            start, stop = fan_span(self, int(sources[0]), relation)
            return self.targets[start:stop].copy()
        reached = np.empty(self.entity_count + 1, np.int32)
        seen = np.zeros(self.entity_count, np.bool_)
        count = follow(self, sources, relation, seen, reached, len(self.targets), 0.0)
        return np.sort(reached[:count])

    def _union(self, inputs: frozenset[Query]) -> Ids:
        seen = np.zeros(self.entity_count, np.bool_)
        for source in inputs:
            seen[self.answers(source)] = True
        return np.flatnonzero(seen).astype(np.int32)


def build_graph(facts: Ids, entity_count: int, relation_count: int) -> Graph:
    """From distinct facts, in any order."""
    directions = 2 * relation_count
    if entity_count**2 * directions >= 2**64:
        raise InputError(
            f"{entity_count:,} entities with {relation_count:,} relations are too many: "
            "entities squared, times relations, must stay under 2^63."
        )
    # One integer an edge, worked on in place: at 10 million facts each copy is 160 MB.
    heads, relations, tails = facts.T.view(np.uint32)
    edges = np.concatenate([heads, tails], dtype=np.uint64)
    edges *= directions
    edges += np.concatenate([2 * relations, 2 * relations + 1])
    edges *= entity_count
    edges += np.concatenate([tails, heads])
    edges.sort()
    targets = (edges % entity_count).astype(np.int32)
    edges //= entity_count
    fan_starts = np.flatnonzero(np.concatenate([[len(edges) > 0], edges[1:] != edges[:-1], [True]]))
    fans = edges[fan_starts[:-1]]
    entity_starts = np.searchsorted(fans, np.arange(entity_count + 1, dtype=np.uint64) * directions)
    return Graph(entity_starts, (fans % directions).astype(np.int32), fan_starts, targets)


def both_ways(facts: Ids) -> Ids:
    """(2 * facts, 3): source, directed relation, target."""
    heads, relations, tails = facts.T
    return np.hstack([[heads, 2 * relations, tails], [tails, 2 * relations + 1, heads]]).T


def contains(members: Ids, entities: Ids) -> Flags:
    """Which of the entities are among the sorted members."""
    if not len(members):
        return np.zeros(len(entities), np.bool_)
    found: Flags = members.take(members.searchsorted(entities), mode="clip") == entities
    return found


def distinct(entities: Ids) -> Ids:
    """Sorted. `np.unique` hashes them first, which takes many times as long."""
    rising = np.sort(entities)
    return np.delete(rising, np.flatnonzero(rising[1:] == rising[:-1]))


@kernel
def find_sorted(values: Ids, start: int, stop: int, value: int) -> int:
    """Where the value stands in a sorted stretch, or -1."""
    size = stop - start
    while size > 1:
        half = size >> 1
        start += half * (values[start + half] <= value)
        size -= half
    return start if size and values[start] == value else -1


@kernel
def fan_span(graph: Graph, source: int, relation: int) -> tuple[int, int]:
    """The stretch of `graph.targets` that the relation leads to from the source."""
    starts = graph.entity_starts
    fan = find_sorted(graph.fan_relations, starts[source], starts[source + 1], relation)
    return (graph.fan_starts[fan], graph.fan_starts[fan + 1]) if fan >= 0 else (0, 0)


@kernel
def follow(
    graph: Graph, sources: Ids, relation: int, seen: Flags, reached: Ids, budget: int, chance: float
) -> int:
    """Write the distinct targets to `reached`, and count them.

    Past `budget` edges, it reads a sample that `chance`, from 0 to 1, picks, and in which no id is favoured.
    `seen` is scratch space, all False before and after. `reached` has room for every entity and one more.
    """
    count, targets, first = 0, graph.targets, int(chance * len(sources))
    for turn in range(first, first + len(sources)):
        start, stop = fan_span(graph, sources[turn if turn < len(sources) else turn - len(sources)], relation)
        stride = 1 if stop - start <= budget else (stop - start) // budget + 1
        for edge in range(start + int(chance * stride), stop, stride):
            target = np.uint32(targets[np.uint64(edge)])  # unsigned indexes skip a check
            reached[count] = target  # kept only if it is new: a branch here could not be predicted
            count += not seen[target]
            seen[target] = True
        budget -= stop - start
        if budget <= 0:
            break
    for position in range(count):
        seen[reached[position]] = False
    return count


@kernel
def _look_up(graph: Graph, facts: Ids, held: Flags) -> None:
    for row in range(len(facts)):
        start, stop = fan_span(graph, facts[row, 0], 2 * facts[row, 1])
        held[row] = find_sorted(graph.targets, start, stop, facts[row, 2]) >= 0
