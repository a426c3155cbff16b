"""The service's latency and throughput over HTTP, beside its baselines and its targets. It needs wrk.

python -m benchmarks.speed MODEL [QUERIES] [--seconds 4] [options of `query2box serve`]
"""

import argparse
import gzip
import json
import random
import time
import timeit
from collections import defaultdict
from pathlib import Path
from statistics import mean, median
from typing import Any

import faiss
import numpy as np

from benchmarks.plain_service import plain_service
from benchmarks.running_service import RunningService, running_service
from benchmarks.wrk import Load, wrk
from query2box.model.distance import BoxUnion
from query2box.model.folder import load_model
from query2box.model.resolve import describe
from query2box.model.trained import TrainedModel
from query2box.training.cases import Split
from query2box.training.sampling import SHAPES

LARGE = 500_000  # entities, from which the targets are those of a large graph
BATCH = 250
Bodies = list[dict[str, Any]]


def bodies_by_shape(model: TrainedModel, file: Path | None) -> dict[str, Bodies]:
    """From a gzipped query file, or else 300 of each shape, sampled from the model's facts."""
    bodies = defaultdict(list)
    if file:
        with gzip.open(file) as lines:
            for row in map(json.loads, lines):
                bodies[row["shape"]].append({"query": row["query"]})
    else:
        split = Split(model.graph, model.graph, model.valid_facts)
        for case in split.ordinary_cases(SHAPES, 300, np.random.default_rng(7)):
            bodies[case.shape].append({"query": describe(case.query, model.entities, model.relations)})
    return bodies


def flat_search(entities: int, dim: int = 400) -> float:
    """F: milliseconds for one search of a lifted flat index, on one thread. The values do not matter."""
    faiss.omp_set_num_threads(1)
    index, block = (
        faiss.IndexFlat(3 * dim, faiss.METRIC_L1),
        np.random.default_rng(0).random((2**14, 3 * dim), "f"),
    )
    while index.ntotal < entities:
        index.add(block[: entities - index.ntotal])
    repeats = max(7, 3_000_000 // entities)
    return 1000 * median(timeit.repeat(lambda: index.search(block[:1], 10), number=1, repeat=repeats))


def recall(service: RunningService, model: TrainedModel, bodies: Bodies) -> float:
    """Of the service's top 10, against the distance of every entity to the boxes that it reports."""
    everyone, shares = np.arange(len(model.points), dtype=np.int32), []
    for body in bodies:
        reply = service.http.post("/query", json={**body, "explain": True}).raise_for_status().json()
        parts = (np.array([box[part] for box in reply["boxes"]], "f") for part in ("center", "offset"))
        distances = BoxUnion(*parts, np.float32(model.architecture.alpha)).distances(model.points, everyone)
        found = [model.entities.ids.find(answer["id"]) for answer in reply["answers"]]
        shares.append(np.sum(distances[found] <= np.partition(distances, 9)[9]) / 10)
    return mean(shares)


def show(name: str, load: Load) -> None:
    print(f"{name:<24} median {load.median:7.2f} ms   99th percentile {load.p99:7.2f} ms", flush=True)


def judge(
    name: str, measured: float, must: float | None, aim: float | None = None, most: bool = True
) -> None:
    """`most` says that the targets are upper bounds."""
    line = f"{name:<40} {measured:10,.3f}"
    for kind, target in (("must", must), ("aim", aim)):
        if target is not None:
            is_met = measured <= target if most else measured >= target
            line += f"   {kind} {target:9,.2f} {'met' if is_met else 'MISSED':<6}"
    print(line, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("queries", type=Path, nargs="?")
    parser.add_argument("--seconds", type=int, default=4, help="for each part but the single shapes")
    arguments, options = parser.parse_known_args()
    model, seconds = load_model(arguments.model), arguments.seconds
    shapes = bodies_by_shape(model, arguments.queries)
    mix = [body for bodies in shapes.values() for body in bodies]
    random.Random(0).shuffle(mix)
    batches = [{"requests": mix[start : start + BATCH]} for start in range(0, len(mix) - BATCH + 1, BATCH)]
    size, dim = model.points.shape
    print(
        f"{size:,} entities, {model.graph.fact_count:,} facts, {dim} dimensions; {len(mix):,} queries, top 10"
    )

    flat = flat_search(size)
    print(f"F, a bare search of a lifted flat index at 400 dimensions: {flat:.2f} ms")
    print(f"The same at {dim} dimensions: {flat_search(size, dim):.2f} ms")
    with plain_service(arguments.model) as port:
        show("an empty route", empty := wrk(port, "/empty", mix, 1, seconds))
        show("plain PyTorch", wrk(port, "/query", mix, 1, seconds + size // 100_000))

    started = time.monotonic()
    with running_service(arguments.model, *options) as service:
        ready = time.monotonic() - started
        for shape, bodies in shapes.items():
            show(f"query2box, {shape}", wrk(service.port, "/query", bodies, 1, 1))
        show("query2box, the mix", alone := wrk(service.port, "/query", mix, 1, seconds))
        by_beam = [{**body, "method": "beam"} for body in mix]
        show("beam, the mix", beam := wrk(service.port, "/query", by_beam, 1, 3 * seconds))
        guesses = [{**body, "exclude_known": True} for body in by_beam]
        show("beam, guesses only", wrk(service.port, "/query", guesses, 1, 2 * seconds))
        batched = BATCH * wrk(service.port, "/query/batch", batches, 1, seconds).rate
        found, private = recall(service, model, mix[:270]), service.private_memory() / 1e9
        info = service.http.get("/model").json()
        print(f"Index: {info['index']}; its own measure of recall: {info.get('recall')}")
    with running_service(arguments.model, "--workers", 2, *options) as service:
        rate = wrk(service.port, "/query", mix, 32, seconds).rate
        both_batched = BATCH * wrk(service.port, "/query/batch", batches, 8, seconds).rate

    print(f"Two workers: {rate:,.0f} requests a second, or {both_batched:,.0f} queries in batches of {BATCH}")
    print(
        f"One worker: {batched:,.0f} queries a second in batches; ready in {ready:.1f} s; {private:.2f} GB\n"
    )
    judge("recall@10", found, 0.98, most=False)
    if size >= LARGE:
        judge("median, ms", alone.median, flat / 50, flat / 200)
        judge("seconds until ready", ready, 15, 5)
        judge("private memory, GB", private, 1.5)
    else:
        judge("median, ms", alone.median, flat / 3, flat / 6)
        judge("median, in empty routes", alone.median / empty.median, None, 2)
        judge("beam's median, ms", beam.median, 3 * flat, flat)
        judge("99th percentile, ms", alone.p99, flat, flat / 2)
        judge("requests a second, two workers", rate, 5000 / flat, 12_000 / flat, most=False)
        judge("batched queries a second, one worker", batched, 10_000 / flat, 20_000 / flat, most=False)
        judge("batched queries a second, two workers", both_batched, 10_000 / flat, 20_000 / flat, most=False)


if __name__ == "__main__":
    main()
