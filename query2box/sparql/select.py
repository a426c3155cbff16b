"""A SELECT query, answered by the engine: in full, or not at all."""

from dataclasses import dataclass
from typing import Any

from rdflib import URIRef, Variable

from query2box.model.engine import Engine
from query2box.model.errors import QueryError
from query2box.model.replies import QueryResult
from query2box.model.request import QueryRequest, parse_request
from query2box.sparql.errors import unsupported
from query2box.sparql.iris import to_id
from query2box.sparql.patterns import Pattern, PatternReader, Step, Triple, named, variables_of
from query2box.sparql.sets import is_type, to_query
from query2box.sparql.syntax import parse

MARKS = Variable("probability"), Variable("known")  # what tells a guess from a fact


@dataclass(frozen=True)
class Selection:
    variable: Variable
    columns: list[Variable]  # the variable, and perhaps some of `MARKS`
    result: QueryResult


def select(engine: Engine, text: str, **options: Any) -> Selection:
    """`options` are those of a request, but the method is `exact` unless one is given."""
    try:
        variable, columns, limit, request = _translate(engine, text, options)
    except RecursionError:
        raise QueryError("too_deep", "The query is nested too deeply.", "query") from None
    try:
        result = _answer(engine, request, limit)
    except QueryError as error:  # a place among nodes that the user never wrote would only mislead
        raise type(error)(error.code, error.message, error.path and error.path.split(".")[0]) from None
    if request.method != "exact":
        columns += [mark for mark in MARKS if mark not in columns]
    return Selection(variable, columns, result)


def _translate(
    engine: Engine, text: str, options: dict[str, Any]
) -> tuple[Variable, list[Variable], int | None, QueryRequest]:
    tree, iris = parse(text, engine.limits)
    reader = PatternReader(iris)
    patterns = reader.group(tree.where)
    if tree.valuesClause is not None:
        patterns.append(reader.values(tree.valuesClause))
    variable, columns = _projection(tree, patterns)
    options = options | {"method": options.get("method") or "exact"}
    if variable in MARKS and options["method"] != "exact":
        raise unsupported(f"Selecting entities as {named(variable)}", "Predictions need that name.")
    if options.get("types") is None and (typing := _typing(variable, patterns, engine)):
        patterns.remove(typing)
        options["types"] = [to_id(str(typing.object))]
    query = to_query(variable, patterns, engine.model, engine.limits)
    limit = None if tree.limitoffset is None else int(tree.limitoffset.limit)
    return variable, columns, limit, parse_request(options | {"query": query.node})


def _projection(tree: Any, patterns: list[Pattern]) -> tuple[Variable, list[Variable]]:
    in_scope = sorted(variable for variable in variables_of(patterns) if isinstance(variable, Variable))
    columns = list(dict.fromkeys(item.var for item in tree.projection)) if tree.projection else in_scope
    selected = [column for column in columns if column in in_scope or column not in MARKS]
    if len(selected) != 1:
        names = ", ".join(map(named, selected[:5])) or "none"
        raise unsupported(f"SELECT of other than one variable ({names})", "An answer is one entity.")
    if selected[0] not in in_scope:
        raise unsupported(f"SELECT of a variable that no pattern binds ({named(selected[0])})")
    return selected[0], columns


def _typing(variable: Variable, patterns: list[Pattern], engine: Engine) -> Triple | None:
    """The first `?x a <type>`, which the option `types` can answer."""
    for pattern in patterns:
        match pattern:
            case Triple(subject, Step(inverse=False) as path, URIRef()) if subject == variable:
                if is_type(path, engine.model):
                    return pattern
    return None


def _answer(engine: Engine, request: QueryRequest, limit: int | None) -> QueryResult:
    limit = min((count for count in (limit, request.top_k) if count is not None), default=None)
    is_ranking = request.method != "exact" and request.radius is None
    if limit is not None and (is_ranking or limit <= engine.limits.max_top_k):
        result = engine.answer(request.model_copy(update={"top_k": max(limit, 1)}))
        return result.model_copy(update={"answers": result.answers[:limit]})
    if not is_ranking:
        return _all_answers(engine, request)
    # A ranking has no end, and may put known answers anywhere. So: all of those, then the best guesses.
    known = _all_answers(engine, request.model_copy(update={"method": "exact"}))
    guesses = engine.answer(request.model_copy(update={"exclude_known": True}))
    return guesses.model_copy(update={"answers": known.answers + guesses.answers})


def _all_answers(engine: Engine, request: QueryRequest) -> QueryResult:
    most = engine.limits.max_top_k
    result = engine.answer(request.model_copy(update={"top_k": most}))
    if result.truncated:
        message = (
            f"The query has more than the {most:,} answers that a reply may hold. "
            f"Narrow it, add LIMIT {most} or less, or raise --max-top-k."
        )
        raise QueryError("too_many_answers", message, "query")
    return result
