"""Training queries, drawn on the fly by walking back from an answer."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from query2box.model.arrays import Flags, Ids, kernel
from query2box.model.graph import Graph, follow
from query2box.model.query import Anchor, Projection, Query, intersection


@dataclass(frozen=True)
class Shape:
    """Chains of hops that start at anchors and meet in an intersection, then more hops from there."""

    arms: tuple[int, ...]
    tail: int = 0

    def query(self, anchors: list[int], relations: list[int]) -> Query:
        """Fill the shape in. Relations run arm by arm, from the anchor onwards, then along the tail."""
        hops = iter(relations)

        def chain(query: Query, length: int) -> Query:
            for _ in range(length):
                query = Projection(next(hops), query)
            return query

        arms = [chain(Anchor(anchor), length) for anchor, length in zip(anchors, self.arms, strict=True)]
        return chain(intersection(arms), self.tail)


SHAPES = {
    "1p": Shape((1,)),
    "2p": Shape((2,)),
    "3p": Shape((3,)),
    "2i": Shape((1, 1)),
    "3i": Shape((1, 1, 1)),
    "ip": Shape((1, 1), tail=1),
    "pi": Shape((2, 1)),
}


class Sample(NamedTuple):
    """Queries of one shape."""

    anchors: Ids  # (queries, arms)
    relations: Ids  # (queries, hops), in the order of `Shape.query`
    positives: Ids  # (queries, positives): answers, drawn with replacement
    is_answer: Flags  # (queries, negatives): which of the negatives are not wrong after all
    answer_counts: Ids  # (queries,)


class _Scratch(NamedTuple):
    seen: Flags
    votes: Ids  # how many arms have reached each entity
    here: Ids
    there: Ids
    common: Ids


class QuerySampler:
    def __init__(self, graph: Graph, rng: Generator, fan_power: float, edge_budget: int) -> None:
        """A query's last hop is a fan, drawn in proportion to its size raised to `fan_power`.

        A hop reads at most `edge_budget` edges, so that hubs cannot slow a step. Past that, some answers
        go unmarked among the negatives.
        """
        self._graph, self._rng, self._edge_budget = graph, rng, edge_budget
        self._fan_sources = graph.fan_sources()
        self._fan_weights = np.cumsum(np.diff(graph.fan_starts) ** fan_power)
        size = graph.entity_count
        self._scratch = _Scratch(np.zeros(size, np.bool_), *np.zeros((4, size), np.int32))

    def sample(self, shape: Shape, positives: int, negatives: Ids) -> Sample:
        """One query for each row of `negatives`."""
        count, arms = len(negatives), np.array(shape.arms)
        sample = Sample(
            anchors=np.empty((count, len(arms)), np.int32),
            relations=np.empty((count, arms.sum() + shape.tail), np.int32),
            positives=np.empty((count, positives), np.int32),
            is_answer=np.empty(negatives.shape, np.bool_),
            answer_counts=np.empty(count, np.int32),
        )
        fans = draw(self._fan_weights, count, self._rng)
        _walk_back(self._graph, arms, fans, self._fan_sources[fans], self._rng, sample)
        _mark_answers(self._graph, arms, negatives, self._edge_budget, self._scratch, self._rng, sample)
        return sample


def draw(cumulative_weights: NDArray[np.float64], size: int | tuple[int, int], rng: Generator) -> Ids:
    """Positions, each drawn in proportion to its weight."""
    return cumulative_weights.searchsorted(rng.random(size) * cumulative_weights[-1], "right").astype(np.int32)


@kernel
def _between(start: int, stop: int, rng: Generator) -> int:
    return start + int(rng.random() * (stop - start))


@kernel
def _member(graph: Graph, fan: int, rng: Generator) -> int:
    member: int = graph.targets[_between(graph.fan_starts[fan], graph.fan_starts[fan + 1], rng)]
    return member


@kernel
def _step_back(graph: Graph, entity: int, avoid: int, rng: Generator) -> tuple[int, int]:
    """A source and a relation that lead to the entity; if a few tries allow, not by way of `avoid`."""
    for _ in range(3):
        fan = _between(graph.entity_starts[entity], graph.entity_starts[entity + 1], rng)
        if graph.fan_relations[fan] != avoid:
            break
    return _member(graph, fan, rng), graph.fan_relations[fan] ^ 1


@kernel
def _walk_back(
    graph: Graph, arms: NDArray[np.int64], fans: Ids, fan_sources: Ids, rng: Generator, sample: Sample
) -> None:
    """Fill in anchors and relations, last hop first, and one answer for each query."""
    anchors, relations = sample.anchors, sample.relations
    last = relations.shape[1] - 1
    for row in range(len(fans)):
        meeting = sample.positives[row, 0] = _member(graph, fans[row], rng)
        entity, relation = fan_sources[row], graph.fan_relations[fans[row]]
        relations[row, last] = relation
        hop = last - 1
        if last == arms.sum():  # the last hop is the tail, so the arms meet at its source
            meeting = entity
        for arm in range(len(arms) - 1, -1, -1):
            length = arms[arm]
            if arm == len(arms) - 1 and last < arms.sum():
                length -= 1
            else:
                entity, relation = meeting, -1
            for _ in range(length):
                entity, relation = _step_back(graph, entity, relation, rng)
                relations[row, hop] = relation
                hop -= 1
            anchors[row, arm] = entity


@kernel
def _follow_chain(graph: Graph, relations: Ids, count: int, budget: int, scratch: _Scratch) -> int:
    """Move the first `count` entities of `scratch.here` along the relations, and count them again."""
    for relation in relations:
        count = follow(graph, scratch.here[:count], relation, budget, scratch.seen, scratch.there)
        for position in range(count):
            scratch.here[position] = scratch.there[position]
    return count


@kernel
def _traverse(
    graph: Graph, arms: NDArray[np.int64], anchors: Ids, relations: Ids, budget: int, scratch: _Scratch
) -> int:
    """Leave one query's answers at the start of `scratch.here`, and count them."""
    here, common, seen = scratch.here, scratch.common, scratch.seen
    hop = kept = 0
    for arm in range(len(arms)):
        here[0] = anchors[arm]
        reached = _follow_chain(graph, relations[hop : hop + arms[arm]], np.int64(1), budget, scratch)
        hop += arms[arm]
        before, kept = kept, 0
        for position in range(reached):
            if arm == 0 or scratch.votes[here[position]]:
                here[kept] = here[position]
                kept += 1
        for position in range(before):
            scratch.votes[common[position]] = 0
        if arm < len(arms) - 1:
            for position in range(kept):
                common[position] = here[position]
                scratch.votes[here[position]] = 1
    return _follow_chain(graph, relations[hop:], kept, budget, scratch)


@kernel
def _mark_answers(
    graph: Graph,
    arms: NDArray[np.int64],
    negatives: Ids,
    budget: int,
    scratch: _Scratch,
    rng: Generator,
    sample: Sample,
) -> None:
    answers, seen = scratch.here, scratch.seen
    for row in range(len(negatives)):
        count = _traverse(graph, arms, sample.anchors[row], sample.relations[row], budget, scratch)
        walked = sample.positives[row, 0]
        for column in range(sample.positives.shape[1]):
            sample.positives[row, column] = answers[_between(0, count, rng)] if count else walked
        sample.answer_counts[row] = max(count, 1)
        seen[walked] = True
        for position in range(count):
            seen[answers[position]] = True
        for column in range(negatives.shape[1]):
            sample.is_answer[row, column] = seen[negatives[row, column]]
        seen[walked] = False
        for position in range(count):
            seen[answers[position]] = False
