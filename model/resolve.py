"""From a request's nodes to a `Query`: names looked up, sharing expanded, limits checked on the way."""

from difflib import get_close_matches
from itertools import islice
from typing import Any

from query2box.model.errors import QueryError, did_you_mean, quoted
from query2box.model.limits import Limits
from query2box.model.query import (
    Anchor,
    Intersection,
    Negation,
    Projection,
    Query,
    Union,
    directed,
    intersection,
    ordered,
    union,
)
from query2box.model.request import Node, QueryRequest
from query2box.model.vocabulary import Vocabulary


def resolve(request: QueryRequest, entities: Vocabulary, relations: Vocabulary, limits: Limits) -> Query:
    resolver = _Resolver(request.nodes, entities, relations, limits)
    query = resolver.plain(request.query, "query", 0)
    for name in request.nodes:  # a fault in an unused entry is still a fault
        if name not in resolver.used:
            resolver.visit(name, "nodes", 0)
    return query


def describe(query: Query, entities: Vocabulary, relations: Vocabulary) -> dict[str, Any]:
    """The way back: a query as users write it."""

    def node(query: Query) -> dict[str, Any]:
        match query:
            case Anchor(entity):
                return {"op": "entity", "id": entities.ids[entity]}
            case Projection(relation, source):
                name, inverse = relations.ids[relation // 2], relation % 2 == 1
                return {"op": "project", "relation": name, "inverse": inverse, "input": node(source)}
            case Intersection(inputs):
                return {"op": "intersect", "inputs": [node(source) for source in ordered(inputs)]}
            case Union(inputs):
                return {"op": "union", "inputs": [node(source) for source in ordered(inputs)]}
            case Negation(source):
                return {"op": "not", "input": node(source)}

    return node(query)


class _Resolver:
    """Walks a shared node again at each use. The limits stop it long before that can cost much."""

    def __init__(
        self, nodes: dict[str, Node], entities: Vocabulary, relations: Vocabulary, limits: Limits
    ) -> None:
        self._nodes, self._entities, self._relations, self._limits = nodes, entities, relations, limits
        self._operators = self._anchors = 0
        self._open: list[str] = []
        self.used: set[str] = set()

    def plain(self, node: Node, path: str, depth: int) -> Query:
        query = self.visit(node, path, depth)
        if isinstance(query, Negation):
            raise _misplaced_not(path)
        return query

    def visit(self, node: Node, path: str, depth: int) -> Query:
        """`depth` counts the operators above the node."""
        if isinstance(node, str):
            return self._shared(node, path, depth)
        if node.op == "entity":  # `isinstance` is slow on pydantic's classes
            self._anchors += 1
            _check("too_many_anchors", self._anchors, self._limits.max_anchors, "entities", path)
            return Anchor(self._entities.position(node.id, f"{path}.id"))
        self._operators += 1
        _check("too_many_operators", self._operators, self._limits.max_operators, "operators", path)
        _check("too_deep", depth + 1, self._limits.max_depth, "nested operators", path)
        if node.op == "project":
            relation = directed(self._relations.position(node.relation, f"{path}.relation"), node.inverse)
            return Projection(relation, self.plain(node.input, f"{path}.input", depth + 1))
        if node.op == "not":
            return Negation(self.plain(node.input, f"{path}.input", depth + 1))
        visit = self.plain if node.op == "union" else self.visit
        inputs = [visit(source, f"{path}.inputs[{i}]", depth + 1) for i, source in enumerate(node.inputs)]
        if all(isinstance(source, Negation) for source in inputs):
            raise _misplaced_not(path)
        return union(inputs) if node.op == "union" else intersection(inputs)

    def _shared(self, name: str, path: str, depth: int) -> Query:
        if name not in self._nodes:
            hint = did_you_mean(get_close_matches(name[:100], [n[:100] for n in islice(self._nodes, 100)], 1))
            hint = hint or ' An entity is written {"op": "entity", "id": ...}.'
            raise QueryError("unknown_node", f"No entry {quoted(name)} in 'nodes'.{hint}", path)
        if name in self._open:
            cycle = " -> ".join(map(quoted, [*self._open[self._open.index(name) :], name]))
            raise QueryError("cycle", f"A node cannot be its own input: {cycle}.", path)
        _check("too_deep", len(self._open), self._limits.max_depth, "nested names", path)
        self.used.add(name)
        self._open.append(name)
        query = self.visit(self._nodes[name], f"nodes.{name[:100]}", depth)
        self._open.pop()
        return query


def _check(code: str, count: int, limit: int, what: str, path: str) -> None:
    if count > limit:
        raise QueryError(
            code, f"A query may hold {limit:,} {what}, counting a shared node at each use.", path
        )


def _misplaced_not(path: str) -> QueryError:
    message = "'not' stands only among the inputs of an 'intersect' that also has a plain input."
    return QueryError("misplaced_not", message, path)
