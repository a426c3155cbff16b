"""A query with its names looked up, in the one form that order, repetition and nesting cannot change."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class Anchor:
    entity: int


@dataclass(frozen=True, slots=True)
class Projection:
    relation: int  # directed: see `directed`
    input: "Query"


@dataclass(frozen=True, slots=True)
class Intersection:
    """Build one with `intersection`."""

    inputs: frozenset["Query"]


@dataclass(frozen=True, slots=True)
class Union:
    """Build one with `union`."""

    inputs: frozenset["Query"]


@dataclass(frozen=True, slots=True)
class Negation:
    """Stands only in an `Intersection`, beside a plain input."""

    input: "Query"


Query = Anchor | Projection | Intersection | Union | Negation


def directed(relation: int, inverse: bool) -> int:
    """Number a relation and its inverse side by side, so that `^ 1` turns either round."""
    return 2 * relation + inverse


def intersection(inputs: Iterable[Query]) -> Query:
    return _flattened(Intersection, inputs)


def union(inputs: Iterable[Query]) -> Query:
    return _flattened(Union, inputs)


def _flattened(kind: type[Intersection | Union], inputs: Iterable[Query]) -> Query:
    flat: set[Query] = set()
    for query in inputs:
        flat.update(query.inputs if isinstance(query, kind) else (query,))
    return flat.pop() if len(flat) == 1 else kind(frozenset(flat))


def ordered(queries: Iterable[Query]) -> list[Query]:
    """Equal sets may iterate differently, and a float sum depends on its order."""
    return sorted(queries, key=_sort_key)


def _sort_key(query: Query) -> tuple[Any, ...]:
    if isinstance(query, Projection):  # not `match`, which is several times as slow
        return 1, query.relation, _sort_key(query.input)
    if isinstance(query, Anchor):
        return 0, query.entity
    if isinstance(query, Negation):
        return 4, _sort_key(query.input)
    return 2 if isinstance(query, Intersection) else 3, sorted(map(_sort_key, query.inputs))


def names_members(query: Query) -> bool:
    """Whether an anchor stands as a possible answer, or in an intersection, and not just before a hop."""
    if isinstance(query, Anchor):
        return True
    if isinstance(query, (Intersection, Union)):
        return any(map(names_members, query.inputs))
    starts = query.input.inputs if isinstance(query.input, Union) else (query.input,)
    return any(names_members(start) for start in starts if not isinstance(start, Anchor))


def longest_proof(query: Query) -> int:
    """The most facts that an answer's evidence can hold."""
    match query:
        case Projection(_, source):
            return 1 + longest_proof(source)
        case Intersection(inputs):
            return sum(map(longest_proof, inputs))
        case Union(inputs):
            return max(map(longest_proof, inputs))
        case _:
            return 0


def has_negation(query: Query) -> bool:
    while isinstance(query, Projection):
        query = query.input
    if isinstance(query, (Intersection, Union)):
        return any(map(has_negation, query.inputs))
    return isinstance(query, Negation)
