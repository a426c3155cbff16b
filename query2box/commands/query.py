"""`query2box query`."""

import sys
from collections.abc import Callable
from typing import Annotated, Literal

from typer import Argument, BadParameter, Exit, Option

from query2box.commands.options import Device, Encoding, Model
from query2box.model.limits import Limits

Request = Annotated[
    str, Argument(help="A body of POST /query, or SPARQL. @FILE reads either, or JSON Lines; @- is stdin.")
]
Format = Annotated[Literal["table", "json", "csv"], Option(help="How to print the answers.")]
Method = Annotated[
    Literal["box", "beam", "exact"] | None,
    Option(help="`box` and `beam` predict. `exact` follows known facts only, and is SPARQL's default."),
]
TopK = Annotated[int | None, Option(min=1, metavar="N", help="At most this many answers.")]
Radius = Annotated[str | None, Option(metavar="R|auto", help="Every entity within this distance.")]
ExcludeKnown = Annotated[bool, Option("--exclude-known", help="Only answers that known facts do not give.")]
OfTypes = Annotated[list[str] | None, Option(metavar="A,B", help="Only entities of one of these types.")]
Among = Annotated[list[str] | None, Option(metavar="A,B", help="Only entities with one of these ids.")]
Explain = Annotated[bool, Option("--explain", help="Add each answer's evidence, or its box.")]

_LIMITS = Limits(max_top_k=2**31 - 1)  # a long list keeps nobody else waiting here


def query(
    model: Model,
    request: Request,
    format: Format = "table",
    method: Method = None,
    top_k: TopK = None,
    radius: Radius = None,
    exclude_known: ExcludeKnown = False,
    types: OfTypes = None,
    among: Among = None,
    explain: Explain = False,
    encoding: Encoding = None,
    device: Device = "auto",
) -> None:
    """Answer one query, or a JSON Lines file of many. The options override each request's own."""
    from query2box.commands.request_text import read_requests

    distance, requests = _radius(radius), read_requests(request, encoding)
    from query2box.api.engine import Engine
    from query2box.api.requests import given
    from query2box.commands import printing

    engine = Engine.load(model, device=device, limits=_LIMITS)
    entities = engine.model.entities
    options = {
        "method": method,
        "top_k": top_k,
        "radius": distance,
        "exclude_known": exclude_known or None,
        "types": _names(types, entities.type_names.find),
        "among": _names(among, entities.ids.find),
        "explain": explain or None,
    }
    if failures := printing.print_answers(engine, requests, given(options), format):
        print(f"Error: {failures:,} of the requests could not be answered.", file=sys.stderr)
        raise Exit(1)


def _radius(text: str | None) -> float | str | None:
    try:
        return text if text is None or text == "auto" else float(text)
    except ValueError:
        raise BadParameter("give a number, or auto.", param_hint="--radius") from None


def _names(values: list[str] | None, find: Callable[[str], int | None]) -> list[str] | None:
    """Commas separate names, unless the model has the name as it stands: `Paris, Texas`."""
    lists = ([value] if find(value) is not None else value.split(",") for value in values or [])
    return [name.strip() for names in lists for name in names] or None
