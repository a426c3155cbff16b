"""A quick scan of the text, which bounds its length and refuses what a single word gives away."""

import re
import sys
from collections.abc import Iterator
from itertools import islice

from query2box.model.errors import QueryError, quoted
from query2box.model.limits import Limits
from query2box.sparql.errors import invalid, unsupported

Token = re.Match[str]

_LETTER = r"0-9A-Za-z_\x80-\U0010ffff"
_TOKEN = re.compile(
    rf"""(?P<gap> (?: [ \t\r\n]+ | \#[^\r\n]* )*+ )
    (?P<token> (?P<iri> <[^<>"{{}}|^`\\\x00-\x20]*+> )
      | <[^<>\x00-\x20]*+>
      | (?P<prefix> [{_LETTER}][{_LETTER}.-]{{0,99}} )? : (?P<local> (?: \.*+ (?: [{_LETTER}:%-] | \\. ) )*+ )
      | (?P<variable> [?$][{_LETTER}]+ )
      | (?P<word> [{_LETTER}]+ | ["'] )
      | . | \Z )""",
    re.VERBOSE,
)
_ESCAPE = re.compile(r"\\u([0-9A-Fa-f]{4})|\\U([0-9A-Fa-f]{8})")
_TOKENS_AN_OPERATOR = 16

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


def scan(text: str, limits: Limits) -> list[Token]:
    """The last token is the empty one at the end."""
    text = _ESCAPE.sub(_unescaped, text)
    if re.search(r"[\ud800-\udfff]", text):
        raise invalid("The query is not valid Unicode.")
    most = limits.max_anchors + _TOKENS_AN_OPERATOR * limits.max_operators
    tokens = list(islice(_TOKEN.finditer(text), most + 1))
    if tokens[-1]["token"]:
        message = f"A SPARQL query may hold {most:,} names, words and signs. Ask it in parts."
        raise QueryError("query_too_long", message, "query")
    _check_words(tokens)
    return tokens


def _unescaped(escape: re.Match[str]) -> str:
    """rdflib's own step would read a short escape and the four characters after it as a long one."""
    code = int(escape[1] or escape[2], 16)
    if code > sys.maxunicode:
        raise invalid(f"{escape[0]} is not a Unicode character.")
    return chr(code)


def _check_words(tokens: list[Token]) -> None:
    texts = [token["token"].upper() for token in tokens]
    for at, (token, word) in enumerate(zip(tokens, texts, strict=True)):
        if word == "FILTER" and next(_unbracketed(texts, at + 1)) != "NOT":
            raise unsupported(f"FILTER with an expression, at {place(token)},", FILTER_MEND)
        if not token["word"] or word in _WORDS or (is_number(word) and texts[at - 1] == "LIMIT"):
            continue
        if feature := _FEATURES.get(word):
            raise unsupported(feature, _MENDS[feature])
        if word[0] in "\"'0123456789" or word in ("TRUE", "FALSE"):
            raise unsupported(f"A literal, at {place(token)},", "Facts link entities, each written <id>.")
        if texts[at + 1] == "(":
            raise unsupported(f"The function or aggregate {word[:50]}")
        raise invalid(f"This is not valid SPARQL, at {place(token)}. An id is written <id>.")


def _unbracketed(texts: list[str], start: int) -> Iterator[str]:
    return (texts[at] for at in range(start, len(texts)) if texts[at] != "(")


def is_number(word: str) -> bool:
    return word.isascii() and word.isdigit()


def place(token: Token) -> str:
    text, start = token.string, token.start("token")
    line, column = text.count("\n", 0, start) + 1, start - text.rfind("\n", 0, start)
    ahead = text[start : start + 40].partition("\n")[0].rstrip()
    return f"line {line}, column {column} ({quoted(ahead) if ahead else 'the end'})"
