"""Fitting `radius: "auto"`, and scoring the sets of answers that it gives."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from query2box.model.arrays import Flags, Floats
from query2box.model.graph import contains
from query2box.model.index import Hits
from query2box.model.radius import auto_radius, chances, features, neighbourhood_size
from query2box.training.cases import Case

_MOST_ROWS = 300  # for one query, so that a hub's cannot outweigh the rest


def radius_lesson(case: Case, distances: Floats) -> tuple[NDArray[np.float64], Flags]:
    """The features of the nearest entities that are not known answers, and which of them are answers."""
    near, is_known = _neighbourhood(case, distances)
    rows = features(near.distances, is_known, len(case.known))[:_MOST_ROWS]
    return rows, contains(case.hard, near.entities[~is_known][:_MOST_ROWS])


def fit_radius(lessons: Iterable[tuple[NDArray[np.float64], Flags]]) -> Floats:
    """Logistic regression by Newton's method, lightly regularised."""
    rows, is_answer = map(np.concatenate, zip(*lessons, strict=True))
    weights = np.zeros(rows.shape[1])
    for _ in range(12):
        predicted = chances(rows, weights)
        curvature = (rows.T * (predicted * (1 - predicted))) @ rows + np.eye(len(weights))
        weights -= np.linalg.solve(curvature, rows.T @ (predicted - is_answer) + weights)
    return weights.astype(np.float32)


def radius_for(case: Case, distances: Floats, weights: Floats) -> float:
    near, is_known = _neighbourhood(case, distances)
    return auto_radius(near.distances, is_known, len(case.known), weights)


def set_figures(case: Case, distances: Floats, radius: float) -> tuple[float, float, float]:
    """Precision, recall and F1 of a range search, against all true answers: known and hard."""
    inside = distances <= radius
    found, true = int(inside.sum()), len(case.known) + len(case.hard)
    right = int(inside[case.known].sum() + inside[case.hard].sum())
    return right / max(found, 1), right / true, 2 * right / (found + true)


def _neighbourhood(case: Case, distances: Floats) -> tuple[Hits, Flags]:
    everyone = Hits(np.arange(len(distances), dtype=np.int32), distances)
    near = everyone.best(neighbourhood_size(len(case.known)), np.inf)
    return near, contains(case.known, near.entities)
