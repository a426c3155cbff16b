"""Each feature of a request, from the usual to the largest allowed, through each interface.

python -m benchmarks.features MODEL [WORD]    # only the features whose names hold the word
"""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import httpx
import numpy as np

from benchmarks.running_service import RunningService, running_service
from query2box.model.engine import Engine
from query2box.model.errors import QueryError
from query2box.model.query import Anchor, Negation, Projection, Query, intersection, union
from query2box.model.request import parse_request
from query2box.model.resolve import describe
from query2box.model.trained import TrainedModel

METHODS = "box", "beam", "exact"
Body = dict[str, Any]


def queries(model: TrainedModel) -> dict[str, Query]:
    graph, rng = model.graph, np.random.default_rng(0)
    sources, sizes = graph.fan_sources(), np.diff(graph.fan_starts)

    def hop(fan: int) -> Projection:
        return Projection(int(graph.fan_relations[fan]), Anchor(int(sources[fan])))

    hub = hop(sizes.argmax())
    alike = rng.permutation(np.flatnonzero(graph.fan_relations == hub.relation ^ 1))
    usual, other = hop(alike[0]), hop(alike[-1])
    chain: Query = hub
    for step in range(1, 32):
        chain = Projection(hub.relation ^ step % 2, chain)
    wide = [Projection(hub.relation, hop(fan)) for fan in alike[:127]]
    return {
        "one hop": usual,
        "two hops": Projection(hub.relation, usual),
        "a hub": hub,
        "through a hub": Projection(hub.relation ^ 1, hub),
        "not": intersection([Projection(hub.relation, usual), Negation(Projection(hub.relation, other))]),
        "32 hops": chain,
        "256 branches": Projection(hub.relation ^ 1, union(Anchor(int(e)) for e in sources[alike[:256]])),
        "10,000 anchors": Projection(
            hub.relation ^ 1, union(Anchor(int(e)) for e in sources[alike[:10_000]])
        ),
        "a union of 127 chains": union(wide),
        "127 chains meeting": intersection(wide),
    }


def bodies(model: TrainedModel) -> dict[str, Body]:
    nodes = {name: describe(query, model.entities, model.relations) for name, query in queries(model).items()}
    ids, types = model.entities.ids, model.entities.type_names
    options: dict[str, Body] = {
        "exclude_known": {"exclude_known": True},
        "among 10,000": {"among": ids.take(range(0, len(ids), 1 + len(ids) // 10_000))},
        "explain": {"explain": True},
        "explain guesses": {"explain": True, "exclude_known": True},
        "top_k 10,000": {"top_k": 10_000},
        "top_k 10,000, explain": {"top_k": 10_000, "explain": True},
        "radius auto": {"radius": "auto"},
        "radius beyond all": {"radius": 1e6},
    }
    if len(types):
        options["types"] = {"types": [types[0]]}
    cases = {name: {"query": node} for name, node in nodes.items()}
    cases |= {f"two hops, {name}": {"query": nodes["two hops"], **extra} for name, extra in options.items()}
    for name in ("through a hub", "32 hops", "256 branches", "a union of 127 chains", "127 chains meeting"):
        for option in ("exclude_known", "top_k 10,000, explain"):
            cases[f"{name}, {option}"] = {"query": nodes[name], **options[option]}
    return cases


def milliseconds(call: Callable[[], object]) -> float:
    """The median of up to 20 calls, or as many as start within a fifth of a second."""
    times: list[float] = []
    while len(times) < 20 and sum(times) < 0.2:
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    return 1000 * median(times)


def both_ways(engine: Engine, service: RunningService, body: Body) -> str:
    try:
        engine.answer(parse_request(body))  # the first of its kind may load a kernel
    except QueryError:
        return "refused"
    here = milliseconds(lambda: engine.answer(parse_request(body)))
    try:
        there = milliseconds(lambda: service.http.post("/query", json=body).raise_for_status())
    except httpx.HTTPStatusError as error:
        return f"{here:,.1f} / {error.response.status_code}!"
    return f"{here:,.1f} / {there:,.1f}"


def by_command(folder: str, body: Body) -> str:
    command = [sys.executable, "-m", "query2box", "query", folder, json.dumps(body)]
    return f"{milliseconds(lambda: subprocess.run(command, check=True, capture_output=True)):,.0f}"


def show(name: str, cell: Callable[[Body], str], case: Body) -> None:
    print(f"{name:<46}", *(f"{cell({**case, 'method': method}):>18}" for method in METHODS), flush=True)


def main(folder: str, word: str = "") -> None:
    engine = Engine.load(folder)
    cases, started = bodies(engine.model), time.perf_counter()
    with running_service(Path(folder)) as service:
        print(f"{len(engine.model.entities):,} entities; ready in {time.perf_counter() - started:.1f} s")
        show("ms, in process / over HTTP", lambda body: body["method"], {})
        for name in filter(lambda name: word in name, cases):
            show(name, partial(both_ways, engine, service), cases[name])
    show("the whole of `query2box query`", partial(by_command, folder), cases["two hops, exclude_known"])


if __name__ == "__main__":
    main(*sys.argv[1:])
