"""From patterns to a query: the set of entities that one variable can stand for.

Cut at that variable, a tree of patterns falls into parts that share nothing else. So its set is the
intersection of what each part allows, and each part is one hop from a smaller tree.
"""

from functools import reduce

from rdflib import RDF, URIRef

from query2box.api.builder import Query, all_of, any_of, entity
from query2box.model.errors import QueryError
from query2box.model.limits import Limits, check_deadline
from query2box.model.trained import TrainedModel
from query2box.sparql.errors import unsupported
from query2box.sparql.iris import to_id
from query2box.sparql.patterns import (
    Either,
    Path,
    Pattern,
    Step,
    Triple,
    Unknown,
    Unknowns,
    Values,
    Without,
    backwards,
    named,
    variables_of,
)

_TYPE = str(RDF.type)


def to_query(variable: Unknown, patterns: list[Pattern], model: TrainedModel, limits: Limits) -> Query:
    query = _Solver(model, limits).solve(variable, patterns, None)
    if query is None:
        mend = (
            f"In every branch, tie {named(variable)} to an entity, as in <id> <relation> {named(variable)}."
        )
        raise unsupported("A pattern that starts from no entity (an unanchored one)", mend)
    return query


def is_type(path: Path, model: TrainedModel) -> bool:
    """RDF files give types and not facts by it, but a table may have it as a relation like any other."""
    return isinstance(path, Step) and path.relation == _TYPE and model.relations.ids.find(_TYPE) is None


class _Solver:
    """A result of None means that the patterns name no entity to start from.

    They can still narrow a set that is known from elsewhere, the `candidates`: those that have some `p`
    are the ones reached by following `p` from them, and coming back.
    """

    def __init__(self, model: TrainedModel, limits: Limits) -> None:
        self._model, self._limits = model, limits
        self._budget: float = 2 * limits.max_operators * limits.max_depth  # UNIONs multiply the work

    def solve(self, variable: Unknown, patterns: list[Pattern], candidates: Query | None) -> Query | None:
        self._spend(1 + len(patterns))
        negations = [each for each in patterns if isinstance(each, Without) and each.variable == variable]
        parts = _parts(variable, [pattern for pattern in patterns if pattern not in negations])
        solved = [(part, self._part(variable, part, None)) for part in parts]
        sets = [query for _, query in solved if query is not None]
        if sets:
            candidates = all_of(sets)
        if candidates is None:
            return None
        narrowed = _found([self._part(variable, part, candidates) for part, query in solved if query is None])
        removed = _found([self.solve(variable, negation.patterns, candidates) for negation in negations])
        if not sets and (removed or not narrowed):  # what is removed is complete only among the candidates
            sets = [candidates]
        return all_of([*sets, *narrowed, *(~query for query in removed)])

    def _part(self, variable: Unknown, part: list[Pattern], candidates: Query | None) -> Query | None:
        touching = [pattern for pattern in part if variable in pattern.variables]
        first = next((pattern for pattern in touching if isinstance(pattern, Either)), touching[0])
        rest = [pattern for pattern in part if pattern is not first]
        match first:
            case Either(branches):  # a join distributes over a union
                sets = [self.solve(variable, branch + rest, candidates) for branch in branches]
                return None if any(query is None for query in sets) else any_of(_found(sets))
            case Values(_, iris):
                return self._listed(iris)
            case Triple(subject, path, object) if len(touching) == 1 and subject != object:
                start, path = (subject, path) if object == variable else (object, backwards(path))
                if isinstance(start, URIRef):
                    return self._follow(self._listed([start]), path)
                beyond = None if candidates is None else self._follow(candidates, backwards(path))
                starts = self.solve(start, rest, beyond)
                return None if starts is None else self._follow(starts, path)
        mend = "Patterns must form a tree, with one route between any two variables."
        raise unsupported(f"A cycle of patterns, here through {named(variable)},", mend)

    def _listed(self, iris: list[str]) -> Query:
        if not iris:
            anything = entity(self._model.entities.ids[0])
            return anything - anything
        self._spend(len(iris) * self._limits.max_operators / self._limits.max_anchors)
        return any_of(to_id(str(iri), self._model.entities) for iri in iris)

    def _follow(self, start: Query, path: Path) -> Query:
        self._spend(1)
        if isinstance(path, Step):
            if is_type(path, self._model):
                mend = "Types are not facts here. Give the selected variable one, beside the other patterns."
                raise unsupported("This use of rdf:type (a)", mend)
            relation = to_id(path.relation, self._model.relations)
            return start.inverse(relation) if path.inverse else start.follow(relation)
        return any_of(reduce(self._follow, sequence, start) for sequence in path.sequences)

    def _spend(self, work: float) -> None:
        check_deadline()
        self._budget -= work
        if self._budget < 0:
            message = f"A query may hold {self._limits.max_operators:,} operators, once UNIONs are expanded."
            raise QueryError("too_many_operators", message, "query")


def _found(sets: list[Query | None]) -> list[Query]:
    """Given candidates, every pattern has a set."""
    found = [query for query in sets if query is not None]
    assert len(found) == len(sets)
    return found


def _parts(variable: Unknown, patterns: list[Pattern]) -> list[list[Pattern]]:
    """The patterns, grouped so that two groups share no variable but this one."""
    parts: list[list[Pattern]] = []
    linked: dict[Unknowns, list[Pattern]] = {}  # by their other variables
    for pattern in patterns:
        check_deadline()
        if others := pattern.variables - {variable}:
            met = [known for known in linked if not known.isdisjoint(others)]
            linked[others.union(*met)] = [*(member for known in met for member in linked.pop(known)), pattern]
        else:
            parts.append([pattern])
    parts += linked.values()
    if not all(variable in variables_of(part) for part in parts):
        mend = "Link every pattern to it through shared variables, in every branch of a UNION."
        raise unsupported(f"A pattern that is not connected to {named(variable)}", mend)
    return parts
