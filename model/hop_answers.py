"""The answers of `exact` and `beam`, with the facts behind them."""

from functools import cache
from typing import Any

import numpy as np

from query2box.model.arrays import Flags, Floats, Ids
from query2box.model.asks import Ask
from query2box.model.beam import Beam, ProofStep, Scored, best_places
from query2box.model.calibration import beam_costs, query_terms, typical_of
from query2box.model.errors import QueryError
from query2box.model.graph import contains
from query2box.model.limits import Limits, check_deadline
from query2box.model.links import LinkScorer
from query2box.model.query import Query, longest_proof
from query2box.model.replies import Fact, Reply
from query2box.model.trained import TrainedModel

_FEW = 20_000  # allowed entities: a filter this narrow is read whole, whatever a hop shortlisted

Answers = list[dict[str, Any]]


class HopAnswers:
    def __init__(self, model: TrainedModel, limits: Limits) -> None:
        self._model, self._limits, self._scorer = model, limits, LinkScorer(model.links, model.graph)

    def found(self, ask: Ask, known: Ids, known_allowed: Ids, allowed: Flags | None) -> Reply:
        """The part of the reply that depends on the method."""
        listed = known[:0] if ask.request.exclude_known else known_allowed
        room = max(0, ask.top_k - len(listed)) if ask.method == "beam" else 0
        if ask.request.explain:
            pool = len(self._model.entities) if allowed is None else int(np.count_nonzero(allowed))
            self._check_evidence(ask.query, min(ask.top_k, len(listed) + room, pool))
        answers = self._known(ask, listed[: ask.top_k])
        if room:
            answers += self._predicted(ask, known, allowed, room)
        return {
            "truncated": ask.method == "exact" and len(listed) > ask.top_k,
            "approximate": room > 0 and not self._scorer.reads_everyone,
            "answers": answers,
        }

    def probabilities(self, query: Query, known: Ids, entities: Ids) -> Floats:
        """What `beam` would give these, as guesses."""
        scored, rising = Beam(self._scorer).score(query), np.sort(entities)
        return self._calibrated(query, scored, known, scored.at(rising)[rising.searchsorted(entities)])

    def _check_evidence(self, query: Query, answer_count: int) -> None:
        most, each = self._limits.max_evidence, longest_proof(query)
        if answer_count * each > most:
            cause = f"Each answer may need {each:,} facts of evidence, and a reply may hold {most:,}."
            raise QueryError("too_much_evidence", f"{cause} Lower 'top_k' to {most // each:,}.", "top_k")

    def _known(self, ask: Ask, entities: Ids) -> Answers:
        answers = self._named(entities, known=True, probability=1.0)
        if ask.request.explain and answers:  # a search without predictions, so that it is all known
            self._add_evidence(answers, entities, Beam(self._scorer, width=0).score(ask.query))
        return answers

    def _predicted(self, ask: Ask, known: Ids, allowed: Flags | None, count: int) -> Answers:
        """The best of the allowed entities that are not known answers."""
        scored = Beam(self._scorer).score(ask.query)
        is_narrow = allowed is not None and np.count_nonzero(allowed) <= _FEW
        entities = self._scorer.everyone[allowed] if is_narrow else scored.entities
        scores = scored.at(entities).copy()
        scores[entities.searchsorted(known[contains(entities, known)])] = 0
        if allowed is not None:
            scores *= allowed[entities]
        best = best_places(scores, count)
        entities, scores, probabilities = entities[best], scores[best], [None] * len(best)
        if self._model.calibration.beam.is_fitted:
            probabilities = self._calibrated(ask.query, scored, known, scores).tolist()
        answers = self._named(entities, known=False)
        for answer, probability, score in zip(answers, probabilities, scores.tolist(), strict=True):
            answer.update(probability=probability, score=score)
        if ask.request.explain:
            self._add_evidence(answers, entities, scored)
        return answers

    def _calibrated(self, query: Query, scored: Scored, known: Ids, scores: Floats) -> Floats:
        known_costs = beam_costs(scored.at(typical_of(known)))
        terms = query_terms(query, len(known), known_costs, self._model.links.exposure)
        return self._model.calibration.beam.probabilities(terms, beam_costs(scores))

    def _named(self, entities: Ids, known: bool, probability: float | None = None) -> Answers:
        names, numbers = self._model.entities, entities.tolist()
        return [
            {"id": id, "label": label or id, "known": known, "distance": None, "probability": probability}
            for id, label in zip(names.ids.take(numbers), names.labels.take(numbers), strict=True)
        ]

    def _add_evidence(self, answers: Answers, entities: Ids, scored: Scored) -> None:
        proofs, fact = scored.proofs(np.sort(entities)), cache(self._fact)  # proofs share many facts
        for answer, entity in zip(answers, entities.tolist(), strict=True):
            answer["evidence"] = list(map(fact, proofs[entity]))

    def _fact(self, step: ProofStep) -> Fact:
        """As it would stand in the graph, whichever way the query followed it."""
        check_deadline()
        entities, relations = self._model.entities, self._model.relations
        relation, inverse = divmod(step.relation, 2)
        head, tail = (step.target, step.source) if inverse else (step.source, step.target)
        known = step.probability == 1
        return Fact(
            head=entities.ids[head],
            relation=relations.ids[relation],
            tail=entities.ids[tail],
            known=known,
            probability=step.probability if known or self._model.calibration.beam.is_fitted else None,
            head_label=entities.label(head),
            relation_label=relations.label(relation),
            tail_label=entities.label(tail),
        )
