"""Queries to score a model on, sampled from facts that it has not seen."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import reduce

import numpy as np
from numpy.random import Generator

from query2box.model.arrays import Floats, Ids
from query2box.model.beam import follow_best
from query2box.model.graph import Graph, both_ways, contains
from query2box.model.query import Anchor, Intersection, Negation, Projection, Query, Union, intersection
from query2box.training.sampling import SHAPES, EdgeDraw, Walks, blank_walks, look_alikes, walk_back

# A plain shape, and the shape of what is left out of it. In "inp" that happens before the last hop.
_NEGATED = {
    "2in": ("1p", "1p"),
    "3in": ("2i", "1p"),
    "inp": ("2p", "1p"),
    "pin": ("2p", "1p"),
    "pni": ("1p", "2p"),
}
SHAPES_OF = {"box": [*SHAPES], "beam": [*SHAPES, *_NEGATED]}
_STRAY_SHARE = 0.2  # of the queries that users ask: one anchor is not what a walk would have found


@dataclass(frozen=True)
class Case:
    shape: str
    query: Query
    known: Ids  # the answers that traversal finds, sorted
    hard: Ids  # the answers that need a held-out fact, sorted


@dataclass(frozen=True)
class Split:
    known: Graph
    whole: Graph  # the known facts and the held-out ones
    held_out: Ids

    def hard_cases(self, counts: dict[str, int], rng: Generator) -> list[Case]:
        """Up to so many distinct queries of each shape, each with a held-out fact as a last hop."""
        edges, cases = both_ways(self.held_out), list[Case]()
        for shape, count in counts.items():
            drawn = np.ascontiguousarray(edges[rng.choice(len(edges), min(count, len(edges)), replace=False)])
            cases += self._cases(shape, self._walks(shape, drawn, rng), rng)
        return [case for case in cases if len(case.hard)]

    def ordinary_cases(self, shapes: Iterable[str], count: int, rng: Generator) -> Iterator[Case]:
        """Queries as users ask them: most lack no answer, and some make no sense."""
        last_edges = EdgeDraw(self.whole, 0.7)
        for shape in shapes:
            walks = self._walks(shape, last_edges(count, rng), rng)
            strays = np.flatnonzero(rng.random(count) < _STRAY_SHARE)
            similar, random = np.array_split(strays, 2)
            walks.anchors[similar, 0] = look_alikes(self.whole, walks.anchors[similar, 0], rng)
            walks.anchors[random, 0] = last_edges(len(random), rng)[:, 0]
            yield from self._cases(shape, walks, rng)

    def missing_facts(self, case: Case) -> Ids:
        """For each hard answer, the fewest held-out facts that a proof of it needs."""
        return np.asarray(-np.log2(self._halved(case.query)[case.hard].clip(1e-30)).round(), np.int32)

    def _walks(self, shape: str, last_edges: Ids, rng: Generator) -> Walks:
        plain = _NEGATED[shape][0] if shape in _NEGATED else shape
        return walk_back(self.whole, blank_walks({plain: len(last_edges)}), last_edges, rng)

    def _cases(self, shape: str, walks: Walks, rng: Generator) -> Iterator[Case]:
        plain, left_out = _NEGATED.get(shape, (shape, None))
        rows = np.flatnonzero(~walks.repeats()).tolist()
        for query in dict.fromkeys(walks.query(row, SHAPES[plain]) for row in rows):
            if shape == "inp" and isinstance(query, Projection):
                query = Projection(query.relation, self._less(query.input, "1p", rng))
            elif left_out:
                query = self._less(query, left_out, rng)
            found, true = self.known.answers(query), self.whole.answers(query)
            yield Case(shape, query, found, true[~contains(found, true)])

    def _less(self, query: Query, shape: str, rng: Generator) -> Query:
        """The query, less another that shares an answer with it."""
        answers, graph = self.whole.answers(query), self.whole
        shared = rng.choice(answers if len(answers) else graph.targets)
        fan = rng.integers(graph.entity_starts[shared], graph.entity_starts[shared + 1])
        source = graph.targets[rng.integers(graph.fan_starts[fan], graph.fan_starts[fan + 1])]
        walks = self._walks(shape, np.array([[source, graph.fan_relations[fan] ^ 1, shared]], np.int32), rng)
        return intersection([query, Negation(walks.query(0, SHAPES[shape]))])

    def _halved(self, query: Query) -> Floats:
        """For every entity: 1, halved for each held-out fact of its best proof, or 0 if it has none."""
        scores = np.zeros(self.whole.entity_count, np.float32)
        match query:
            case Anchor(entity):
                scores[entity] = 1
            case Projection(relation, source):
                sources = np.flatnonzero(before := self._halved(source)).astype(np.int32)
                follow_best(self.known, sources, before[sources], relation, scores)
                follow_best(self.whole, sources, before[sources] * np.float32(0.5), relation, scores)
            case Intersection(inputs):
                scores = reduce(np.multiply, map(self._halved, inputs))
            case Union(inputs):
                scores = reduce(np.maximum, map(self._halved, inputs))
            case Negation(source):
                scores[self._halved(source) == 0] = 1
        return scores
