"""Queries drawn on the fly, by walking back from an answer."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from query2box.model.arrays import Flags, Floats, Ids, kernel
from query2box.model.graph import Graph, follow
from query2box.model.query import Anchor, Projection, Query, intersection, union
from query2box.training.negatives import WeightedDraw

NONE = -1
_MOST = 3  # arms in a shape, and hops in an arm
_TRIES = 3  # to avoid walking straight back, repeating an arm, or drawing an answer as a negative


@dataclass(frozen=True)
class Shape:
    """Arms, each a chain of hops from an anchor, that meet; then perhaps one more hop, the tail."""

    arms: tuple[int, ...]
    tail: bool = False
    union: bool = False  # otherwise the arms meet in an intersection


SHAPES = {
    "1p": Shape((1,)),
    "2p": Shape((2,)),
    "3p": Shape((3,)),
    "2i": Shape((1, 1)),
    "3i": Shape((1, 1, 1)),
    "ip": Shape((1, 1), tail=True),
    "pi": Shape((2, 1)),
    "2u": Shape((1, 1), union=True),
    "up": Shape((1, 1), tail=True, union=True),
}


class Walks(NamedTuple):
    """Queries of mixed shapes, with `NONE` wherever a shape has no such part."""

    anchors: Ids  # (queries, arms)
    hops: Ids  # (queries, arms, hops): directed relations, from the anchor onwards
    tails: Ids  # (queries,)
    answers: Ids  # (queries,): where each walk began

    def repeats(self) -> Flags:
        """Which queries have the same arm twice, and so are not of their shape after all."""
        others = np.roll(np.arange(_MOST), 1)
        same = (self.anchors == self.anchors[:, others]) & (self.hops == self.hops[:, others]).all(2)
        return np.asarray((same & (self.anchors != NONE)).any(1))

    def query(self, row: int, shape: Shape) -> Query:
        arms = []
        for anchor, hops, length in zip(self.anchors[row], self.hops[row], shape.arms, strict=False):
            arm: Query = Anchor(int(anchor))
            for relation in hops[:length].tolist():
                arm = Projection(relation, arm)
            arms.append(arm)
        met = union(arms) if shape.union else intersection(arms)
        return Projection(int(self.tails[row]), met) if shape.tail else met


class Batch(NamedTuple):
    walks: Walks
    positives: Ids  # (queries, positives): answers, drawn with replacement
    negatives: Ids  # (queries, negatives), or (1, negatives) where the queries share them
    is_answer: Flags  # (queries, negatives): which of the negatives are not wrong after all
    log_odds: Floats  # of drawing each negative
    answer_counts: Ids  # (queries,)
    chance: float  # from 0 to 1, for whatever else the step wants at random


@dataclass(frozen=True)
class Sampling:
    mix: dict[str, int]  # queries of each shape in a step
    positives: int
    negatives: int
    shared: bool  # whether a step's queries share their negatives
    negative_power: float  # negatives are drawn by their number of facts, raised to this
    fan_power: float  # a query's last hop is drawn by its number of answers, raised to this
    edge_budget: int  # read for one hop, so that hubs cannot slow a step; past it, answers are sampled

    @property
    def batch_size(self) -> int:
        return sum(self.mix.values())

    def shared_by(self, shares: int) -> "Sampling":
        return replace(self, mix={name: max(1, count // shares) for name, count in self.mix.items()})


class _Scratch(NamedTuple):
    seen: Flags
    in_common: Flags
    here: Ids
    there: Ids
    common: Ids


class Sampler:
    def __init__(self, graph: Graph, sampling: Sampling) -> None:
        self._graph, self._sampling = graph, sampling
        self._last_edges = EdgeDraw(graph, sampling.fan_power)
        self._negatives = WeightedDraw(graph.degrees(), sampling.negative_power)
        self._blank = blank_walks(sampling.mix)

    def batch(self, rng: Generator) -> Batch:
        sampling, count = self._sampling, len(self._blank.tails)
        walks = self._walks(self._blank, rng, _TRIES)
        draws = (1, 1, sampling.negatives) if sampling.shared else (_TRIES, count, sampling.negatives)
        negatives = self._negatives(draws, rng)
        picks = rng.random((count, 1 + sampling.positives))
        batch = Batch(
            walks,
            positives=np.empty((count, sampling.positives), np.int32),
            negatives=negatives[0],
            is_answer=np.empty((count, sampling.negatives), np.bool_),
            log_odds=np.empty(negatives[0].shape, np.float32),
            answer_counts=np.empty(count, np.int32),
            chance=rng.random(),
        )
        size = self._graph.entity_count + 1
        scratch = _Scratch(*np.zeros((2, size), np.bool_), *np.empty((3, size), np.int32))
        _label(self._graph, sampling.edge_budget, scratch, picks, negatives[1:], batch)
        batch.log_odds[:] = self._negatives.log_odds(batch.negatives)
        return batch

    def _walks(self, blank: Walks, rng: Generator, tries: int) -> Walks:
        walks = walk_back(self._graph, blank, self._last_edges(len(blank.tails), rng), rng)
        if tries > 1 and (repeats := walks.repeats()).any():
            again = self._walks(Walks(*(part[repeats] for part in blank)), rng, tries - 1)
            for part, new in zip(walks, again, strict=True):
                part[repeats] = new
        return walks


class EdgeDraw:
    """Draws a fan by its size raised to a power, then one of its edges: source, directed relation, target."""

    def __init__(self, graph: Graph, power: float) -> None:
        self._graph, self._sources = graph, graph.fan_sources()
        self._fans = WeightedDraw(np.diff(graph.fan_starts), power)

    def __call__(self, count: int, rng: Generator) -> Ids:
        graph, fans = self._graph, self._fans(count, rng)
        targets = graph.targets[rng.integers(graph.fan_starts[fans], graph.fan_starts[fans + 1])]
        return np.column_stack([self._sources[fans], graph.fan_relations[fans], targets])


def blank_walks(mix: dict[str, int]) -> Walks:
    """So many queries of each shape, with 0 in each place that is to be filled."""
    shapes = [SHAPES[name] for name in mix]
    lengths = np.array([shape.arms + (0,) * (_MOST - len(shape.arms)) for shape in shapes])
    wanted = lengths > 0, np.arange(_MOST) < lengths[..., None], [s.tail for s in shapes], [True] * len(mix)
    return Walks(*(np.where(part, 0, NONE).astype(np.int32).repeat(list(mix.values()), 0) for part in wanted))


def walk_back(graph: Graph, blank: Walks, last_edges: Ids, rng: Generator) -> Walks:
    """Fill each query in so that its edge is a last hop, and that edge's target is an answer."""
    walks = Walks(*(part.copy() for part in blank))
    _walk_back(graph, last_edges, rng.random((*blank.hops.shape, _TRIES + 1)), walks)
    return walks


