"""From the parse tree to a list of patterns that must all hold. SPARQL's rules of scope end here."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from rdflib.term import BNode, URIRef, Variable

from query2box.model.limits import check_deadline
from query2box.sparql.errors import invalid, unsupported
from query2box.sparql.tokens import FILTER_MEND

Unknown = Variable | BNode  # a blank node is a variable that cannot be selected
Unknowns = frozenset[Unknown]


@dataclass(frozen=True)
class Step:
    relation: str  # an IRI
    inverse: bool = False


@dataclass(frozen=True)
class Routes:
    """Any one of several sequences of paths."""

    sequences: tuple[tuple["Path", ...], ...]


Path = Step | Routes


def backwards(path: Path) -> Path:
    if isinstance(path, Step):
        return Step(path.relation, not path.inverse)
    return Routes(tuple(tuple(map(backwards, reversed(sequence))) for sequence in path.sequences))


@dataclass(frozen=True, eq=False)
class Triple:
    subject: Unknown | URIRef
    path: Path
    object: Unknown | URIRef

    @cached_property
    def variables(self) -> Unknowns:
        return frozenset(end for end in (self.subject, self.object) if not isinstance(end, URIRef))


@dataclass(frozen=True, eq=False)
class Either:
    """UNION."""

    branches: list[list["Pattern"]]

    @cached_property
    def variables(self) -> Unknowns:
        return frozenset().union(*map(variables_of, self.branches))


@dataclass(frozen=True, eq=False)
class _OnOneVariable:
    variable: Unknown

    @cached_property
    def variables(self) -> Unknowns:
        return frozenset([self.variable])


@dataclass(frozen=True, eq=False)
class Values(_OnOneVariable):
    iris: list[str]


@dataclass(frozen=True, eq=False)
class Without(_OnOneVariable):
    """MINUS or FILTER NOT EXISTS. The other variables of its patterns are its own."""

    patterns: list["Pattern"]


Pattern = Triple | Either | Values | Without


def variables_of(patterns: list[Pattern]) -> Unknowns:
    return frozenset().union(*(pattern.variables for pattern in patterns))


def named(variable: Unknown) -> str:
    return f"?{variable[:50]}" if isinstance(variable, Variable) else "a blank node"


class PatternReader:
    def __init__(self, iris: dict[str, list[str]]) -> None:
        self._iris = iris  # what each number in the tree stands for
        self._mentioned: list[Unknown] = []  # every use of a variable so far, in scope or not

    def group(self, group: Any, given: Unknowns = frozenset()) -> list[Pattern]:
        """`given` are the variables that an enclosing NOT EXISTS fills in from outside."""
        check_deadline()
        if group.name == "SubSelect":
            raise unsupported("A subquery (a nested SELECT)", "Write its patterns in the outer query.")
        patterns: list[Pattern] = []
        filters = []
        for part in group.part or []:
            match part.name:
                case "TriplesBlock":
                    patterns += [triple for terms in part.triples for triple in self._triples(list(terms))]
                case "GroupOrUnionGraphPattern":
                    branches = [self.group(branch, given) for branch in part.graph]
                    patterns += [Either(branches)] if branches[1:] else branches[0]
                case "InlineData":
                    patterns.append(self.values(part))
                case "MinusGraphPattern":  # it sees only what stands before it
                    patterns += self._minus(part.graph, patterns, given)
                case "Filter":  # it sees the whole group, wherever it stands
                    filters.append(_not_exists(part.expr))
                case other:
                    raise unsupported(other)
        return patterns + [self._filter(inner, patterns, given) for inner in filters]

    def values(self, block: Any) -> Values:
        rows = [[row] if isinstance(row, URIRef | dict) else list(row) for row in block.value or []]
        if len(block.var or []) != 1:
            raise unsupported("VALUES with other than one variable", "Give each variable its own VALUES.")
        if any(len(row) != 1 for row in rows):
            raise invalid(f"Each row of VALUES ({named(block.var[0])}) must hold one entity.")
        self._mentioned += block.var
        return Values(block.var[0], [iri for (term,) in rows for iri in self._listed(term)])

    def _minus(self, group: Any, before: list[Pattern], given: Unknowns) -> list[Without]:
        first = len(self._mentioned)
        patterns = self.group(group, given)
        shared = variables_of(patterns) & variables_of(before)
        if given.intersection(self._mentioned[first:]) or (given and not shared):  # engines disagree here
            raise unsupported("This MINUS inside FILTER NOT EXISTS", "Write FILTER NOT EXISTS for both.")
        if not shared:  # by the standard, it removes nothing
            return []
        return [Without(_sole(shared, _always_bound(before) & _always_bound(patterns), "MINUS"), patterns)]

    def _filter(self, group: Any, beside: list[Pattern], given: Unknowns) -> Without:
        first, visible = len(self._mentioned), given | variables_of(beside)
        patterns = self.group(group, visible)
        shared = visible.intersection(self._mentioned[first:])
        bound = _always_bound(beside) & _always_bound(patterns)
        return Without(_sole(shared, bound, "FILTER NOT EXISTS"), patterns)

    def _triples(self, terms: list[Any]) -> list[Triple]:
        return [
            Triple(self._end(subject), self._path(path), self._end(object))
            for subject, path, object in zip(terms[::3], terms[1::3], terms[2::3], strict=True)
        ]

    def _end(self, term: Any) -> Unknown | URIRef:
        if isinstance(term, Variable | BNode):
            self._mentioned.append(term)
            return term
        return self._iri(term)

    def _iri(self, term: Any) -> URIRef:
        return URIRef(self._listed(term)[0])

    def _listed(self, term: Any) -> list[str]:
        if not isinstance(term, URIRef):
            raise unsupported("A term that is not an IRI", "Facts link entities, each written <id>.")
        return self._iris.get(str(term), [str(term)])  # the parser itself spells out `a`

    def _path(self, path: Any) -> Path:
        if isinstance(path, Variable):
            raise unsupported(f"A variable as the predicate ({named(path)})", "Name the relation.")
        if isinstance(path, URIRef):  # only a collection's rdf:first and rdf:rest come bare
            raise unsupported("A collection in ( )", "Use VALUES for a list of entities.")
        sequences = tuple(tuple(map(self._element, sequence.part)) for sequence in path.part)
        return sequences[0][0] if len(sequences) == len(sequences[0]) == 1 else Routes(sequences)

    def _element(self, element: Any) -> Path:
        if element.name == "PathEltOrInverse":
            return backwards(self._element(element.part))
        if element.mod:
            raise unsupported(f"The property path modifier {element.mod}", "Spell the hops out: <p>|<p>/<p>.")
        if isinstance(element.part, URIRef):
            return Step(self._listed(element.part)[0])
        match element.part.name:
            case "PathAlternative":
                return self._path(element.part)
            case "PathNegatedPropertySet":
                raise unsupported("A negated property path (!)", "List the relations to follow: <p>|<q>.")
            case other:
                raise unsupported(other)


def _not_exists(expression: Any) -> Any:
    """The group of a NOT EXISTS. In brackets, it lies under one empty layer for each level of precedence."""
    while isinstance(expression, dict) and expression.keys() == {"expr"}:
        expression = expression["expr"]
    if getattr(expression, "name", None) != "Builtin_NOTEXISTS":
        raise unsupported("FILTER with an expression", FILTER_MEND)
    return expression.graph


def _always_bound(patterns: list[Pattern]) -> Unknowns:
    bound: set[Unknown] = set()
    for pattern in patterns:
        if isinstance(pattern, Either):
            bound |= frozenset.intersection(*map(_always_bound, pattern.branches))
        else:
            bound |= pattern.variables
    return frozenset(bound)


def _sole(shared: Unknowns, bound: Unknowns, feature: str) -> Unknown:
    """The one variable whose set a negation narrows."""
    names = " and ".join(sorted(map(named, shared))[:5]) or "no variable"
    if len(shared) != 1:
        raise unsupported(f"{feature} that shares {names} with the patterns around it", "Share one variable.")
    if not shared <= bound:
        mend = "Bind it inside and beside the negation, in every branch of a UNION."
        raise unsupported(f"{feature} on {names}, which may be unbound,", mend)
    return next(iter(shared))
