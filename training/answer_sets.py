"""Scoring the sets of answers that `radius: "auto"` gives."""

from functools import partial

import numpy as np

from query2box.model.arrays import Floats
from query2box.model.calibration import Curve
from query2box.model.index import Hits
from query2box.model.radius import auto_radius
from query2box.training.calibrating import terms_of
from query2box.training.cases import Case


def radius_for(case: Case, distances: Floats, curve: Curve, exposure: Floats) -> float:
    everyone = Hits(np.arange(len(distances), dtype=np.int32), distances)
    terms = terms_of(case, distances, exposure)
    nearest = partial(everyone.best, radius=np.inf)
    return auto_radius(case.known, nearest, lambda hits: curve.probabilities(terms, hits.distances))


def set_figures(case: Case, distances: Floats, radius: float) -> tuple[float, float, float]:
    """Precision, recall and F1 of a range search, against all true answers: known and hard."""
    inside = distances <= radius
    found, true = int(inside.sum()), len(case.known) + len(case.hard)
    right = int(inside[case.known].sum() + inside[case.hard].sum())
    return right / max(found, 1), right / true, 2 * right / (found + true)
