"""N-Triples, Turtle and their kin. `rdfs:label` gives labels and `rdf:type` gives types."""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from pyoxigraph import BlankNode, Literal, NamedNode, Quad, RdfFormat, parse

from query2box.training.reading.columns import Column, strings
from query2box.training.reading.report import Dropped, Source
from query2box.training.reading.roles import FACTS
from query2box.training.reading.statements import Pairs, Statements
from query2box.training.reading.text import choose_encoding, error_at, open_text, plain_name

RDF_FORMATS = {
    ".nt": RdfFormat.N_TRIPLES,
    ".nq": RdfFormat.N_QUADS,
    ".ttl": RdfFormat.TURTLE,
    ".trig": RdfFormat.TRIG,
    ".rdf": RdfFormat.RDF_XML,
    ".owl": RdfFormat.RDF_XML,
}
LABEL = "http://www.w3.org/2000/01/rdf-schema#label"
TYPE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"
PARSERS_OWN_NAME = re.compile("[0-9a-f]{24,32}")


class _Codes:
    """A column that grows by one row at a time."""

    def __init__(self) -> None:
        self.known: dict[str, int] = {}
        self.codes = array("i")

    def append(self, text: str) -> None:
        self.codes.append(self.known.setdefault(text, len(self.known)))

    def column(self) -> Column:
        return Column(strings(self.known), np.array(self.codes, np.int32)).tidied()[0]


def read_rdf(path: Path, encoding: str | None) -> Statements:
    format, encoding = RDF_FORMATS[plain_name(path).suffix], choose_encoding(path, encoding)
    rows: dict[str, tuple[_Codes, ...]] = defaultdict(lambda: (_Codes(), _Codes(), _Codes()))
    anonymous: dict[str, int] = {}

    def name(node: NamedNode | BlankNode) -> str:
        if isinstance(node, NamedNode):
            return node.value or "<>"
        if PARSERS_OWN_NAME.fullmatch(node.value):  # random, and a file must read the same each time
            return f"_:{path.name}#{anonymous.setdefault(node.value, len(anonymous) + 1)}"
        return f"_:{node.value}"

    total, left_out = 0, 0
    for quad in _quads(path, format, encoding):
        total += 1
        head, relation, tail = quad.subject, quad.predicate.value, quad.object
        if isinstance(head, NamedNode | BlankNode) and isinstance(tail, NamedNode | BlankNode):
            kind, value = "types" if relation == TYPE else "facts", name(tail)
        elif isinstance(head, NamedNode | BlankNode) and isinstance(tail, Literal) and relation == LABEL:
            is_english = (tail.language or "en").split("-")[0] == "en"
            kind, value = "labels" if is_english else "labels not in English", tail.value
        else:
            left_out += 1
            continue
        for codes, text in zip(rows[kind], (name(head), relation, value), strict=True):
            codes.append(text)

    def pairs(kind: str) -> Pairs:
        return rows[kind][0].column(), rows[kind][2].column()

    dropped = (Dropped("a literal or a quoted triple, not an entity", left_out),) if left_out else ()
    notes = tuple(
        f"statements that give {kind}, not facts: {len(rows[kind][0].codes):,}"
        for kind in ("labels", "labels not in English", "types")
        if kind in rows
    )
    return Statements(
        Source(str(path), format.name, encoding, total, dropped=dropped, notes=notes),
        {role: codes.column() for role, codes in zip(FACTS.required, rows["facts"], strict=True)},
        labels=(pairs("labels"), pairs("labels not in English")),
        types=(pairs("types"),),
    )


def _quads(path: Path, format: RdfFormat, encoding: str) -> Iterator[Quad]:
    with open_text(path, encoding) as text:
        try:
            yield from parse(text, format, lenient=True)  # public dumps are full of IRIs that break the rules
        except SyntaxError as error:
            problem = f"not valid {format.name} ({error.msg}). Mend this statement, or the one above."
            raise error_at(path, error.lineno or 1, problem) from None
