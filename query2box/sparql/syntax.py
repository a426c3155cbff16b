"""From tokens to rdflib's parse tree. Only its parser is used, so nothing is ever fetched or evaluated.

That parser is slow, recursive and not safe for threads. So it reads only the query's outline, in which a
number stands for each name, or for a whole list of VALUES. Queries that differ only in names share a tree.
"""

import threading
from bisect import bisect_right
from functools import lru_cache
from itertools import accumulate
from typing import Any, NamedTuple

from pyparsing import ParseBaseException
from rdflib.plugins.sparql import parser

from query2box.model.errors import QueryError, quoted
from query2box.model.limits import Limits, check_deadline
from query2box.sparql.errors import invalid
from query2box.sparql.tokens import Token, is_number, place, scan

_LONGEST_PREFIX = 1000
_LONGEST_KEPT = 1000  # characters in an outline whose tree is kept
_PATTERNS_IN_A_ROW = 8

_parsing = threading.Lock()
for _rule in (parser.IRIREF, parser.Var):  # one is tried at nearly every token: a place to stop a long parse
    _rule.set_debug_actions(lambda *_: check_deadline(), lambda *_: None, lambda *_: None)


class Parsed(NamedTuple):
    tree: Any  # the SELECT query; it is shared, so it must not be changed
    iris: dict[str, list[str]]  # by the numbers that stand for them in the tree


def parse(text: str, limits: Limits) -> Parsed:
    tokens = scan(text, limits)
    pieces, names = _outline(tokens)
    outline = "".join(pieces)
    try:
        declarations, tree = (_kept_tree if len(outline) <= _LONGEST_KEPT else _tree)(outline)
    except ParseBaseException as error:
        ends = list(accumulate(map(len, pieces)))
        token = tokens[min(bisect_right(ends, error.loc), len(tokens) - 1)]
        mend = "The form is SELECT ?x WHERE { <id> <relation> ?x . ?x <relation> <id> }."
        raise invalid(f"This is not valid SPARQL, from {place(token)}. {mend}") from None
    prefixes = {each.prefix or "": _iri(names[int(each.iri)][0], {}) for each in declarations}
    if any(len(iri) > _LONGEST_PREFIX for iri in prefixes.values()):  # each use makes a copy
        raise QueryError("query_too_long", f"A PREFIX may have {_LONGEST_PREFIX:,} characters.", "query")
    return Parsed(tree, {str(i): [_iri(name, prefixes) for name in run] for i, run in enumerate(names)})


def _tree(outline: str) -> Any:
    while not _parsing.acquire(timeout=0.002):
        check_deadline()
    try:
        return parser.Query.parse_string(outline, parse_all=True)
    except UnboundLocalError as error:  # pyparsing's slip, when the stack runs out in a rule that we watch
        raise RecursionError from error
    finally:
        _parsing.release()


_kept_tree = lru_cache(128)(_tree)


def _outline(tokens: list[Token]) -> tuple[list[str], list[list[Token]]]:
    """A piece of text for each token, and the names that each number in that text stands for."""
    kinds = ["name" if _is_name(token) else token["token"].upper() for token in tokens]
    pieces: list[str] = []
    names: list[list[Token]] = []
    in_values, in_row, patterns = False, False, 0
    for at, (token, kind) in enumerate(zip(tokens, kinds, strict=True)):
        if kind != "name" or kinds[at - 1] == "PREFIX":
            in_values = kind == "VALUES" or (in_values and kind != "}")
            in_row = kind == "(" or (in_row and kind != ")")
            pieces.append(_piece(token))
        elif in_values and not in_row and kinds[at - 1] == "name":
            names[-1].append(token)
            pieces.append("")
        elif in_values and kinds[at - 4 : at + 2] == ["(", "name", ")", "(", "name", ")"]:
            names[-1].append(token)
            pieces[-2:] = "", "", ""
        else:
            pieces.append(f" <{len(names)}>")
            names.append([token])
        # The parser recurses for each pattern in a row. An empty group ends the row, and changes no answer.
        if kinds[at - 1] == "." and (kind in ("name", "[") or token["variable"] or token["prefix"] == "_"):
            patterns += 1
            pieces[-2] += "" if patterns % _PATTERNS_IN_A_ROW else "{}"
    return pieces, names


def _is_name(token: Token) -> bool:
    """A well-formed IRI or prefixed name. The parser is left to refuse the others."""
    prefix, local = token.group("prefix", "local")
    if local is None:
        return bool(token["iri"])
    return bool(
        (not prefix or parser.PN_PREFIX.re.fullmatch(prefix))
        and (not local or parser.PN_LOCAL.re.fullmatch(local))
    )


def _piece(token: Token) -> str:
    """The parser rereads a gap for each rule that it tries, and takes the ? of `<p>?x` for a path's."""
    text = token["token"]
    if is_number(text):  # Python refuses to convert thousands of digits, and a LIMIT of 18 limits nothing
        text = text.lstrip("0")[:18] or "0"
    return f" {text}" if token["gap"] or token["variable"] else text


def _iri(name: Token, prefixes: dict[str, str]) -> str:
    if name["iri"]:
        return name["iri"][1:-1]
    if (prefix := name["prefix"] or "") not in prefixes:
        raise invalid(f"No PREFIX declares {quoted(prefix + ':')}. Add one, or write the id as <id>.")
    return prefixes[prefix] + name["local"].replace("\\", "")
