"""The link scorer teaches the boxes: they learn from the graph as it might be, with likely facts added.

Otherwise the entities that training pushes away hardest are the very ones that the graph is missing.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from query2box.model.arrays import Floats, Ids, Offsets
from query2box.model.graph import Graph, build_graph
from query2box.model.links import LinkScorer
from query2box.training.cores import Cores
from query2box.training.link_fitting import by_relation

_MISSING = 0.45  # facts for each known one, as we suppose; the held-out share only says which
_FAINTEST = 0.03
_LEAST_COVER = 0.05  # of the fans: to guess for fewer is not worth rebuilding the graph


@dataclass(frozen=True)
class Guesses:
    facts: Ids  # none of them known
    chances: Floats

    def added_to(self, graph: Graph, relation_count: int, rng: Generator) -> Graph:
        """One draw of the graph as it might be."""
        drawn = self.facts[rng.random(len(self.facts)) < self.chances]
        facts = np.concatenate([graph.facts(), drawn[~graph.holds(drawn)]])
        return build_graph(facts, graph.entity_count, relation_count)


NO_GUESSES = Guesses(np.empty((0, 3), np.int32), np.empty(0, np.float32))


def guess_facts(scorer: LinkScorer, held_out_count: int, budget: float, cores: Cores) -> Guesses:
    """From the fans that are likeliest to lack a fact, scoring at most `budget` pairs of entities."""
    graph, links = scorer.graph, scorer.links
    affordable = int(budget / graph.entity_count)
    if not scorer.reads_everyone or affordable < _LEAST_COVER * len(graph.fan_relations):
        return NO_GUESSES
    lack = np.diff(graph.fan_starts) * ((1 - links.novelty) * np.exp(links.exposure))[graph.fan_relations]
    fans = np.argsort(-lack, kind="stable")[:affordable]
    sources, relations = graph.fan_sources()[fans], graph.fan_relations[fans]
    boost = _MISSING * graph.fact_count / held_out_count

    def guess(some: Offsets) -> tuple[Ids, Floats]:
        relation = int(relations[some[0]])
        probabilities = scorer.forecast(sources[some], relation).probabilities().numpy().ravel()
        likely = np.flatnonzero(probabilities > _FAINTEST / boost)
        rows, targets = np.divmod(likely, graph.entity_count)
        facts = np.column_stack([sources[some[rows]], np.full_like(rows, relation // 2), targets])
        return (facts[:, ::-1] if relation % 2 else facts).astype(np.int32), probabilities[likely]

    facts, probabilities = map(np.concatenate, zip(*cores.map(guess, by_relation(relations)), strict=True))
    # A fact may be guessed from both of its ends. The surer guess counts.
    order = np.argsort(-probabilities, kind="stable")[: 8 * graph.fact_count]
    keys = np.ravel_multi_index(
        tuple(facts[order].T), (graph.entity_count, len(links.relations) // 2, graph.entity_count)
    )
    kept = order[np.unique(keys, return_index=True)[1]]
    return Guesses(facts[kept], (boost * probabilities[kept]).astype(np.float32))
