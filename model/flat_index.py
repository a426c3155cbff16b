"""The lifted flat index: in three times the dimensions, box distance is plain L1 distance.

In one dimension, |v - low| + |v - high| is twice (the distance outside the box, plus the offset).
"""

from typing import Any

import numpy as np

from query2box.model.arrays import Flags, Floats
from query2box.model.checked_faiss import faiss
from query2box.model.distance import BoxUnion
from query2box.model.index import BoxIndex, Candidates, one_thread, selector_of


class FlatIndex(BoxIndex):
    name = "flat"
    boxes_at_once = 1  # FAISS would gain nothing by more

    def __init__(self, points: Floats, alpha: float) -> None:
        super().__init__(points)
        self._alpha = alpha
        self._index = faiss.IndexFlat(3 * points.shape[1], faiss.METRIC_L1)
        self._index.add(self._lift(points, points, points))

    def _lift(self, center: Floats, low: Floats, high: Floats) -> Floats:
        half = (1 - self._alpha) / 2
        return np.hstack([self._alpha * center, half * low, half * high])

    def propose(self, boxes: BoxUnion, count: int, allowed: Flags | None, exhaustive: bool) -> Candidates:
        centers, offsets, _ = boxes
        distances, entities = self._ask(
            self._lift(centers, centers - offsets, centers + offsets), count, allowed
        )
        return Candidates(entities, distances - (1 - self._alpha) * offsets.sum(1, keepdims=True))

    def _ask(self, lifted: Floats, count: int, allowed: Flags | None) -> Any:
        with one_thread():
            return self._index.search(lifted, count, params=faiss.SearchParameters(sel=selector_of(allowed)))