def look_alikes(graph: Graph, entities: Ids, rng: Generator) -> Ids:
    """For each entity, a neighbour's neighbour."""
    for _ in range(2):
        entities = graph.targets[
            rng.integers(*graph.fan_starts[graph.entity_starts[[entities, entities + 1]]])
        ]
    return entities


@kernel
def _between(start: int, stop: int, chance: float) -> int:
    return start + int(chance * (stop - start))


@kernel
def _walk_back(graph: Graph, last_edges: Ids, chances: NDArray[np.float64], walks: Walks) -> None:
    for row in range(len(last_edges)):
        source, last, walks.answers[row] = last_edges[row, 0], last_edges[row, 1], last_edges[row, 2]
        meeting = walks.answers[row]
        if walks.tails[row] != NONE:
            meeting, walks.tails[row], last = source, last, NONE
        for arm in range(_MOST):
            entity, relation = meeting, NONE
            for hop in range(_MOST - 1, -1, -1):
                if walks.hops[row, arm, hop] == NONE:
                    continue
                if last != NONE:
                    entity, relation, last = source, last, NONE
                else:
                    entity, relation = _step_back(graph, entity, relation, chances[row, arm, hop])
                walks.anchors[row, arm], walks.hops[row, arm, hop] = entity, relation


@kernel
def _step_back(graph: Graph, entity: int, onward: int, chances: NDArray[np.float64]) -> tuple[int, int]:
    """A source and a relation that lead to the entity, and if possible not just to be undone by `onward`."""
    for attempt in range(_TRIES):
        fan = _between(graph.entity_starts[entity], graph.entity_starts[entity + 1], chances[attempt])
        if graph.fan_relations[fan] != onward:
            break
    edge = _between(graph.fan_starts[fan], graph.fan_starts[fan + 1], chances[_TRIES])
    return graph.targets[edge], graph.fan_relations[fan] ^ 1


@kernel
def _hop(graph: Graph, relation: int, count: int, budget: int, chance: float, scratch: _Scratch) -> int:
    """Move the first `count` entities of `scratch.here` along the relation, and count them again."""
    if relation != NONE:
        count = follow(graph, scratch.here[:count], relation, scratch.seen, scratch.there, budget, chance)
        for position in range(count):
            scratch.here[position] = scratch.there[position]
    return count


@kernel
def _set(flags: Flags, entities: Ids, value: bool) -> None:
    for position in range(len(entities)):
        flags[entities[position]] = value


@kernel
def _traverse(graph: Graph, walks: Walks, row: int, budget: int, chance: float, scratch: _Scratch) -> int:
    """Leave one query's answers at the start of `scratch.here`, and count them. Its arms intersect."""
    here, common, kept = scratch.here, scratch.common, 0
    for arm in range(_MOST):
        if walks.anchors[row, arm] == NONE:
            break
        here[0], count = walks.anchors[row, arm], 1
        for hop in range(_MOST):
            count = _hop(graph, walks.hops[row, arm, hop], count, budget, chance, scratch)
        if arm > 0:
            _set(scratch.in_common, common[:kept], True)
            reached, count = count, 0
            for position in range(reached):
                here[count] = here[position]
                count += scratch.in_common[here[count]]
            _set(scratch.in_common, common[:kept], False)
        kept = count
        for position in range(kept):
            common[position] = here[position]
    return _hop(graph, walks.tails[row], kept, budget, chance, scratch)


@kernel
def _label(
    graph: Graph, budget: int, scratch: _Scratch, picks: NDArray[np.float64], spares: Ids, batch: Batch
) -> None:
    """Draw each query's positives, and check its negatives. Spares replace those that are answers."""
    walks, seen = batch.walks, scratch.seen
    for row in range(len(picks)):
        answers = scratch.here[: _traverse(graph, walks, row, budget, picks[row, 0], scratch)]
        if not len(answers):  # the budget ran out before any was found
            answers = walks.answers[row : row + 1]
        batch.answer_counts[row] = len(answers)
        for column in range(batch.positives.shape[1]):
            batch.positives[row, column] = answers[_between(0, len(answers), picks[row, 1 + column])]
        _set(seen, answers, True)
        negatives, is_answer = batch.negatives[min(row, len(batch.negatives) - 1)], batch.is_answer[row]
        for spare in range(len(spares)):
            for column in range(len(negatives)):
                if seen[negatives[column]]:
                    negatives[column] = spares[spare, row, column]
        for column in range(len(negatives)):
            is_answer[column] = seen[np.uint32(negatives[column])]  # unsigned indexes skip a check
        _set(seen, answers, False)
