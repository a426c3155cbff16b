"""A selection in the standard formats of SPARQL results."""

import re
from typing import Any

from rdflib import Literal, URIRef
from rdflib.query import Result

from query2box.model.replies import Answer
from query2box.sparql.iris import to_iri
from query2box.sparql.select import MARKS, Selection

_FORMULA = re.compile(r"^[=+@-]")


def serialise(selection: Selection, format: str) -> bytes:
    """As `json`, `csv` or `xml`."""
    table = Result("SELECT")
    table.vars = selection.columns
    table.bindings = [_row(selection, answer, format) for answer in selection.result.answers]
    return table.serialize(format=format) or b""


def _row(selection: Selection, answer: Answer, format: str) -> dict[Any, Any]:
    iri = to_iri(answer.id)
    if format == "csv":  # the same id, in a spelling that no spreadsheet takes for a formula
        iri = _FORMULA.sub(lambda sign: f"%{ord(sign[0]):02X}", iri)
    marks = zip(MARKS, (getattr(answer, "probability", None), answer.known), strict=True)
    row = {mark: Literal(value) for mark, value in marks if mark in selection.columns and value is not None}
    return row | {selection.variable: URIRef(iri)}
