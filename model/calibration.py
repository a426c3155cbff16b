"""An answer's `probability`: a logistic curve of its cost, fitted on held-out facts, for each method.

A cost is a box distance, or minus the logit of a beam score. The same cost means more in one query than in
another, so the curve's height and slope depend on the query. Within a query it only ever falls.
"""

from dataclasses import dataclass
from math import log, log1p

import numpy as np

from query2box.model.arrays import Floats, Ids, kernel
from query2box.model.query import Anchor, Negation, Projection, Query, Union

SLOPE_TERMS = 5  # the first so many of a query's terms also set its slope
_TYPICAL_OF = 16
SUREST = 0.999  # of a guess, so that it never ties with what is known


@dataclass(frozen=True)
class Curve:
    origin: Floats  # (1,): a usual cost. All three are empty where too few facts were held out.
    height: Floats  # (terms,)
    slope: Floats  # (SLOPE_TERMS,)

    @property
    def is_fitted(self) -> bool:
        return len(self.origin) > 0

    def probabilities(self, terms: Floats, costs: Floats, is_fresh: bool = True) -> Floats:
        """That a fresh batch of facts would confirm each guess, or else that the held-out ones did.

        The held-out facts are known by now. So where a share p of such guesses was confirmed by them, a batch
        as large confirms p / (1 - p) of those that are left. Adding p squared below keeps that under 1.
        """
        probabilities = np.empty(len(costs), np.float32)
        _follow_curve(self.origin, self.height, self.slope, terms, costs, is_fresh, probabilities)
        return probabilities


@kernel
def _follow_curve(
    origin: Floats,
    height: Floats,
    slope: Floats,
    terms: Floats,
    costs: Floats,
    is_fresh: bool,
    probabilities: Floats,
) -> None:
    """For ten answers, numpy's calls would cost more than the sums."""
    level = steepness = 0.0
    for term in range(len(terms)):
        level += terms[term] * height[term]
    for term in range(SLOPE_TERMS):
        steepness += terms[term] * slope[term]
    for row in range(len(costs)):
        surprise = max(0.05, steepness) * (costs[row] - origin[0]) - level
        p = 1 / (1 + np.exp(min(surprise, 80)))
        probabilities[row] = SUREST * (p / (1 - p + p * p) if is_fresh else p)


@dataclass(frozen=True)
class Calibration:
    box: Curve
    beam: Curve


NO_CURVE = Curve(*np.empty((3, 0), np.float32))
UNCALIBRATED = Calibration(NO_CURVE, NO_CURVE)


def beam_costs(scores: Floats) -> Floats:
    return np.asarray(np.log(1.0001 - scores) - np.log(scores + 1e-37))


def typical_of(known: Ids) -> Ids:
    """The known answers whose costs `query_terms` wants."""
    return np.ascontiguousarray(known[:: 1 + len(known) // _TYPICAL_OF])


def query_terms(query: Query, known_total: int, known_costs: Floats, exposure: Floats) -> Floats:
    hops, arms, negations, exposed = _outline(query, exposure)
    arms, typical = max(1, arms), float(known_costs.sum()) / max(1, len(known_costs))
    size, is_open = log1p(known_total), known_total == 0
    terms = 1, size, is_open, min(hops, 3), log(min(arms, 4)), size**2, typical, exposed, min(negations, 1)
    return np.array([*terms, is_open * (arms > 1)], np.float32)


def _outline(query: Query, exposure: Floats) -> tuple[int, int, int, float]:
    """The longest chain of hops, the arms that meet last, the negations, and the last hops' `exposure`."""
    if isinstance(query, Anchor):  # no arm: it only filters
        return 0, 0, 0, -3.0
    if isinstance(query, Projection):
        hops, _, negations, _ = _outline(query.input, exposure)
        return hops + 1, 1, negations, float(exposure[query.relation])
    if isinstance(query, Negation):
        return 0, 0, 1, -3.0
    chains, arms, nots, exposures = zip(*(_outline(part, exposure) for part in query.inputs), strict=True)
    return max(chains), (max if isinstance(query, Union) else sum)(arms), sum(nots), max(exposures)
