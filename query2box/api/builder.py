"""Queries as Python expressions, over the nodes of a request."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NoReturn

from query2box.model.errors import QueryError
from query2box.model.replies import Name
from query2box.model.request import EntityNode, IntersectNode, Node, NotNode, ProjectNode, UnionNode


@dataclass(frozen=True, repr=False)
class Query:
    """A set of entities. Start from `entity`, and combine with `|`, `&`, `-` and `~`."""

    node: Node

    def follow(self, relation: str) -> "Query":
        """The tails of the relation's facts whose head is in this set."""
        return Query(ProjectNode(op="project", relation=_text(relation), input=self.node))

    def inverse(self, relation: str) -> "Query":
        """The heads of the relation's facts whose tail is in this set."""
        return Query(ProjectNode(op="project", relation=_text(relation), input=self.node, inverse=True))

    def to_dict(self) -> dict[str, Any]:
        """The `query` of a body for `POST /query`."""
        assert not isinstance(self.node, str)
        return self.node.model_dump(exclude_defaults=True)

    def __or__(self, other: "Query") -> "Query":
        return any_of([self, other]) if isinstance(other, Query) else NotImplemented

    def __and__(self, other: "Query") -> "Query":
        return all_of([self, other]) if isinstance(other, Query) else NotImplemented

    def __sub__(self, other: "Query") -> "Query":
        return self & ~other if isinstance(other, Query) else NotImplemented

    def __invert__(self) -> "Query":
        node = self.node
        return Query(node.input if isinstance(node, NotNode) else NotNode(op="not", input=node))

    def __bool__(self) -> NoReturn:
        raise TypeError("Combine queries with &, | and ~. Python's and, or and not would drop one of them.")

    def __repr__(self) -> str:
        return _spelled(self.node)


def entity(id: str | Name) -> Query:
    """The set of this one entity: an id, an answer, or one that `find_entities` found."""
    return Query(EntityNode(op="entity", id=_text(id)))


def any_of(queries: Iterable[Query | str | Name]) -> Query:
    """The union of queries, or of entities as `entity` takes them."""
    inputs = _flattened(UnionNode, queries)
    return Query(UnionNode.model_construct(op="union", inputs=inputs) if inputs[1:] else inputs[0])


def all_of(queries: Iterable[Query]) -> Query:
    """The intersection of queries."""
    inputs = _flattened(IntersectNode, queries)
    return Query(IntersectNode.model_construct(op="intersect", inputs=inputs) if inputs[1:] else inputs[0])


def _flattened(kind: type[UnionNode | IntersectNode], queries: Iterable[Query | str | Name]) -> list[Node]:
    """So that a chain of `|` is one operator, however long. Its inputs are valid, and not checked again."""
    inputs: list[Node] = []
    for query in [queries] if isinstance(queries, str) else queries:
        node = (query if isinstance(query, Query) else entity(query)).node
        inputs += node.inputs if isinstance(node, kind) else [node]
    if not inputs:
        raise QueryError("invalid_value", "A union or an intersection needs at least one input.")
    return inputs


def _text(id: object) -> str:
    if isinstance(id, Name):
        return id.id
    if not isinstance(id, str):
        raise TypeError(f"An id is text, not {type(id).__name__}. Write the id 7157 as '7157'.")
    return id


def _spelled(node: Node, bracketed: tuple[type, ...] = ()) -> str:
    operators = UnionNode, IntersectNode
    match node:
        case EntityNode():
            text = f"entity({node.id!r})"
        case ProjectNode():
            step = "inverse" if node.inverse else "follow"
            text = f"{_spelled(node.input, (*operators, NotNode))}.{step}({node.relation!r})"
        case NotNode():
            text = f"~{_spelled(node.input, operators)}"
        case UnionNode() | IntersectNode():
            sign = " | " if isinstance(node, UnionNode) else " & "
            text = sign.join(_spelled(source, operators) for source in node.inputs)
        case str():
            text = repr(node)
    return f"({text})" if isinstance(node, bracketed) else text
