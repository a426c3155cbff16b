"""The fast-scan index: FAISS sums box distance from look-up tables, at four bits a coordinate.

Each dimension gets a sub-quantiser with 16 centroids, one for each level. Were they the unit vectors, then
under inner product a query vector would *be* the look-up table, to fill with minus each level's distance to
the box. FAISS is much quicker on 12 numbers than on 16, so we fill in 12 levels, the knots, and the
centroids of the other four interpolate between them.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from query2box.model.arrays import Bytes, Flags, Floats, kernel
from query2box.model.checked_faiss import faiss
from query2box.model.distance import BoxUnion, axis_distance
from query2box.model.index import BoxIndex, Candidates, first_count, one_thread, selector_of
from query2box.model.inverted_lists import TUNED_K, InvertedLists
from query2box.model.strings import Lists

_LEVELS = 16
_KNOTS = [0, 2, 4, 5, 6, 7, 8, 9, 10, 11, 13, 15]  # few boxes have an edge among the outer levels
_KNOT_COUNT = len(_KNOTS)
_SPARE = 3


@dataclass(frozen=True)
class Codes:
    """What the model folder stores, so that its format does not depend on FAISS's."""

    levels: Floats  # (dim, 16), rising
    codes: Bytes  # (entities, ceil(dim / 2)): the even dimension's level in the low four bits
    lists: InvertedLists | None = None  # for large graphs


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
    """A top-k search reads only the nearest of the inverted lists. A small model is all one list."""

    def __init__(self, points: Floats, codes: Codes) -> None:
        super().__init__(points)
        self._knots, self.lists = np.ascontiguousarray(codes.levels[:, _KNOTS]), codes.lists
        self.name, self.recall = ("inverted-lists", self.lists.recall) if self.lists else ("fast-scan", None)
        everyone = Lists(np.array([0, len(points)]), np.arange(len(points), dtype=np.int32))
        self._index = _fast_scan(codes, self.lists.members if self.lists else everyone)

    def skips(self, k: int, allowed: Flags | None = None) -> bool:
        if self.lists is None:
            return False
        count, pool = first_count(k, np.inf), self._pool(allowed)
        return self._worth_asking(count, pool) and self._probes(count, pool) < len(self.lists.centroids)

    def _probes(self, count: int, pool: int) -> int:
        """The number was tuned for the top 10 of everyone. A longer list, or a filter, reaches further."""
        assert self.lists
        reach = (count / first_count(TUNED_K, np.inf)) ** 0.5 * len(self._points) / pool
        enough = _SPARE * count * len(self.lists.centroids) / pool  # or the lists may hold too few
        return min(len(self.lists.centroids), round(max(self.lists.probes * max(1, reach), enough)))

    def propose(self, boxes: BoxUnion, count: int, allowed: Flags | None, exhaustive: bool) -> Candidates:
        size = len(boxes.centers)
        if self.lists and not exhaustive:
            probed = self.lists.nearest(boxes, self._probes(count, self._pool(allowed)))
        elif self.lists:
            probed = np.tile(np.arange(len(self.lists.centroids)), (size, 1))
        else:
            probed = np.zeros((size, 1), np.int64)
        tables = np.empty((size, self._knots.size), np.float32)
        _fill_tables(self._knots, *boxes, tables)
        params = None
        if self.lists or allowed is not None:
            params = faiss.SearchParametersIVF(sel=selector_of(allowed), nprobe=probed.shape[1])
        scores, entities = np.empty((size, count), np.float32), np.empty((size, count), np.int64)
        unused = np.zeros(probed.shape, np.float32)  # the lists' own scores
        # FAISS's Python wrapper of this call takes no `params`.
        pointers = map(faiss.swig_ptr, (probed, unused, scores, entities))
        with one_thread():
            self._index.search_preassigned_c(size, faiss.swig_ptr(tables), count, *pointers, False, params)
        return Candidates(entities, -scores)


def _fast_scan(codes: Codes, members: Lists) -> Any:
    """The inverted-file kind, even for one list: only it scales the tables to fit its 16-bit sums."""
    dim, list_count = len(codes.levels), len(members.starts) - 1
    coarse = faiss.IndexFlatIP(dim * len(_KNOTS))  # it stays empty, as we choose the lists
    plain = faiss.IndexIVFPQ(coarse, coarse.d, list_count, dim, 4, faiss.METRIC_INNER_PRODUCT)
    plain.by_residual, plain.is_trained, plain.ntotal = False, True, len(codes.codes)
    centroids = [
        [np.interp(levels, levels[_KNOTS], unit) for unit in np.eye(len(_KNOTS))] for levels in codes.levels
    ]
    faiss.copy_array_to_vector(np.array(centroids, np.float32).swapaxes(1, 2).ravel(), plain.pq.centroids)
    for number in range(list_count):
        ids, rows = members[number].astype(np.int64), codes.codes[members[number]]
        plain.invlists.add_entries(number, len(ids), faiss.swig_ptr(ids), faiss.swig_ptr(rows))
    index = faiss.IndexIVFPQFastScan(plain)
    index.orig_invlists = None  # they go with `plain`
    index.referenced_objects = [coarse]  # FAISS keeps only a pointer
    index.qbs2 = 2  # boxes that share a pass over the codes; FAISS's default measured slower
    return index


@kernel
def _fill_tables(knots: Floats, centers: Floats, offsets: Floats, alpha: np.float32, tables: Floats) -> None:
    for box in range(len(centers)):
        for axis in range(len(knots)):
            center, offset = centers[box, axis], offsets[box, axis]
            for knot in range(_KNOT_COUNT):
                whole, inside = axis_distance(knots[axis, knot], center, offset)
                tables[box, axis * _KNOT_COUNT + knot] = inside - whole - alpha * inside


@kernel
def _encode(points: Floats, boundaries: Floats, codes: Bytes) -> None:
    for row in range(len(points)):
        for axis in range(points.shape[1]):
            level = 0
            for boundary in range(_LEVELS - 1):
                level += points[row, axis] > boundaries[axis, boundary]
            codes[row, axis >> 1] |= level << 4 * (axis & 1)
