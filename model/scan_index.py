"""The fast-scan index: FAISS sums box distance from look-up tables, at four bits a coordinate.

Each dimension gets a sub-quantiser with 16 centroids, one for each level. Were they the unit vectors, then
under inner product a query vector would *be* the look-up table, to fill with minus each level's distance to
the box. FAISS is much quicker on 12 numbers than on 16, so we fill in 12 levels, the knots, and the
centroids of the other four interpolate between them.
"""

from dataclasses import dataclass
from typing import Any

import faiss
import numpy as np

from query2box.model.arrays import Bytes, Floats, kernel
from query2box.model.distance import BoxUnion, axis_distance
from query2box.model.index import BoxIndex

_LEVELS = 16
_KNOTS = [0, 2, 4, 5, 6, 7, 8, 9, 10, 11, 13, 15]  # few boxes have an edge among the outer levels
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
        self._knots = np.ascontiguousarray(codes.levels[:, _KNOTS])
        dim, width = len(self._knots), self._knots.size
        # The inverted-file kind, with one list: only it scales the tables to fit its 16-bit sums.
        coarse = faiss.IndexFlatIP(width)
        coarse.add(np.zeros((1, width), np.float32))
        plain = faiss.IndexIVFPQ(coarse, width, 1, dim, 4, faiss.METRIC_INNER_PRODUCT)
        plain.by_residual, plain.is_trained, plain.ntotal = False, True, len(points)
        centroids = [
            [np.interp(levels, levels[_KNOTS], unit) for unit in np.eye(len(_KNOTS))]
            for levels in codes.levels
        ]
        faiss.copy_array_to_vector(np.array(centroids, np.float32).swapaxes(1, 2).ravel(), plain.pq.centroids)
        ids = np.arange(len(points), dtype=np.int64)
        plain.invlists.add_entries(0, len(ids), faiss.swig_ptr(ids), faiss.swig_ptr(codes.codes))
        self._index = faiss.IndexIVFPQFastScan(plain)
        self._index.orig_invlists = None  # they go with `plain`
        self._coarse = coarse  # FAISS keeps only a pointer

    def _estimate(self, box: BoxUnion, count: int, selector: Any) -> tuple[Floats, Any]:
        table = np.empty((1, self._knots.size), np.float32)
        _fill_table(self._knots, *box, table)
        params = None if selector is None else faiss.SearchParametersIVF(sel=selector)
        scores, entities = self._index.search(table, count, params=params)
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
def _fill_table(knots: Floats, centers: Floats, offsets: Floats, alpha: np.float32, table: Floats) -> None:
    for axis in range(len(knots)):
        for knot in range(knots.shape[1]):
            whole, inside = axis_distance(knots[axis, knot], centers[0, axis], offsets[0, axis])
            table[0, axis * knots.shape[1] + knot] = inside - whole - alpha * inside


@kernel
def _encode(points: Floats, boundaries: Floats, codes: Bytes) -> None:
    for row in range(len(points)):
        for axis in range(points.shape[1]):
            level = 0
            for boundary in range(_LEVELS - 1):
                level += points[row, axis] > boundaries[axis, boundary]
            codes[row, axis >> 1] |= level << 4 * (axis & 1)
