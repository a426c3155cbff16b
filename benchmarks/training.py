"""Training throughput at 400 dimensions, beside the paper's recipe in plain PyTorch, and on a large graph.

python benchmarks/training.py DATA/fb15k-237 [auto|cpu|cuda]
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from clustered_graph import RELATIONS, clustered_facts

from query2box.model.devices import choose_device
from query2box.model.distance import Box, box_distance
from query2box.model.graph import Graph, build_graph
from query2box.training.cores import all_cores
from query2box.training.learner import BoxLearner, initial_model
from query2box.training.losses import negative_sampling_loss
from query2box.training.presets import PAPER, tuned_recipe
from query2box.training.reading.graph import read_graph
from query2box.training.sampling import SHAPES, Sampler
from query2box.training.team import Team

OURS = tuned_recipe(dim=400, batch_size=1024, pool=1024)


def seconds_a_step(step: Callable[[int], object], warm_up: int, count: int) -> float:
    times = []
    for number in range(1, warm_up + count + 1):
        started = time.perf_counter()
        step(number)
        times.append(time.perf_counter() - started)
    return float(np.mean(times[warm_up:]))


def plain_pytorch(graph: Graph, relation_count: int, device: torch.device) -> float:
    """128 negatives gathered for each query, and dense Adam. Its batch is drawn beforehand, off the clock."""
    model = initial_model(PAPER, graph.entity_count, relation_count, 0).to(device)
    entities, relations = model.entities.requires_grad_(), model.relations.requires_grad_()
    adam = torch.optim.Adam([entities, relations, *model.parameters()], 1e-4)
    batch = Sampler(graph, PAPER.sampling).batch(np.random.default_rng(0))
    parts = batch.walks.anchors, batch.walks.hops, batch.positives, batch.negatives, batch.is_answer
    by_shape = list(zip(*(torch.from_numpy(part).to(device).split(512) for part in parts), strict=True))

    def step(_: int) -> float:
        adam.zero_grad()
        for name, (anchors, hops, positives, negatives, is_answer) in zip(
            PAPER.sampling.mix, by_shape, strict=True
        ):
            arms = []
            for arm, length in enumerate(SHAPES[name].arms):
                box = model.anchor(entities[anchors[:, arm]])
                for hop in range(length):
                    box = model.project(box, relations[hops[:, arm, hop]].unbind(1))
                arms.append(box)
            if len(arms) > 1:
                box = model.intersect(Box(*map(torch.stack, zip(*arms, strict=True))))
            box = Box(box.center[:, None], box.offset[:, None])
            points = (
                entities.index_select(0, ids.flatten()).unflatten(0, ids.shape)
                for ids in (positives, negatives)
            )
            loss = negative_sampling_loss(
                *(box_distance(some, box, 0.2) for some in points), is_answer, 24
            ).mean()
            loss.backward()
        adam.step()
        return loss.item()

    return seconds_a_step(step, 1, 4 if device.type == "cpu" else 50)


def ours(graph: Graph, relation_count: int, device: torch.device, warm_up: int) -> float:
    with all_cores() as cores:
        model = initial_model(OURS, graph.entity_count, relation_count, 0)
        learner = BoxLearner(model, graph, OURS, 0, Team(device), cores)
        return seconds_a_step(lambda number: learner.step(number, 1.0), warm_up, 150)


def main(folder: str, device_name: str = "auto") -> None:
    device, (dataset, _) = choose_device(device_name), read_graph(Path(folder))
    relation_count = len(dataset.relations.ids)
    graph = build_graph(dataset.train, len(dataset.entities.ids), relation_count)
    plain = PAPER.sampling.batch_size / plain_pytorch(graph, relation_count, device)
    print(f"{device.type}, {torch.get_num_threads()} threads\nplain PyTorch: {plain:,.0f} queries a second")
    step = ours(graph, relation_count, device, 20)
    rate = OURS.sampling.batch_size / step
    print(f"query2box: {rate:,.0f} a second, {rate / plain:.0f} times as many; {1000 * step:.1f} ms a step")
    # A longer warm-up, as the first touch of each row pays for its memory.
    large = ours(build_graph(clustered_facts(10**6, 10**7), 10**6, RELATIONS), RELATIONS, device, 200)
    print(f"a million entities: {1000 * large:.1f} ms a step, {large / step:.2f} times as long")


if __name__ == "__main__":
    main(*sys.argv[1:])
