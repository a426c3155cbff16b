"""The output of `query2box query`. Answers go to standard output, and remarks on them to standard error."""

import io
import sys
from collections.abc import Iterator
from typing import Any

from pydantic_core import to_json, to_jsonable_python

from query2box.api.engine import Engine
from query2box.api.requests import to_request
from query2box.api.results import COLUMNS, Result
from query2box.api.tables import Row, text_table, write_csv
from query2box.commands.request_text import Many, One, Sparql
from query2box.model.errors import QueryError, attempt
from query2box.model.replies import Reply


def print_answers(engine: Engine, requests: Sparql | One | Many, options: dict[str, Any], format: str) -> int:
    """Returns how many of several requests failed. A lone one raises its error."""
    if format != "table" and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors=sys.stdout.errors)  # in any locale
    match requests:
        case Many():
            return _print_many(engine, requests, options, format)
        case One(body):
            _print_one(engine.query(body, **options), format)
        case Sparql(text) if format == "table" or options.get("explain"):  # the standard has no evidence
            _print_one(engine.sparql(text, **options), format)
        case Sparql(text):
            from query2box.sparql.formats import serialise
            from query2box.sparql.select import select

            results = serialise(select(engine, text, **options), format).decode()
            print(results, end="\n" if format == "json" else "")
    return 0


def _print_one(result: Result, format: str) -> None:
    if format == "json":
        print(result.model_dump_json())
        return
    if format == "csv":
        write_csv(result.rows(), result.columns, sys.stdout)
    else:
        _print_table(result.rows())
    print(result.summary(), file=sys.stderr)


def _print_many(engine: Engine, requests: Many, options: dict[str, Any], format: str) -> int:
    failures = cut_short = 0

    def replies() -> Iterator[tuple[int, Reply]]:
        nonlocal failures, cut_short
        parsed = (
            body if isinstance(body, QueryError) else attempt(to_request, body, options)
            for _, body in requests.bodies
        )
        for (number, _), reply in zip(requests.bodies, engine.replies(parsed), strict=True):
            if isinstance(reply, QueryError):
                failures += 1
                print(f"{requests.source}, {requests.unit} {number}: {reply}", file=sys.stderr)
                yield number, {"error": {"code": reply.code, "message": reply.message, "path": reply.path}}
            else:
                cut_short += reply["truncated"]
                yield number, reply

    rows = (
        {requests.unit: number} | row
        for number, reply in replies()
        for row in to_jsonable_python(reply.get("answers", []))
    )
    if format == "table":
        _print_table(list(rows))
    elif format == "csv":
        explained = options.get("explain") or any(_explains(body) for _, body in requests.bodies)
        write_csv(rows, [requests.unit, *COLUMNS, *(["branch", "evidence"] if explained else [])], sys.stdout)
    else:
        sys.stdout.writelines(f"{to_json(reply).decode()}\n" for _, reply in replies())
    if cut_short:
        print(f"Lists that top_k cut short: {cut_short:,}. Raise --top-k to see them whole.", file=sys.stderr)
    return failures


def _explains(body: Any) -> bool:
    return isinstance(body, dict) and body.get("explain") is True


def _print_table(rows: list[Row]) -> None:
    sys.stdout.writelines(f"{line}\n" for line in text_table(rows))
    sys.stdout.flush()
