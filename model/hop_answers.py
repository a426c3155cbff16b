"""The answers of `exact` and `beam`, with the facts behind them."""

import numpy as np

from query2box.model.arrays import Flags, Ids
from query2box.model.beam import Beam, ProofStep, Scored, best_places
from query2box.model.calibration import beam_costs, query_terms, typical_of
from query2box.model.graph import contains
from query2box.model.limits import check_deadline
from query2box.model.links import LinkScorer
from query2box.model.query import Query
from query2box.model.replies import Answer, Fact
from query2box.model.trained import TrainedModel

_FEW = 20_000  # allowed entities: a filter this narrow is read whole, whatever a hop shortlisted


class HopAnswers:
    def __init__(self, model: TrainedModel) -> None:
        self._model, self._scorer = model, LinkScorer(model.links, model.graph)
        self.approximate = not self._scorer.reads_everyone

    def known(self, query: Query, entities: Ids, explain: bool) -> list[Answer]:
        """Their evidence comes from a search without predictions, so it is all known."""
        scored = Beam(self._scorer, width=0).score(query) if explain and len(entities) else None
        return [self._answer(entity, scored, known=True, probability=1.0) for entity in entities.tolist()]

    def predicted(
        self, query: Query, known: Ids, allowed: Flags | None, count: int, explain: bool
    ) -> list[Answer]:
        """The best of the allowed entities that are not known answers."""
        scored = Beam(self._scorer).score(query)
        is_narrow = allowed is not None and np.count_nonzero(allowed) <= _FEW
        entities = self._scorer.everyone[allowed] if is_narrow else scored.entities
        scores = scored.at(entities).copy()
        scores[entities.searchsorted(known[contains(entities, known)])] = 0
        if allowed is not None:
            scores *= allowed[entities]
        best = best_places(scores, count)

        curve, probabilities = self._model.calibration.beam, [None] * len(best)
        if curve.is_fitted:
            known_costs = beam_costs(scored.at(typical_of(known)))
            terms = query_terms(query, len(known), known_costs, self._model.links.exposure)
            probabilities = curve.probabilities(terms, beam_costs(scores[best])).tolist()
        rows = zip(entities[best].tolist(), probabilities, scores[best].tolist(), strict=True)
        return [
            self._answer(
                entity, scored if explain else None, known=False, probability=probability, score=score
            )
            for entity, probability, score in rows
        ]

    def _answer(
        self,
        entity: int,
        proofs: Scored | None,
        known: bool,
        probability: float | None,
        score: float | None = None,
    ) -> Answer:
        entities = self._model.entities
        return Answer(
            id=entities.ids[entity],
            label=entities.label(entity),
            known=known,
            distance=None,
            probability=probability,
            score=score,
            evidence=[self._fact(step) for step in proofs.proof(entity)] if proofs else None,
        )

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
