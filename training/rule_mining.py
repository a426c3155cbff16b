"""Counting the graph's one-step rules, and the other statistics that the link scorer takes as clues."""

import numpy as np

from query2box.model.arrays import Floats, Ids
from query2box.model.graph import Graph
from query2box.model.rules import SELF, Rules

_MOST_EDGES = 2_000_000  # past this, a sample of the sources stands for them all
_MOST_RELATIONS_A_PAIR = 24
_DOUBT = 5  # so many more cases count against each rule, which keeps a coincidence from looking sure
_WEAKEST = 0.005
_USUAL_HELD_OUT = 3  # a relation's own rate outweighs the usual one once it should have had this many


def mine_rules(graph: Graph, relation_count: int) -> Rules:
    directions, size = 2 * relation_count, graph.entity_count
    sources, sizes = graph.fan_sources(), np.diff(graph.fan_starts)
    sampled = sources % (1 + len(graph.targets) // _MOST_EDGES) == 0
    targets = graph.targets[np.repeat(sampled, sizes)]
    sources, relations = (np.repeat(part[sampled], sizes[sampled]) for part in (sources, graph.fan_relations))
    order = np.argsort(pairs := sources.astype(np.int64) * size + targets, kind="stable")
    pairs, relations, is_loop = pairs[order], relations[order].astype(np.int64), (sources == targets)[order]

    heads, bodies = [relations[is_loop]], [np.full(is_loop.sum(), SELF)]
    for gap in range(1, _MOST_RELATIONS_A_PAIR):
        first = np.flatnonzero(pairs[:-gap] == pairs[gap:])
        heads += [relations[first], relations[first + gap]]
        bodies += [relations[first + gap], relations[first]]
    codes = np.concatenate(heads) * (directions + 1) + np.concatenate(bodies) - SELF
    codes, both = np.unique(codes, return_counts=True)
    head, body = codes // (directions + 1), codes % (directions + 1) + SELF
    edges, fans = (
        np.bincount(part, minlength=directions) for part in (relations, graph.fan_relations[sampled])
    )
    confidences = both / (np.where(body == SELF, fans[head], edges[body]) + _DOUBT)
    kept = confidences >= _WEAKEST
    starts = head[kept].searchsorted(np.arange(directions + 1))
    return Rules(starts, body[kept].astype(np.int32), confidences[kept].astype(np.float32))


def novelty(graph: Graph, relation_count: int) -> Floats:
    """Good and Turing's estimate of the chance that a relation's next fact is its source's first."""
    sizes = np.diff(graph.fan_starts)
    lone, every = (np.bincount(graph.fan_relations, part, 2 * relation_count) for part in (sizes == 1, sizes))
    return ((lone + 0.5) / (every + 1)).clip(1e-4, 1 - 1e-4).astype(np.float32)


def exposure(graph: Graph, held_out: Ids, relation_count: int) -> Floats:
    """In a user's own valid file, some relations may go missing far more often than others."""
    edges = np.bincount(graph.fan_relations, np.diff(graph.fan_starts), 2 * relation_count)
    found = np.bincount(held_out[:, 1], minlength=relation_count).repeat(2)
    expected = edges * len(held_out) / graph.fact_count
    return np.log((found + _USUAL_HELD_OUT) / (expected + _USUAL_HELD_OUT)).astype(np.float32)
