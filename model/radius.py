"""`radius: "auto"`: for one query, the radius that is expected to give its answer set with the best F1.

Known answers are certain, and each other entity near the boxes has its calibrated probability.
"""

import numpy as np

from query2box.model.arrays import Floats


def neighbourhood_size(known_total: int) -> int:
    """How many of the nearest entities to consider."""
    return 2 * known_total + 100


def auto_radius(distances: Floats, probabilities: Floats, known_total: int) -> float:
    """`distances` rise. Only a known answer has a probability of 1."""
    expected = known_total + probabilities[probabilities < 1].sum()
    f1 = 2 * probabilities.cumsum() / (np.arange(1, len(distances) + 1) + expected)
    return float(distances[f1.argmax()])
