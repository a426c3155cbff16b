"""The engine in this process, with the calls that `Client` has."""

from collections.abc import Iterable
from typing import Any, Unpack

from query2box.api.requests import Options, Question, given, to_request
from query2box.api.results import Result
from query2box.model import engine
from query2box.model.errors import QueryError, attempt
from query2box.model.replies import Entity, EntityDetails, Relation
from query2box.model.request import Method


class Engine(engine.Engine):
    """A model, ready to answer: `Engine.load(folder)`. Any number of threads may share it."""

    def query(self, query: Question, **options: Unpack[Options]) -> Result:
        return Result(**self.reply(to_request(query, options)))

    def query_many(
        self, queries: Iterable[Question], **options: Unpack[Options]
    ) -> list[Result | QueryError]:
        """In order. A query that cannot be answered has its error in its place."""
        shared = given(options)
        replies = self.replies(attempt(to_request, query, shared) for query in queries)
        return [reply if isinstance(reply, QueryError) else Result(**reply) for reply in replies]

    def sparql(self, text: str, method: Method | None = None, **options: Any) -> Result:
        """Known answers only, unless `method` asks for predictions. Other options are those of `query`."""
        from query2box.sparql.select import select

        return Result(**vars(select(self, text, method=method, **given(options)).result))

    def entity(
        self, id: str, relation: str | None = None, limit: int = 20, offset: int = 0, embedding: bool = False
    ) -> EntityDetails:
        """An entity and its facts. `limit` and `offset` page within each relation's group."""
        return self.catalog.entity(id, relation, limit, offset, embedding)

    def find_entities(self, text: str = "", limit: int = 20) -> list[Entity]:
        """The best matches by id or label, forgiving case, accents and typos."""
        return self.catalog.find_entities(text, limit).entities

    def find_relations(self, text: str = "", limit: int | None = None) -> list[Relation]:
        """The best matches by id or label; with no text, all of them."""
        return self.catalog.find_relations(text, limit).relations

    def __repr__(self) -> str:
        info = self.info()
        sizes = f"entities={info.entities} relations={info.relations} facts={info.facts}"
        return f"<Engine model={info.id} {sizes}>"
