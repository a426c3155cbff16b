"""Disjunctive normal form: a query as a union of branches that have no union, so that each is one box."""

from itertools import product
from math import prod

from query2box.model.errors import QueryError
from query2box.model.limits import Limits
from query2box.model.query import (
    Anchor,
    Intersection,
    Negation,
    Projection,
    Query,
    Union,
    has_negation,
    intersection,
    ordered,
)


def to_dnf(query: Query) -> list[Query]:
    """The distinct branches, in a fixed order.

    The paper picks one parent for each union node, which loses answers where a union is shared.
    We pick for each use.
    """
    return ordered(_branches(query))


def _branches(query: Query) -> set[Query]:
    match query:
        case Anchor():
            return {query}
        case Projection(relation, source):
            return {Projection(relation, branch) for branch in _branches(source)}
        case Intersection(inputs):
            return {intersection(choice) for choice in product(*map(_branches, inputs))}
        case Union(inputs):
            return set().union(*map(_branches, inputs))
        case Negation():
            raise ValueError("A negation has no box, so it has no place in a branch.")


def check_boxable(query: Query, limits: Limits) -> tuple[int, int]:
    """Refuse what boxes cannot answer, before rewriting it. Returns its `dnf_size`."""
    mend = "Use method 'beam', or 'exact' for known answers alone."
    if has_negation(query):
        raise QueryError("not_needs_beam", f"A box cannot express 'not'. {mend}", "method")
    branches, nodes = dnf_size(query)
    if branches > limits.max_branches:
        cause = f"Its unions give this query more than {limits.max_branches:,} branches, each a box."
        raise QueryError("too_many_branches", f"{cause} {mend}", "query")
    if nodes > (most := 2 * limits.max_anchors + limits.max_operators):
        cause = f"Rewritten without unions, this query has more than {most:,} nodes."
        raise QueryError("too_many_branches", f"{cause} {mend}", "query")
    return branches, nodes


def dnf_size(query: Query) -> tuple[int, int]:
    """How many branches `to_dnf` would write, repeats included, and how many nodes they would hold."""
    if isinstance(query, Anchor):  # not `match`, which is several times as slow
        return 1, 1
    if isinstance(query, (Projection, Negation)):
        branches, nodes = dnf_size(query.input)
        return branches, nodes + branches
    sizes = [dnf_size(source) for source in query.inputs]
    if isinstance(query, Union):
        return sum(count for count, _ in sizes), sum(nodes for _, nodes in sizes)
    branches = prod([count for count, _ in sizes])
    return branches, branches + sum([nodes * (branches // count) for count, nodes in sizes])
