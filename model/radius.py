"""`radius: "auto"`: for one query, the radius that is expected to give its answer set with the best F1.

Known answers are certain, and each other entity near the boxes has its calibrated probability.
"""

from collections.abc import Callable

import numpy as np

from query2box.model.arrays import Floats, Ids
from query2box.model.graph import contains
from query2box.model.index import Hits


def auto_radius(known: Ids, nearest: Callable[[int], Hits], as_guesses: Callable[[Hits], Floats]) -> float:
    """`nearest` finds so many entities, and `as_guesses` gives their probabilities."""
    hits = nearest(2 * len(known) + 100)
    is_known, guesses = contains(known, hits.entities), as_guesses(hits)
    expected = len(known) + guesses[~is_known].sum()
    f1 = 2 * np.where(is_known, 1, guesses).cumsum() / (np.arange(1, len(guesses) + 1) + expected)
    return float(hits.distances[f1.argmax()])
