"""The output of `query2box query`. Answers go to standard output, and remarks on them to standard error."""

import io
import json
import sys
from collections.abc import Iterator
from typing import Any

from query2box.api.engine import Engine
from query2box.api.requests import to_request
from query2box.api.results import COLUMNS, Result
from query2box.api.tables import Row, text_table, write_csv
from query2box.commands.request_text import Many, One, Sparql
from query2box.model.errors import QueryError, attempt


def print_answers(engine: Engine, requests: Sparql | One | Many, options: dict[str, Any], format: str) -> int:
    """Returns how many of several requests failed. A lone one raises its error."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # JSON and CSV are UTF-8 in any locale
        sys.stdout.reconfigure(encoding=None if format == "table" else "utf-8", errors="backslashreplace")
    match requests:
        case Many():
            return _print_many(engine, requests, options, format)
        case One(body):
            _print_one(engine.query(body, **options), format)
        case Sparql(text) if format == "table":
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
    rows = result.rows()
    if format == "csv":
        write_csv(rows, list(dict.fromkeys([*COLUMNS, *(name for row in rows for name in row)])), sys.stdout)
    else:
        _print_table(rows)
    print(result.summary(), file=sys.stderr)


def _print_many(engine: Engine, requests: Many, options: dict[str, Any], format: str) -> int:
    failures = 0

    def outcomes() -> Iterator[tuple[int, Result | QueryError]]:
        nonlocal failures
        parsed = (
            body if isinstance(body, QueryError) else attempt(to_request, body, options)
            for _, body in requests.bodies
        )
        for (number, _), reply in zip(requests.bodies, engine.replies(parsed), strict=True):
            outcome = reply if isinstance(reply, QueryError) else Result(**reply)
            if isinstance(outcome, QueryError):
                failures += 1
                print(f"{requests.source}, {requests.unit} {number}: {outcome}", file=sys.stderr)
            yield number, outcome

    rows = (
        {requests.unit: number} | row
        for number, outcome in outcomes()
        if isinstance(outcome, Result)
        for row in outcome.rows()
    )
    if format == "table":
        _print_table(list(rows))
    elif format == "csv":
        explained = options.get("explain") or any(_explains(body) for _, body in requests.bodies)
        write_csv(rows, [requests.unit, *COLUMNS, *(["branch", "evidence"] if explained else [])], sys.stdout)
    else:
        for _, outcome in outcomes():
            print(outcome.model_dump_json() if isinstance(outcome, Result) else _error_json(outcome))
    return failures


def _explains(body: Any) -> bool:
    return isinstance(body, dict) and body.get("explain") is True


def _print_table(rows: list[Row]) -> None:
    sys.stdout.writelines(f"{line}\n" for line in text_table(rows))
    sys.stdout.flush()


def _error_json(error: QueryError) -> str:
    return json.dumps({"error": {"code": error.code, "message": error.message, "path": error.path}})
