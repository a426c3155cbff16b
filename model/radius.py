"""`radius: "auto"`: for one query, the radius that is expected to give its answer set with the best F1.

Known answers are certain. A logistic model, fitted on held-out facts, gives each other entity near the
boxes a chance of being an answer. It sees differences of distances, as the softmax loss fixes no more.
"""

import numpy as np
from numpy.typing import NDArray

from query2box.model.arrays import Flags, Floats


def neighbourhood_size(known_total: int) -> int:
    """How many of the nearest entities to consider."""
    return 2 * known_total + 100


def features(distances: Floats, is_known: Flags, known_total: int) -> NDArray[np.float64]:
    """A row for each entity of the neighbourhood that is not a known answer. `distances` rise."""
    others, known = distances[~is_known], distances[is_known]
    typical = np.median(known) if len(known) else distances[0]
    columns = (
        1.0,
        others - others[:1],
        others - typical,
        np.log1p(np.arange(len(others))),
        np.log1p(known_total),
        known_total == 0,
    )
    return np.column_stack(np.broadcast_arrays(*columns)).astype(np.float64)


def chances(rows: NDArray[np.float64], weights: Floats | NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(0.5 + 0.5 * np.tanh(rows @ weights / 2))  # a sigmoid that cannot overflow


def auto_radius(distances: Floats, is_known: Flags, known_total: int, weights: Floats) -> float:
    is_answer = is_known.astype(np.float64)
    is_answer[~is_known] = missing = chances(features(distances, is_known, known_total), weights)
    f1 = 2 * is_answer.cumsum() / (np.arange(1, len(distances) + 1) + known_total + missing.sum())
    return float(distances[f1.argmax()])
