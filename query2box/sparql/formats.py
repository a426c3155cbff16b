"""A selection in the standard formats of SPARQL results. rdflib's writers take far longer than the query."""

import csv
import io
import re
from collections.abc import Iterator
from html import escape

from pydantic_core import to_json

from query2box.sparql.iris import to_iri
from query2box.sparql.select import Selection

Term = tuple[str, str | None]  # its text, and its datatype unless it is an IRI
Rows = Iterator[dict[str, Term]]  # by column; an unbound one is left out

_DOUBLE, _BOOLEAN = (f"http://www.w3.org/2001/XMLSchema#{name}" for name in ("double", "boolean"))
_FORMULA = re.compile(r"^[=+@-]")


def serialise(selection: Selection, format: str) -> bytes:
    """As `json`, `csv`, `tsv` or `xml`."""
    write = {"json": _json, "csv": _csv, "tsv": _tsv, "xml": _xml}[format]
    return write(list(map(str, selection.columns)), _rows(selection))


def _rows(selection: Selection) -> Rows:
    variable = str(selection.variable)
    marks = set(map(str, selection.columns)) - {variable}
    for answer in selection.result.answers:
        row: dict[str, Term] = {variable: (to_iri(answer.id), None)}
        if "probability" in marks and answer.probability is not None:
            row["probability"] = repr(answer.probability), _DOUBLE
        if "known" in marks:
            row["known"] = "true" if answer.known else "false", _BOOLEAN
        yield row


def _json(columns: list[str], rows: Rows) -> bytes:
    def binding(text: str, datatype: str | None) -> dict[str, str]:
        if datatype:
            return {"type": "literal", "value": text, "datatype": datatype}
        return {"type": "uri", "value": text}

    bindings = [{column: binding(*term) for column, term in row.items()} for row in rows]
    return to_json({"head": {"vars": columns}, "results": {"bindings": bindings}})


def _csv(columns: list[str], rows: Rows) -> bytes:
    def cell(text: str, _: str | None) -> str:
        """The same id, in a spelling that no spreadsheet takes for a formula."""
        return _FORMULA.sub(lambda sign: f"%{ord(sign[0]):02X}", text)

    lines = ([cell(*row[column]) if column in row else "" for column in columns] for row in rows)
    csv.writer(table := io.StringIO()).writerows([columns, *lines])
    return table.getvalue().encode()


def _tsv(columns: list[str], rows: Rows) -> bytes:
    def cell(text: str, datatype: str | None) -> str:
        return f'"{text}"^^<{datatype}>' if datatype else f"<{text}>"

    lines = ([cell(*row[column]) if column in row else "" for column in columns] for row in rows)
    return "".join("\t".join(line) + "\n" for line in [[f"?{name}" for name in columns], *lines]).encode()


def _xml(columns: list[str], rows: Rows) -> bytes:
    def binding(column: str, text: str, datatype: str | None) -> str:
        term = (
            f'<literal datatype="{datatype}">{text}</literal>' if datatype else f"<uri>{escape(text)}</uri>"
        )
        return f'<binding name="{column}">{term}</binding>'

    head = "".join(f'<variable name="{column}"/>' for column in columns)
    results = ("".join(binding(column, *term) for column, term in row.items()) for row in rows)
    body = "".join(f"<result>{result}</result>" for result in results)
    return (
        '<?xml version="1.0" encoding="utf-8"?>\n<sparql xmlns="http://www.w3.org/2005/sparql-results#">'
        f"<head>{head}</head><results>{body}</results></sparql>\n"
    ).encode()
