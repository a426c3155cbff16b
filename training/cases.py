"""Queries to score a model on, sampled from facts that it has not seen."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from query2box.model.arrays import Ids
from query2box.model.graph import Graph, both_ways, contains
from query2box.model.query import Query
from query2box.training.sampling import SHAPES, blank_walks, walk_back


@dataclass(frozen=True)
class Case:
    shape: str
    query: Query
    known: Ids  # the answers that traversal finds, sorted
    hard: Ids  # the answers that need a held-out fact, sorted


def sample_cases(
    known: Graph, whole: Graph, facts: Ids, counts: dict[str, int], rng: Generator
) -> list[Case]:
    """Up to so many distinct queries of each shape, each with one of the facts as a last hop.

    `whole` holds the known facts and the held-out ones. A query may turn out to have no hard answer.
    """
    edges, cases = both_ways(facts), []
    for name, count in counts.items():
        drawn = np.ascontiguousarray(edges[rng.choice(len(edges), min(count, len(edges)), replace=False)])
        walks = walk_back(whole, blank_walks({name: len(drawn)}), drawn, rng)
        for query in dict.fromkeys(
            walks.query(row, SHAPES[name]) for row in np.flatnonzero(~walks.repeats()).tolist()
        ):
            found, true = known.answers(query), whole.answers(query)
            cases.append(Case(name, query, found, true[~contains(found, true)]))
    return cases


def hard_cases(known: Graph, whole: Graph, facts: Ids, counts: dict[str, int], rng: Generator) -> list[Case]:
    return [case for case in sample_cases(known, whole, facts, counts, rng) if len(case.hard)]
