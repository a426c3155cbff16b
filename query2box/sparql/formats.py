"""A selection in the standard formats of SPARQL results."""

import re
from collections.abc import Mapping

from rdflib import Literal, URIRef
from rdflib.query import Result
from rdflib.term import Identifier, Variable

from query2box.model.replies import Answer
from query2box.sparql.iris import to_iri
from query2box.sparql.select import MARKS, Selection

_FORMULA = re.compile(r"^[=+@-]")


def serialise(selection: Selection, format: str) -> bytes:
    """As `json`, `csv`, `tsv` or `xml`."""
    columns, rows = (
        selection.columns,
        [_row(selection, answer, format) for answer in selection.result.answers],
    )
    if format == "tsv":  # which rdflib does not write
        lines: list[list[Identifier | None]] = [
            [*columns],
            *([row.get(column) for column in columns] for row in rows),
        ]
        return "".join("\t".join(map(_as_turtle, line)) + "\n" for line in lines).encode()
    table = Result("SELECT")
    table.vars, table.bindings = columns, rows
    return table.serialize(format=format) or b""


def _as_turtle(term: Identifier | None) -> str:
    return "" if term is None else term.n3()


def _row(selection: Selection, answer: Answer, format: str) -> Mapping[Variable, Identifier]:
    iri = to_iri(answer.id)
    if format == "csv":  # the same id, in a spelling that no spreadsheet takes for a formula
        iri = _FORMULA.sub(lambda sign: f"%{ord(sign[0]):02X}", iri)
    marks = zip(MARKS, (answer.probability, answer.known), strict=True)
    row = {mark: Literal(value) for mark, value in marks if mark in selection.columns and value is not None}
    return row | {selection.variable: URIRef(iri)}
