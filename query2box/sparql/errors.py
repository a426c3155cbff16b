"""The two ways in which SPARQL is refused."""

from query2box.model.errors import QueryError


class InvalidSparqlError(QueryError):
    """The text is not SPARQL at all."""


def invalid(message: str) -> InvalidSparqlError:
    return InvalidSparqlError("invalid_sparql", message, "query")


def unsupported(feature: str, mend: str = "") -> QueryError:
    """It is SPARQL, but outside the subset."""
    return QueryError("unsupported_sparql", f"{feature} is not supported. {mend}".strip(), "query")
