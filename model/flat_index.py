"""The lifted flat index: in three times the dimensions, box distance is plain L1 distance.

In one dimension, |v - low| + |v - high| is twice (the distance outside the box, plus the offset).
"""

from typing import Any

import faiss
import numpy as np

from query2box.model.arrays import Floats
from query2box.model.distance import BoxUnion
from query2box.model.index import BoxIndex


class FlatIndex(BoxIndex):
    name = "flat"

    def __init__(self, points: Floats, alpha: float) -> None:
        super().__init__(points)
        self._alpha = alpha
        self._index = faiss.IndexFlat(3 * points.shape[1], faiss.METRIC_L1)
        self._index.add(self._lift(points, points, points))

    def _lift(self, center: Floats, low: Floats, high: Floats) -> Floats:
        half = (1 - self._alpha) / 2
        return np.hstack([self._alpha * center, half * low, half * high])

    def _estimate(self, box: BoxUnion, count: int, selector: Any) -> tuple[Floats, Any]:
        lifted = self._lift(box.centers, box.centers - box.offsets, box.centers + box.offsets)
        distances, entities = self._index.search(lifted, count, params=faiss.SearchParameters(sel=selector))
        return distances[0] - (1 - self._alpha) * box.offsets.sum(), entities[0]

    def _margin(self, estimates: Floats, distances: Floats) -> float:
        """Only rounding parts the two."""
        return float(4 * np.abs(estimates - distances).max() + 1e-5 * distances.max())
