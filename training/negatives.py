"""Wrong answers to learn from. As every relation has an inverse, they corrupt heads and tails alike."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from query2box.model.arrays import Floats, Ids


class WeightedDraw:
    """Draws positions in proportion to their counts raised to a power. Power 0 draws uniformly."""

    def __init__(self, counts: NDArray[np.integer], power: float) -> None:
        self._cumulative = (np.maximum(counts, 1) ** float(power)).cumsum()

    def __call__(self, size: int | tuple[int, ...], rng: Generator) -> Ids:
        marks = rng.random(size) * self._cumulative[-1]
        return np.asarray(self._cumulative.searchsorted(marks, "right"), np.int32)

    def log_odds(self, drawn: Ids) -> Floats:
        """Against a uniform draw. A sampled softmax subtracts this, to estimate the full one."""
        total = self._cumulative
        weights = total[drawn] - np.where(drawn > 0, total[drawn - 1], 0)
        return np.asarray(np.log(weights * len(total) / total[-1]), np.float32)
