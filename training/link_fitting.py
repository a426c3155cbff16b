"""Fitting the link scorer's logistic model: which clues gave the held-out facts away?"""

from dataclasses import astuple
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from query2box.model.arrays import Flags, Floats, Ids, Offsets
from query2box.model.graph import Graph, contains, fan_span
from query2box.model.links import UNFITTED, LinkScorer, LinkWeights
from query2box.training.cores import Cores
from query2box.training.logistic import fit_logistic
from query2box.training.sampling import look_alikes

_AT_ONCE = 48  # sources
_NEGATIVES = 24  # for each source
_STIFFNESS = 3.0


class _Lesson(NamedTuple):
    rows: Floats
    is_held_out: Flags
    counts: Floats


def fit_link_weights(
    scorer: LinkScorer, held_out: Graph, count: int, by_pairs: bool, cores: Cores
) -> LinkWeights:
    """From about `count` sources, each with a relation. The scorer's own weights guide the sampling.

    `by_pairs` says that all the facts between two entities were held out together. That would teach that
    a linked pair never lacks a fact, so the weights for such pairs are left as they are.
    """
    questions, shares = _questions(scorer.graph, held_out, count, np.random.default_rng(0))
    groups = by_relation(questions[:, 1])
    lessons = cores.map(lambda some: _lesson(scorer, held_out, questions[some], shares[some]), groups)
    rows, is_held_out, counts = map(np.concatenate, zip(*lessons, strict=True))
    prior = astuple(UNFITTED)
    if by_pairs:
        is_linked = rows[:, -len(UNFITTED.pair)] > 0  # a pair's terms come last, and the first says this
        counts[is_linked] = 0
    weights = fit_logistic(rows, is_held_out, counts, np.concatenate(prior), _STIFFNESS)
    return LinkWeights(*np.split(weights, np.cumsum([len(part) for part in prior[:-1]])))


def by_relation(relations: Ids) -> list[Offsets]:
    """Their positions, in groups that one `Forecast` can take."""
    order = np.argsort(relations, kind="stable")
    alike = np.split(order, 1 + np.flatnonzero(np.diff(relations[order])))
    return [group for places in alike for group in np.array_split(places, -(-len(places) // _AT_ONCE))]


def _questions(known: Graph, held_out: Graph, count: int, rng: Generator) -> tuple[Ids, Floats]:
    """Sources and relations as a beam meets them, and how many like it each stands for.

    Few lack a fact, so those are drawn far more often than their share. Of the others, half have a known
    fact, and half ask an entity for a relation that only something like it has.
    """
    lacking = np.column_stack([held_out.fan_sources(), held_out.fan_relations])
    fans = np.column_stack([known.fan_sources(), known.fan_relations])
    some = rng.permutation(lacking)[: count // 2]
    ordinary = fans[rng.integers(len(fans), size=len(some))]
    ordinary[::2, 0] = look_alikes(known, ordinary[::2, 0], rng)
    keys = [part[:, 0].astype(np.int64) << 32 | part[:, 1] for part in (lacking, ordinary)]
    others = ordinary[~contains(*keys)]
    shares = np.repeat([1, 2 * len(fans) / len(lacking)], [len(some), len(others)])
    return np.concatenate([some, others]), shares.astype(np.float32)


def _lesson(scorer: LinkScorer, held_out: Graph, questions: Ids, shares: Floats) -> _Lesson:
    """Every held-out fact, and a weighted sample of the other targets that favours the likely ones."""
    sources, relation = np.ascontiguousarray(questions[:, 0]), int(questions[0, 1])
    forecast = scorer.forecast(sources, relation)
    clues, targets = forecast.clues, forecast.targets
    chances = forecast.probabilities().sqrt_().numpy()
    rows, columns, counts, outcomes = [], [], [], []
    for place, source in enumerate(sources):
        missing = held_out.targets[slice(*fan_span(held_out, source, relation))]
        found = targets.searchsorted(missing[contains(targets, missing)])
        chances[place, found] = 0
        running = chances[place].cumsum(dtype=np.float64)
        marks = (np.arange(_NEGATIVES) + 0.5) * running[-1] / _NEGATIVES
        drawn = running.searchsorted(marks[marks > 0])
        rows.append(np.full(len(found) + len(drawn), place))
        columns += [found, drawn]
        counts += [np.ones(len(found)), running[-1] / _NEGATIVES / chances[place, drawn]]
        outcomes += [np.ones(len(found), np.bool_), np.zeros(len(drawn), np.bool_)]
    row, column = np.concatenate(rows), np.concatenate(columns)
    pair_at = np.full(chances.shape, -1, np.int32)
    pair_at[clues.rows, clues.columns] = np.arange(len(clues.pair))
    pairs = np.concatenate([clues.pair, np.zeros((1, clues.pair.shape[1]), np.float32)])
    log_softmax = clues.scores.numpy()[row, column] - forecast.mass[row]
    terms = [
        forecast.source[row],
        forecast.slope[row] * log_softmax[:, None],
        clues.target[column],
        pairs[pair_at[row, column]],
    ]
    return _Lesson(np.hstack(terms), np.concatenate(outcomes), np.concatenate(counts) * shares[row])
