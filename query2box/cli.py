"""The command line. Results go to standard output; progress, logs and errors to standard error."""

import atexit
import gc
import io
import sys

from typer import Typer

from query2box.commands.demo import demo
from query2box.commands.discover import discover
from query2box.commands.evaluate import evaluate
from query2box.commands.find import find
from query2box.commands.inspect import inspect
from query2box.commands.query import query
from query2box.commands.serve import serve
from query2box.commands.train import train
from query2box.model.errors import Query2BoxError

cli = Typer(
    help="Answer multi-hop questions over an incomplete knowledge graph. Start with `query2box demo`.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (demo, inspect, train, evaluate, find, query, serve, discover):
    cli.command()(command)


def main() -> None:
    atexit.register(_skip_the_last_collection)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name that the locale cannot spell is no reason to stop
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        cli(prog_name="query2box")
    except Query2BoxError as error:
        sys.exit(f"Error: {error}")


def _skip_the_last_collection() -> None:
    """Python would spend half a second on torch's objects."""
    if "triton" not in sys.modules:  # which would report each of its own as a leak
        gc.freeze()
