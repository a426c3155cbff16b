"""Fitting an answer's `probability`, and scoring it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from query2box.model.arrays import Flags, Floats
from query2box.model.calibration import NO_CURVE, SLOPE_TERMS, Curve, query_terms, typical_of
from query2box.model.graph import contains
from query2box.model.index import Hits
from query2box.model.manifest import CalibrationScores
from query2box.training.cases import Case
from query2box.training.cores import Cores
from query2box.training.logistic import fit_logistic
from query2box.training.methods import Method, measure

_TOP = 10  # what users mostly see
_RANKS = np.concatenate([np.arange(_TOP), np.geomspace(_TOP + 2, 200, 6).astype(int)])
_STIFFNESS = 2.0
_BINS = 10


class Predictions(NamedTuple):
    """A query's best entities that are not known answers, best first."""

    terms: Floats
    costs: Floats
    is_answer: Flags


def terms_of(case: Case, costs: Floats, exposure: Floats) -> Floats:
    return query_terms(case.query, len(case.known), costs[typical_of(case.known)], exposure)


def predictions(
    method: Method, case: Case, costs: Floats, exposure: Floats, count: int = _TOP
) -> Predictions:
    others = costs.copy()
    others[case.known] = np.inf
    best = Hits(np.arange(len(costs), dtype=np.int32), others).best(count, method.most_listed)
    return Predictions(terms_of(case, costs, exposure), best.distances, contains(case.hard, best.entities))


def fit_curve(method: Method, cases: Sequence[Case], shares: Floats, exposure: Floats, cores: Cores) -> Curve:
    """Each case stands for its share of the queries that users ask."""

    def lesson(case: Case, costs: Floats) -> Predictions:
        terms, best, is_answer = predictions(method, case, costs, exposure, _RANKS[-1] + 1)
        ranks = _RANKS[: _RANKS.searchsorted(len(best))]
        return Predictions(np.tile(terms, (len(ranks), 1)), best[ranks], is_answer[ranks])

    lessons = list(measure(method, cases, lesson, cores))
    terms, costs, is_answer = map(np.concatenate, zip(*lessons, strict=True))
    if not len(costs):
        return NO_CURVE
    counts = shares.repeat([len(lesson.costs) for lesson in lessons])
    origin = np.median(costs[is_answer] if is_answer.any() else costs, keepdims=True)
    rows = np.hstack([terms, terms[:, :SLOPE_TERMS] * (origin - costs)[:, None]])
    prior = np.zeros(rows.shape[1], np.float32)
    prior[0], prior[terms.shape[1]] = np.log((counts @ is_answer + 0.5) / (counts.sum() + 1)), 0.7
    weights = fit_logistic(rows, is_answer, counts, prior, _STIFFNESS)
    return Curve(origin, *np.split(weights, [terms.shape[1]]))


def calibration_scores(
    curve: Curve, found: Sequence[Predictions], is_fresh: bool
) -> CalibrationScores | None:
    if not curve.is_fitted or not sum(len(query.costs) for query in found):
        return None
    probabilities = np.concatenate(
        [curve.probabilities(query.terms, query.costs, is_fresh) for query in found]
    )
    errors = probabilities - (outcomes := np.concatenate([query.is_answer for query in found]))
    bins = np.array_split(errors[probabilities.argsort()], _BINS)
    return CalibrationScores(
        error=float(sum(abs(part.sum()) for part in bins) / len(errors)),
        brier=float(np.square(errors).mean()),
        constant_brier=float(outcomes.var()),
        queries=len(found),
    )
