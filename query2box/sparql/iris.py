"""Ids as SPARQL writes them. An IRI stands for itself, and any other id is percent-encoded."""

import re
import unicodedata
from urllib.parse import quote, unquote

from query2box.model.vocabulary import Vocabulary

_ABSOLUTE = re.compile(
    r'[A-Za-z][A-Za-z0-9+.-]*:(?:[^\x00-\x20\x7f-\x9f\ufffe\uffff<>"{}|^`\\%]++|%[0-9A-Fa-f]{2})*+'
)
_UNSAFE = re.compile(r"[^\w.~!$&'()*+,;=@/-]")  # ":" is, so that no encoded id can be taken for an IRI


def to_iri(id: str) -> str:
    return id if _ABSOLUTE.fullmatch(id) else _UNSAFE.sub(lambda found: quote(found[0]), id)


def to_id(iri: str, vocabulary: Vocabulary | None = None) -> str:
    """The inverse of `to_iri`. It also takes an id that was encoded more or less, where that is known."""
    readings = [iri, unquote(iri)] if _ABSOLUTE.fullmatch(iri) else [unquote(iri), iri]
    if vocabulary and readings[0] != readings[1]:
        readings.sort(key=lambda id: vocabulary.ids.find(unicodedata.normalize("NFC", id)) is None)
    return readings[0]
