"""Inverted lists: clusters of entities, so that a search of a large graph can read only the nearest few."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from query2box.model.arrays import Floats, Ids
from query2box.model.distance import BoxUnion
from query2box.model.strings import Lists

TUNED_K = 10


@dataclass(frozen=True)
class InvertedLists:
    centroids: Floats  # (lists, dim)
    members: Lists
    tuning: NDArray[np.float64]  # `probes` and `recall`, as the model folder holds only arrays

    @cached_property
    def probes(self) -> int:
        """How many lists a search for the top `TUNED_K` reads, for each box."""
        return int(self.tuning[0])

    @property
    def recall(self) -> float:
        """The share of the true top `TUNED_K` that such searches found, on queries not used in tuning."""
        return float(self.tuning[1])

    def nearest(self, boxes: BoxUnion, count: int) -> NDArray[np.int64]:
        """(boxes, count): for each box, the lists whose centroids are nearest to it, nearest first."""
        nearest = np.empty((len(boxes.centers), count), np.int64)
        for row, box in enumerate(boxes.split()):
            distances = box.distances(self.centroids, self._numbers)
            near = distances.argpartition(count - 1)[:count]
            nearest[row] = near[distances[near].argsort()]
        return nearest

    @cached_property
    def _numbers(self) -> Ids:
        return np.arange(len(self.centroids), dtype=np.int32)
