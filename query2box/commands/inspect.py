"""`query2box inspect`: what a graph's files hold, and how they were read."""

import json
import sys
from dataclasses import asdict
from typing import Annotated

from typer import Option

from query2box.commands.options import Columns, Encoding, Graph, Json, Labels, Types
from query2box.model.errors import SettingError
from query2box.training.reading.options import ReadOptions

Dump = Annotated[bool, Option("--dump", help="Print the facts as read: distinct, sorted, tab-separated.")]


def inspect(
    graph: Graph,
    as_json: Json = False,
    dump: Dump = False,
    columns: Columns = None,
    encoding: Encoding = None,
    labels: Labels = None,
    types: Types = None,
) -> None:
    """Read a graph, and say what was read, what was left out, and what may mislead a model."""
    from query2box.training.reading.dump import write_facts
    from query2box.training.reading.graph import read_graph

    if as_json and dump:
        raise SettingError("--json prints the report and --dump prints the facts. Give one of them.")
    dataset, report = read_graph(graph, ReadOptions(columns, encoding, labels or (), types or ()))
    if as_json:
        print(json.dumps(asdict(report), indent=2))
        return
    # With --dump, the report still says what was left out, but beside the facts and not among them.
    print(*report.lines(), sep="\n", file=sys.stderr if dump else sys.stdout)
    if dump:
        write_facts(dataset, sys.stdout.buffer)
