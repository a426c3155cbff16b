"""Counting the graph's one-step rules, and the other statistics that the link scorer takes as clues."""

import numpy as np

from query2box.model.arrays import Floats, Ids, Offsets
from query2box.model.graph import Graph
from query2box.model.rules import SELF, WEAKEST, Rules

_MOST_EDGES = 2_000_000  # past this, a sample of the sources stands for them all
_MOST_ROLE_PAIRS = 6_000_000
_MOST_TOGETHER = 200
_DOUBT = 5  # so many more cases count against each rule, which keeps a coincidence from looking sure
_USUAL_HELD_OUT = 3  # a relation's own rate outweighs the usual one once it should have had this many


def mine_rules(graph: Graph, relation_count: int) -> Rules:
    """How often each relation holds between two entities that another links, or from a source to itself."""
    sources, sizes = graph.fan_sources(), np.diff(graph.fan_starts)
    sampled = sources % (1 + len(graph.targets) // _MOST_EDGES) == 0
    targets = graph.targets[np.repeat(sampled, sizes)]
    sources, relations = (np.repeat(part[sampled], sizes[sampled]) for part in (sources, graph.fan_relations))
    order = np.argsort(pairs := sources.astype(np.int64) * graph.entity_count + targets, kind="stable")
    heads, bodies = _together(pairs[order], relations[order])
    loops = relations[sources == targets]
    heads, bodies = np.append(heads, loops), np.append(bodies, np.full_like(loops, SELF))
    edges, fans = (
        np.bincount(part, minlength=2 * relation_count) for part in (relations, graph.fan_relations[sampled])
    )
    return _counted(heads, bodies, edges, fans)


def mine_roles(graph: Graph, relation_count: int) -> Rules:
    """How often an entity that is the source of another relation is the source of each."""
    sources, work = graph.fan_sources(), np.square(np.diff(graph.entity_starts)).sum()
    sampled = sources % (1 + work // _MOST_ROLE_PAIRS) == 0
    fans = np.bincount(graph.fan_relations[sampled], minlength=2 * relation_count)
    return _counted(*_together(sources[sampled], graph.fan_relations[sampled]), fans, fans)


def _together(keys: Ids | Offsets, relations: Ids) -> tuple[Ids, Ids]:
    """Both ways round, the relations of every two rows that have the same key. The keys are sorted."""
    heads, bodies, first = [], [], np.arange(len(keys))
    for gap in range(1, _MOST_TOGETHER):
        first = first[first + gap < len(keys)]
        first = first[keys[first] == keys[first + gap]]
        heads += [relations[first], relations[first + gap]]
        bodies += [relations[first + gap], relations[first]]
    return np.concatenate(heads), np.concatenate(bodies)


def _counted(heads: Ids, bodies: Ids, body_counts: Offsets, self_counts: Offsets) -> Rules:
    width = len(body_counts) - SELF
    codes, both = np.unique(heads.astype(np.int64) * width + bodies - SELF, return_counts=True)
    head, body = codes // width, codes % width + SELF
    confidences = both / (np.where(body == SELF, self_counts[head], body_counts[body]) + _DOUBT)
    kept = confidences >= WEAKEST
    starts = head[kept].searchsorted(np.arange(len(body_counts) + 1))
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
