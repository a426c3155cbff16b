"""Beam search: each node of a query scores entities from 0 to 1, hop by hop, over known and predicted facts.

An entity's score is that of its best proof: the product of the probabilities of the proof's facts, in which
a known fact counts as 1. A `not` multiplies it by one minus the entity's score there. Known facts are
followed from every scored entity, and new ones are predicted only from the best few.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from query2box.model.arrays import Floats, Ids, kernel
from query2box.model.graph import Graph, contains, distinct, fan_span
from query2box.model.limits import check_deadline
from query2box.model.links import LinkScorer
from query2box.model.query import Anchor, Intersection, Negation, Projection, Query, Union, ordered

_MEETING_PAIRS = 2**20  # of an intersection's input and an entity that another input listed
_AT_ONCE = 2**15  # targets, where a hop is asked about more than it shortlisted
_LISTED_PAIRS = 2**23  # of a source and a target, for a hop from entities that the query names


class ProofStep(NamedTuple):
    """One fact of a proof."""

    source: int
    relation: int  # directed
    target: int
    probability: float


Proofs = dict[int, list[ProofStep]]  # by entity


class Scored(ABC):
    """A node of a query, scored."""

    entities: Ids  # sorted; any others score 0, or on a large graph were not shortlisted
    scores: Floats

    def at(self, entities: Ids) -> Floats:
        """The scores of any sorted entities, shortlisted or not."""
        return self.scores if entities is self.entities else self._at(entities)

    def listed(self, entities: Ids) -> Floats:
        if not len(self.entities):
            return np.zeros(len(entities), np.float32)
        places = self.entities.searchsorted(entities).clip(max=len(self.entities) - 1)
        return np.where(self.entities[places] == entities, self.scores[places], np.float32(0))

    def _at(self, entities: Ids) -> Floats:
        return self.listed(entities)

    @abstractmethod
    def proofs(self, entities: Ids) -> Proofs:
        """The facts that gave each of some sorted entities its score, from the anchors onwards."""


def best_places(scores: Floats, count: int) -> Ids:
    """The positions of the highest scores above 0, best first. Ties go to the lower position."""
    if not count:
        return np.empty(0, np.int32)
    floor = np.partition(scores, -count)[-count] if count < len(scores) else 0
    above = np.flatnonzero(scores > floor)
    places = above[np.argsort(-scores[above], kind="stable")]
    if floor:
        places = np.append(places, np.flatnonzero(scores == floor))
    return places[:count].astype(np.int32)


class Beam:
    """A hop predicts from `width` of the sources that have `floor` times the best score.

    A width of 0 switches predictions off. Beyond the defaults, a wider beam gained almost nothing.
    """

    def __init__(self, scorer: LinkScorer, width: int = 16, floor: float = 0.2) -> None:
        self.scorer, self._width, self._floor = scorer, width, floor
        self._scored: dict[Query, Scored] = {}

    def score(self, query: Query) -> Scored:
        if query not in self._scored:
            self._scored[query] = self._score(query)
        return self._scored[query]

    def _score(self, query: Query) -> Scored:
        check_deadline()
        match query:
            case Anchor(entity):
                return _Listed([entity])
            case Projection(relation, source):
                sources = self.score(source)
                return _Hop(sources, self._promising(sources, relation), relation, self.scorer)
            case Intersection(inputs):
                wanted = [self.score(part) for part in ordered(inputs) if not isinstance(part, Negation)]
                barred = [self.score(part.input) for part in ordered(inputs) if isinstance(part, Negation)]
                return _All(wanted, barred, self.scorer.everyone)
            case Union(inputs):
                listed = _Listed([part.entity for part in inputs if isinstance(part, Anchor)])
                others = ordered(part for part in inputs if not isinstance(part, Anchor))
                return _Any([listed, *map(self.score, others)], self.scorer.everyone) if others else listed
            case Negation():
                raise ValueError("A negation stands only in an intersection.")

    def _promising(self, sources: Scored, relation: int) -> Ids:
        """The positions of the sources to predict from: the surest, and the likeliest to lack a fact."""
        width, scores = self._width, sources.scores
        if not width or not scores.any():
            return np.empty(0, np.int32)
        if isinstance(sources, _Listed):  # whoever names an entity expects it to count
            width = max(width, _LISTED_PAIRS // len(self.scorer.everyone))
        strong = np.flatnonzero((scores > 0) & (scores >= self._floor * scores.max())).astype(np.int32)
        if len(strong) <= width:
            return strong
        promise = scores[strong] * self.scorer.lack(sources.entities[strong], relation)
        return strong[best_places(promise, width)]


class _Listed(Scored):
    def __init__(self, entities: list[int]) -> None:
        self.entities, self.scores = np.sort(np.array(entities, np.int32)), np.ones(len(entities), np.float32)

    def proofs(self, entities: Ids) -> Proofs:
        return {entity: [] for entity in entities.tolist()}


class _Hop(Scored):
    def __init__(self, source: Scored, beam: Ids, relation: int, scorer: LinkScorer) -> None:
        """`beam` is positions in `source.entities`."""
        self._source, self._relation, self._scorer = source, relation, scorer
        best = np.zeros(len(scorer.everyone), np.float32)
        follow_best(scorer.graph, source.entities, source.scores, relation, best)
        self._heads, self._weights = source.entities[beam], source.scores[beam]
        self._forecast = scorer.forecast(self._heads, relation) if len(beam) else None
        if self._forecast:
            shortlist = slice(None) if scorer.reads_everyone else self._forecast.targets
            best[shortlist] = np.maximum(best[shortlist], self._forecast.best(self._weights))
            if not scorer.reads_everyone:  # a fact from a weak source must not hide a better prediction
                reached = np.flatnonzero(best > 0).astype(np.int32)
                reached = reached[(best[reached] < 1) & ~contains(self._forecast.targets, reached)]
                reached = np.sort(reached[best_places(best[reached], _AT_ONCE)])
                best[reached] = np.maximum(best[reached], self._forecast.best(self._weights, reached))
            self._forecast.forget_clues()
        self.entities, self.scores = _nonzero(best, scorer.everyone)

    def _at(self, entities: Ids) -> Floats:
        scores = self.listed(entities)
        if self._forecast and not self._scorer.reads_everyone:
            unread = np.flatnonzero(scores == 0)
            for start in range(0, len(unread), _AT_ONCE):
                some = unread[start : start + _AT_ONCE]
                check_deadline()
                scores[some] = self._forecast.best(self._weights, entities[some])
        return scores

    def proofs(self, entities: Ids) -> Proofs:
        """They are found again for the few entities that are asked about, which beats storing all."""
        check_deadline()
        source_scores = np.zeros(len(self._scorer.everyone), np.float32)
        source_scores[self._source.entities] = self._source.scores
        sources, probabilities = np.zeros_like(entities), np.ones(len(entities), np.float32)
        by_facts = np.zeros_like(probabilities)
        _trace_back(self._scorer.graph, entities, self._relation ^ 1, source_scores, sources, by_facts)
        is_guess = by_facts < self.at(entities)
        if self._forecast and is_guess.any():
            chances = self._forecast.probabilities(entities[is_guess]).numpy()
            rows = (chances * self._weights[:, None]).argmax(0)
            sources[is_guess] = self._heads[rows]
            probabilities[is_guess] = chances[rows, np.arange(len(rows))]
        before = self._source.proofs(distinct(sources))
        steps = zip(sources.tolist(), entities.tolist(), probabilities.tolist(), strict=True)
        return {end: [*before[start], ProofStep(start, self._relation, end, p)] for start, end, p in steps}


class _All(Scored):
    def __init__(self, wanted: list[Scored], barred: list[Scored], everyone: Ids) -> None:
        self._wanted, self._barred = wanted, barred
        anchors = [part for part in wanted if isinstance(part, _Listed)]  # no other entity can pass one
        self.entities = _joined(anchors[:1] or wanted, everyone)
        self.scores = self._at(self.entities)

    def _at(self, entities: Ids) -> Floats:
        scores = np.ones(len(entities), np.float32)
        for part in self._wanted:
            scores *= part.at(entities)
        for part in self._barred:
            scores *= 1 - part.at(entities)
        return scores

    def proofs(self, entities: Ids) -> Proofs:
        parts = [part.proofs(entities) for part in self._wanted]
        return {entity: [step for part in parts for step in part[entity]] for entity in entities.tolist()}


class _Any(Scored):
    def __init__(self, parts: list[Scored], everyone: Ids) -> None:
        """Each part counts for what it listed: to ask all of them about all of those would be quadratic."""
        self._parts, best = parts, np.zeros(len(everyone), np.float32)
        for part in parts:
            places = slice(None) if part.entities is everyone else part.entities
            best[places] = np.maximum(best[places], part.scores)
        self.entities, self.scores = _nonzero(best, everyone)

    def _at(self, entities: Ids) -> Floats:
        scores = self.listed(entities)
        unread = entities[scores == 0]
        scores[scores == 0] = reduce(np.maximum, (part.at(unread) for part in self._parts))
        return scores

    def proofs(self, entities: Ids) -> Proofs:
        scores, unread = np.array([part.listed(entities) for part in self._parts]), self.listed(entities) == 0
        scores[:, unread] = [part.at(entities[unread]) for part in self._parts]
        best, proofs = scores.argmax(0), Proofs()
        for place in np.unique(best):
            proofs |= self._parts[place].proofs(entities[best == place])
        return proofs


def _joined(parts: Sequence[Scored], everyone: Ids) -> Ids:
    """What any part listed. Each part is asked about them all, so of many parts only their best count."""
    if any(part.entities is everyone for part in parts):
        return everyone
    most = _MEETING_PAIRS // len(parts) ** 2
    lists = [part.entities for part in parts]
    if max(map(len, lists)) > most:
        common = reduce(lambda left, right: left[contains(right, left)], lists)
        lists = [common, *(part.entities[best_places(part.scores, most)] for part in parts)]
    return distinct(np.concatenate(lists))


def _nonzero(scores: Floats, everyone: Ids) -> tuple[Ids, Floats]:
    """Once most entities have a score it is quicker to keep them all, as nothing need then be looked up."""
    if 2 * np.count_nonzero(is_scored := scores > 0) > len(scores):
        return everyone, scores
    places = np.flatnonzero(is_scored)
    return places.astype(np.int32), scores[places]


@kernel
def follow_best(graph: Graph, sources: Ids, scores: Floats, relation: int, best: Floats) -> None:
    """Raise each target's `best` to the score of its best source."""
    for row, source in enumerate(sources):
        start, stop = fan_span(graph, source, relation)
        for edge in range(start, stop):
            best[graph.targets[edge]] = max(best[graph.targets[edge]], scores[row])


@kernel
def _trace_back(graph: Graph, targets: Ids, inverse: int, scores: Floats, sources: Ids, best: Floats) -> None:
    """Find each target's best source by a known fact, and its score. `scores` are everyone's."""
    for row, target in enumerate(targets):
        start, stop = fan_span(graph, target, inverse)
        for edge in range(start, stop):
            if scores[graph.targets[edge]] > best[row]:
                sources[row], best[row] = graph.targets[edge], scores[graph.targets[edge]]
