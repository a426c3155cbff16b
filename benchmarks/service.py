"""The service's latency, throughput and memory, and what happens at five times the load that it can serve.

python -m benchmarks.service MODEL [--seconds 10] [options of `query2box serve`]
"""

import argparse
import json
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median, quantiles
from typing import Any, NamedTuple

from benchmarks.load import Reply, steady_arrivals, steady_clients
from benchmarks.running_service import RunningService, running_service
from query2box.model.folder import load_model

OVERLOAD = 5


class Overload(NamedTuple):
    replies: list[Reply]
    probe_seconds: list[float]
    memory: list[int]  # sampled all through


def sample_requests(folder: Path, count: int = 999) -> list[dict[str, Any]]:
    """Top-10 queries with known answers: one hop, two hops and intersections, in equal shares."""
    model, rng = load_model(folder), random.Random(0)
    starts = model.graph.entity_starts
    connected = (starts[1:] > starts[:-1]).nonzero()[0]

    def chain(answer: int, hops: int) -> dict[str, Any]:
        if hops == 0:
            return {"op": "entity", "id": model.entities.ids[answer]}
        back, sources = rng.choice(list(model.graph.fans(answer)))
        source = chain(int(rng.choice(sources)), hops - 1)
        return {
            "op": "project",
            "relation": model.relations.ids[back // 2],
            "inverse": back % 2 == 0,
            "input": source,
        }

    queries = []
    for answer in rng.choices(connected, k=count // 3):
        both = {"op": "intersect", "inputs": [chain(answer, 1), chain(answer, 1)]}
        queries += [chain(answer, 1), chain(answer, 2), both]
    return [{"query": query} for query in queries]


def capacity(service: RunningService, bodies: list[Any], seconds: float) -> float:
    replies = steady_clients(service.port, bodies, 16 * len(service.workers()), seconds)
    return sum(reply.status == 200 for reply in replies) / seconds


def overload(service: RunningService, bodies: list[Any], rate: float, seconds: float) -> Overload:
    probes, memory = [], []
    with ThreadPoolExecutor(1) as pool:
        load = pool.submit(steady_arrivals, service.port, bodies, rate, seconds)
        while True:
            probes.append(service.http.get("/readyz").raise_for_status().elapsed.total_seconds())
            memory.append(service.memory())
            try:
                return Overload(load.result(timeout=0.25), probes, memory)
            except TimeoutError:
                continue


def _latency(replies: list[Reply]) -> str:
    times = [1000 * reply.seconds for reply in replies]
    return f"median {median(times):.2f} ms, 99th percentile {quantiles(times, n=100)[-1]:.2f} ms"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--seconds", type=float, default=10, help="for each part")
    arguments, options = parser.parse_known_args()
    bodies, seconds = sample_requests(arguments.model), arguments.seconds
    with running_service(arguments.model, *options) as service:
        alone = steady_clients(service.port, bodies, 1, seconds)
        engine = median(json.loads(reply.body)["took_ms"] for reply in alone)
        print(f"One client: {_latency(alone)}; the engine's median is {engine:.2f} ms")
        rate = capacity(service, bodies, seconds)
        print(f"Throughput: {rate:,.0f} requests a second")
        shares = [f"{worker.memory_full_info().pss / 1e6:,.0f} MB" for worker in service.workers()]
        print(f"Each worker's proportional memory (PSS): {', '.join(shares)}")

        run = overload(service, bodies, OVERLOAD * rate, seconds)
        print(f"At {OVERLOAD} times that load, by status: {dict(Counter(r.status for r in run.replies))}")
        print(f"  answers: {_latency([reply for reply in run.replies if reply.status == 200])}")
        print(f"  probes: slowest {1000 * max(run.probe_seconds):.0f} ms")
        first, middle, last = (run.memory[i] / 1e6 for i in (0, len(run.memory) // 2, -1))
        print(
            f"  resident memory: {first:,.0f} MB at the start, {middle:,.0f} halfway, {last:,.0f} at the end"
        )
        print(f"One client, straight after: {_latency(steady_clients(service.port, bodies, 1, 1))}")


if __name__ == "__main__":
    main()
