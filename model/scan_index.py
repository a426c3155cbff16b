"""The fast-scan index: FAISS sums box distance from look-up tables, at four bits a coordinate.

Each dimension gets a sub-quantiser whose 16 centroids are the unit vectors. Under inner product a query
vector then *is* the look-up table, and we fill it with minus each level's distance to the box.
"""

from dataclasses import dataclass
from typing import Any

import faiss
import numpy as np

from query2box.model.arrays import Bytes, Floats, kernel
from query2box.model.distance import BoxUnion, axis_distance
from query2box.model.index import BoxIndex

_LEVELS = 16
_DEVIATIONS = 4.5


@dataclass(frozen=True)
class Codes:
    """What the model folder stores, so that its format does not depend on FAISS's."""

    levels: Floats  # (dim, 16), rising
    codes: Bytes  # (entities, ceil(dim / 2)): the even dimension's level in the low four bits


def quantise(points: Floats) -> Codes:
    """Each coordinate to the nearest of its dimension's 16 levels."""
    sample = np.sort(np.ascontiguousarray(points[:: 1 + len(points) // 20_000].T))
    levels = np.array([_lloyd(values) for values in sample], np.float32)
    codes = np.zeros((len(points), (points.shape[1] + 1) // 2), np.uint8)
    _encode(points, (levels[:, 1:] + levels[:, :-1]) / 2, codes)
    return Codes(levels, codes)


def _lloyd(values: Floats) -> Floats:
    """k-means on sorted values, where running sums give each cell's mean at once."""
    sums = np.concatenate([[0], values.cumsum(dtype=np.float64)])
    levels = np.linspace(values[len(values) // 200], values[-1 - len(values) // 200], _LEVELS)
    edges = np.full(_LEVELS + 1, len(values))
    edges[0] = 0
    for _ in range(30):
        edges[1:-1] = values.searchsorted(((levels[1:] + levels[:-1]) / 2).astype(np.float32))
        sizes = edges[1:] - edges[:-1]
        np.divide(sums[edges[1:]] - sums[edges[:-1]], sizes, out=levels, where=sizes > 0)
    return levels.astype(np.float32)


class ScanIndex(BoxIndex):
    name = "fast-scan"

    def __init__(self, points: Floats, codes: Codes) -> None:
        super().__init__(points)
        self._levels = codes.levels
        dim = len(codes.levels)
        # The inverted-file kind, with one list: only it scales the tables to fit its 16-bit sums.
        coarse = faiss.IndexFlatIP(dim * _LEVELS)
        coarse.add(np.zeros((1, dim * _LEVELS), np.float32))
        plain = faiss.IndexIVFPQ(coarse, dim * _LEVELS, 1, dim, 4, faiss.METRIC_INNER_PRODUCT)
        plain.by_residual, plain.is_trained, plain.ntotal = False, True, len(points)
        faiss.copy_array_to_vector(
            np.tile(np.eye(_LEVELS, dtype=np.float32).ravel(), dim), plain.pq.centroids
        )
        ids = np.arange(len(points), dtype=np.int64)
        plain.invlists.add_entries(0, len(ids), faiss.swig_ptr(ids), faiss.swig_ptr(codes.codes))
        self._index = faiss.IndexIVFPQFastScan(plain)
        self._index.orig_invlists = None  # they go with `plain`
        self._coarse = coarse  # FAISS keeps only a pointer

    def _estimate(self, box: BoxUnion, count: int, selector: Any) -> tuple[Floats, Any]:
        table = np.empty_like(self._levels)
        _fill_table(self._levels, box.centers[0], box.offsets[0], box.alpha, table)
        params = None if selector is None else faiss.SearchParametersIVF(sel=selector)
        scores, entities = self._index.search(table.reshape(1, -1), count, params=params)
        return -scores[0], entities[0]

    def _margin(self, estimates: Floats, distances: Floats) -> float:
        """The error sums many small ones, so it is near normal, and the candidates are a sample of it.

        A worst-case bound would need thousands of candidates.
        """
        return _normal_bound(estimates, distances)


@kernel
def _normal_bound(estimates: Floats, distances: Floats) -> float:
    total = squares = 0.0
    for row in range(len(estimates)):
        error = estimates[row] - distances[row]
        total += error
        squares += error * error
    mean = total / len(estimates)
    deviation = float(np.sqrt(max(0.0, squares / len(estimates) - mean * mean)))
    # Candidates are picked for their low estimates, so a mean below zero says little about the rest.
    return max(mean, 0.0) + _DEVIATIONS * deviation + 1e-5 * abs(float(estimates[-1]))


@kernel
def _fill_table(levels: Floats, center: Floats, offset: Floats, alpha: np.float32, table: Floats) -> None:
    for axis in range(len(levels)):
        for level in range(_LEVELS):
            whole, inside = axis_distance(levels[axis, level], center[axis], offset[axis])
            table[axis, level] = inside - whole - alpha * inside


@kernel
def _encode(points: Floats, boundaries: Floats, codes: Bytes) -> None:
    for row in range(len(points)):
        for axis in range(points.shape[1]):
            level = 0
            for boundary in range(_LEVELS - 1):
                level += points[row, axis] > boundaries[axis, boundary]
            codes[row, axis >> 1] |= level << 4 * (axis & 1)
