"""From text to rdflib's parse tree. Only its parser is used, so nothing is ever fetched or evaluated.

That parser is slow, recursive and not safe for threads. So a quick scan comes first, which bounds the text
and refuses what a single word gives away.
"""

import re
import sys
import threading
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, islice
from typing import Any

from pyparsing import ParseBaseException
from rdflib.plugins.sparql import parser

from query2box.model.errors import QueryError, quoted
from query2box.model.limits import Limits, check_deadline
from query2box.sparql.errors import invalid, unsupported

_LETTER = r"0-9A-Za-z_\x80-\U0010ffff"
_TOKEN = re.compile(
    rf"""(?P<gap> (?: [ \t\r\n]+ | \#[^\r\n]* )*+ )
    (?P<token> <[^<>\x00-\x20]*+>
      | (?: [{_LETTER}][{_LETTER}.-]{{0,99}} )? : (?: [{_LETTER}:.%-] | \\. )*+
      | (?P<variable> [?$][{_LETTER}]+ )
      | (?P<word> [{_LETTER}]+ | ["'] )
      | . | \Z )""",
    re.VERBOSE,
)
_ESCAPE = re.compile(r"\\u([0-9A-Fa-f]{4})|\\U([0-9A-Fa-f]{8})")
_TOKENS_AN_OPERATOR = 16
_LONGEST_PREFIX = 1000

_WORDS = {"A", "DISTINCT", "EXISTS", "FILTER", "LIMIT", "MINUS", "NOT", "PREFIX", "REDUCED", "SELECT"}
_WORDS |= {"UNION", "VALUES", "WHERE"}
_UPDATES = ("INSERT", "DELETE", "LOAD", "CLEAR", "DROP", "CREATE", "ADD", "MOVE", "COPY", "WITH")
_MENDS = {
    **dict.fromkeys(["ASK", "CONSTRUCT", "DESCRIBE"], "Use SELECT."),
    **dict.fromkeys(["FROM", "GRAPH", "SERVICE"], "A model is one graph, and nothing is fetched."),
    **dict.fromkeys(_UPDATES, "A model is read-only: train on the new facts."),
    **dict.fromkeys(["GROUP BY", "HAVING", "OPTIONAL", "AS"], "An answer is one entity."),
    "ORDER BY": "Known answers come in order of id, and predictions best first.",
    "OFFSET": "Leave out LIMIT too, to get every known answer at once.",
    "BASE": "Use PREFIX.",
    "BIND": "Use VALUES.",
    "UNDEF": "List entities in VALUES.",
}
_FEATURES = {feature.split()[0]: feature for feature in _MENDS}
FILTER_MEND = "Only FILTER NOT EXISTS is. To leave entities out, write MINUS { VALUES ?x { <id> } }."

_parsing = threading.Lock()
for _rule in (parser.IRIREF, parser.Var):  # one is tried at nearly every token: a place to stop a long parse
    _rule.set_debug_actions(lambda *_: check_deadline(), lambda *_: None, lambda *_: None)


def parse(text: str, limits: Limits) -> tuple[Any, Any]:
    """The prefix declarations and the SELECT query."""
    text = _ESCAPE.sub(_unescaped, text)
    if re.search(r"[\ud800-\udfff]", text):
        raise invalid("The query is not valid Unicode.")
    tokens = _scan(text, limits)
    _check_words(tokens)
    pieces = list(map(_piece, tokens))
    while not _parsing.acquire(timeout=0.002):
        check_deadline()
    try:
        prefixes, select = parser.Query.parse_string("".join(pieces), parse_all=True)
    except ParseBaseException as error:
        ends = list(accumulate(map(len, pieces)))
        token = tokens[min(bisect_right(ends, error.loc), len(tokens) - 1)]
        mend = "The form is SELECT ?x WHERE { <id> <relation> ?x . ?x <relation> <id> }."
        raise invalid(f"This is not valid SPARQL, from {_place(token)}. {mend}") from None
    except UnboundLocalError as error:  # pyparsing's slip, when the stack runs out in a rule that we watch
        raise RecursionError from error
    finally:
        _parsing.release()
    if any(len(declared.iri) > _LONGEST_PREFIX for declared in prefixes):  # each use makes a copy
        raise QueryError("query_too_long", f"A PREFIX may have {_LONGEST_PREFIX:,} characters.", "query")
    return prefixes, select


def _unescaped(escape: re.Match[str]) -> str:
    """rdflib's own step would read a short escape and the four characters after it as a long one."""
    code = int(escape[1] or escape[2], 16)
    if code > sys.maxunicode:
        raise invalid(f"{escape[0]} is not a Unicode character.")
    return chr(code)


def _scan(text: str, limits: Limits) -> list[re.Match[str]]:
    """The last token is the empty one at the end."""
    most = limits.max_anchors + _TOKENS_AN_OPERATOR * limits.max_operators
    tokens = list(islice(_TOKEN.finditer(text), most + 1))
    if tokens[-1]["token"]:
        message = f"A SPARQL query may hold {most:,} names, words and signs. Ask it in parts."
        raise QueryError("query_too_long", message, "query")
    return tokens


def _check_words(tokens: list[re.Match[str]]) -> None:
    texts = [token["token"].upper() for token in tokens]
    for at, (token, word) in enumerate(zip(tokens, texts, strict=True)):
        if word == "FILTER" and next(_unbracketed(texts, at + 1)) != "NOT":
            raise unsupported(f"FILTER with an expression, at {_place(token)},", FILTER_MEND)
        if not token["word"] or word in _WORDS or (_is_number(word) and texts[at - 1] == "LIMIT"):
            continue
        if feature := _FEATURES.get(word):
            raise unsupported(feature, _MENDS[feature])
        if word[0] in "\"'0123456789" or word in ("TRUE", "FALSE"):
            raise unsupported(f"A literal, at {_place(token)},", "Facts link entities, each written <id>.")
        if texts[at + 1] == "(":
            raise unsupported(f"The function or aggregate {word[:50]}")
        raise invalid(f"This is not valid SPARQL, at {_place(token)}. An id is written <id>.")


def _unbracketed(texts: list[str], start: int) -> Iterator[str]:
    return (texts[at] for at in range(start, len(texts)) if texts[at] != "(")


def _is_number(word: str) -> bool:
    return word.isascii() and word.isdigit()


def _piece(token: re.Match[str]) -> str:
    """The parser rereads a gap for each rule that it tries, and takes the ? of `<p>?x` for a path's."""
    text = token["token"]
    if _is_number(text):  # Python refuses to convert thousands of digits, and a LIMIT of 18 limits nothing
        text = text.lstrip("0")[:18] or "0"
    return f" {text}" if token["gap"] or token["variable"] else text


def _place(token: re.Match[str]) -> str:
    text, start = token.string, token.start("token")
    line, column = text.count("\n", 0, start) + 1, start - text.rfind("\n", 0, start)
    ahead = text[start : start + 40].partition("\n")[0].rstrip()
    return f"line {line}, column {column} ({quoted(ahead) if ahead else 'the end'})"
