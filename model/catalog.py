"""Looking a model's entities and relations up, so that users can find the ids that a query needs."""

from functools import cached_property

import numpy as np

from query2box.model.errors import NotFoundError
from query2box.model.replies import Entity, EntityDetails, EntityList, FactGroup, Name, Relation, RelationList
from query2box.model.trained import TrainedModel
from query2box.model.vocabulary import Vocabulary


class Catalog:
    def __init__(self, model: TrainedModel) -> None:
        self._model = model

    def entity(
        self, id: str, relation: str | None = None, limit: int = 20, offset: int = 0, embedding: bool = False
    ) -> EntityDetails:
        """`limit` and `offset` page within each group of facts. `relation` keeps only its groups."""
        entities, relations = self._model.entities, self._model.relations
        entity = entities.position(id, "id", NotFoundError)
        only = None if relation is None else relations.position(relation, "relation")
        fans = list(self._model.graph.fans(entity))
        groups = [
            FactGroup(
                relation=relations.ids[directed // 2],
                label=relations.label(directed // 2),
                inverse=directed % 2 == 1,
                count=len(targets),
                entities=[
                    Name(id=entities.ids[target], label=entities.label(target))
                    for target in targets[offset : offset + limit].tolist()
                ],
            )
            for directed, targets in fans
            if only in (None, directed // 2)
        ]
        return EntityDetails(
            **dict(_named(entities, entity)),
            fact_count=sum(len(targets) for _, targets in fans),
            facts=groups,
            embedding=self._model.points[entity].tolist() if embedding else None,
        )

    def find_entities(self, text: str = "", limit: int = 20) -> EntityList:
        """The best matches by id or label; with no text, the first by id."""
        entities = self._model.entities
        return EntityList(entities=[_named(entities, entity) for entity in _matches(entities, text, limit)])

    def find_relations(self, text: str = "", limit: int | None = None) -> RelationList:
        """The best matches by id or label; with no text, all of them."""
        relations, validation = self._model.relations, self._model.validation
        return RelationList(
            relations=[
                Relation(
                    **dict(_named(relations, relation)),
                    facts=self._fact_counts[relation],
                    accuracy=validation.relations.get(relations.ids[relation]) if validation else None,
                    baseline=validation.baseline.relations.get(relations.ids[relation])
                    if validation
                    else None,
                )
                for relation in _matches(relations, text, limit or len(relations))
            ]
        )

    @cached_property
    def _fact_counts(self) -> list[int]:
        graph = self._model.graph
        edges = np.bincount(graph.fan_relations, np.diff(graph.fan_starts), 2 * len(self._model.relations))
        return [int(count) for count in edges[::2]]


def _matches(vocabulary: Vocabulary, text: str, limit: int) -> list[int]:
    return vocabulary.search(text, limit) if text.strip() else list(range(min(limit, len(vocabulary))))


def _named(vocabulary: Vocabulary, position: int) -> Entity:
    return Entity(
        id=vocabulary.ids[position], label=vocabulary.label(position), types=vocabulary.types_of(position)
    )
