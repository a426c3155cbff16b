"""The REQUEST of `query2box query`: SPARQL, one JSON request, or many."""

import json
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from query2box.model.errors import InputError, QueryError, quoted
from query2box.model.request import parse_json

_NOT_SPACE = re.compile(r"[^\s\ufeff\x1a]")  # joined files keep their byte-order marks
_NEXT_RECORD = re.compile(r"^\ufeff?\{|\Z", re.MULTILINE)
_DECODER = json.JSONDecoder(parse_int=str)  # it only finds where a value ends


@dataclass(frozen=True)
class Sparql:
    text: str


@dataclass(frozen=True)
class One:
    body: Any


@dataclass(frozen=True)
class Many:
    source: str
    unit: str  # "line", or "request" in a list
    bodies: list[tuple[int, Any]]  # each with its number; a `QueryError` where it is not JSON


def read_requests(argument: str, encoding: str | None) -> Sparql | One | Many:
    is_file = argument.startswith("@") or argument == "-"
    source, text = _read(argument.removeprefix("@"), encoding) if is_file else ("REQUEST", _inline(argument))
    is_lines = not {".jsonl", ".ndjson"}.isdisjoint(Path(source.lower()).suffixes)
    if not (first := _NOT_SPACE.search(text)):
        raise InputError(f"{source}: there is no request. Give JSON or SPARQL.")
    if first[0] not in "{[" and not is_lines:
        return Sparql(text)
    bodies = list(_values(text))
    match [body for _, body in bodies]:
        case [[*listed] | {"requests": [*listed]}]:
            return Many(source, "request", list(enumerate(listed, 1)))
        case [QueryError() as error] if not is_lines:
            raise error
        case [body] if not is_lines:
            return One(body)
    return Many(source, "line", bodies)


def _read(name: str, encoding: str | None) -> tuple[str, str]:
    from query2box.training.reading.text import read_text

    if name == "-":
        with tempfile.NamedTemporaryFile() as copy:  # finding the encoding takes a pass of its own
            shutil.copyfileobj(sys.stdin.buffer, copy)
            copy.flush()
            return "standard input", read_text(Path(copy.name), encoding)
    return name, read_text(Path(name).expanduser(), encoding)


def _inline(argument: str) -> str:
    if argument.strip() and "{" not in argument and not re.match(r"\s*[A-Za-z]+\s", argument):
        raise InputError(f"{quoted(argument)} is neither JSON nor SPARQL. To read a file, write @FILE.")
    return argument


def _values(text: str) -> Iterator[tuple[int, Any]]:
    """Each value and the line that it starts on. A value may span lines, and a bad one spoils no other."""
    line, start, end = 1, 0, 0
    while found := _NOT_SPACE.search(text, end):
        line += text.count("\n", start, found.start())
        start = found.start()
        following = next(_NEXT_RECORD.finditer(text, start + 1)).start()
        try:  # the first value may be a list of all the rest
            end = start + _DECODER.raw_decode(text[start : following if end else None])[1]
        except (ValueError, RecursionError):
            end = following
        try:
            yield line, parse_json(text[start:end].rstrip().encode(errors="surrogatepass"))
        except QueryError as error:
            yield line, QueryError(error.code, error.message.replace("line 1 column", "column"), error.path)
