"""Top-k and range search by box distance: FAISS proposes candidates, and the exact kernel decides."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import faiss
import numpy as np

from query2box.model.arrays import Flags, Floats, Ids
from query2box.model.distance import BoxUnion
from query2box.model.limits import check_deadline

_FEWEST_CANDIDATES = 40
_SCAN_SHARE = 8  # to re-rank more than one entity in this many costs about as much as to scan them all


class Hits(NamedTuple):
    entities: Ids
    distances: Floats

    def best(self, k: int, radius: float) -> "Hits":
        """The nearest k within the radius, inclusive. Ties go to the lower id."""
        entities, distances = self
        if len(entities) > 8 * k + 256:  # quicker than sorting them all
            near = distances <= min(np.float64(radius), np.partition(distances, k)[k])
            entities, distances = entities[near], distances[near]
        order = np.lexsort((entities, distances))[:k]
        if radius < np.inf:
            order = order[: distances[order].searchsorted(np.float64(radius), "right")]
        return Hits(entities[order], distances[order])

    def merged(self, other: "Hits", k: int) -> "Hits":
        """The nearest k of both, each entity at its lesser distance."""
        if not len(other.entities):
            return self
        both = Hits(np.append(self.entities, other.entities), np.append(self.distances, other.distances))
        entities, distances = both.best(len(both.entities), np.inf)
        firsts = np.sort(np.unique(entities, return_index=True)[1])[:k]
        return Hits(entities[firsts], distances[firsts])


class BoxIndex(ABC):
    name: str

    def __init__(self, points: Floats) -> None:
        self._points = points

    def search(self, boxes: BoxUnion, k: int, radius: float = np.inf, allowed: Flags | None = None) -> Hits:
        """The nearest k allowed entities within the radius, by their distance to the nearest box."""
        faiss.omp_set_num_threads(1)  # it is set for each calling thread; requests are what run in parallel
        first, *others = boxes.split()
        hits = self._search_one(first, k, radius, allowed)
        if not others:
            return hits
        # Each of the union's nearest k is among the nearest k of the box that is nearest to it.
        for box in others:
            cut = float(hits.distances[-1]) if len(hits.distances) == k else radius
            hits = hits.merged(self._search_one(box, k, cut, allowed), k)
        return self._measure(boxes, hits.entities).best(k, radius)

    def _search_one(self, box: BoxUnion, k: int, radius: float, allowed: Flags | None) -> Hits:
        """Ask for more and more candidates, until those left out are surely too far.

        FAISS's own range search is no use: the fast scan's returns wrong sets for unusual radii.
        """
        size = len(self._points)
        pool = size if allowed is None else np.count_nonzero(allowed)
        count = _FEWEST_CANDIDATES + 2 * (k if radius == np.inf else min(k, 10))
        while pool > max(count * _SCAN_SHARE, size // _SCAN_SHARE):
            check_deadline()
            candidates, estimates = self._candidates(box, count, allowed)
            measured = self._measure(box, candidates)
            hits = measured.best(k, radius)
            cut = float(hits.distances[-1]) if len(hits.distances) == k else radius
            if (
                len(candidates) == count
                and float(estimates[-1]) - self._margin(estimates, measured.distances) > cut
            ):
                return hits
            count *= 4
        check_deadline()
        everyone = np.arange(size, dtype=np.int32)
        return self._measure(box, everyone if allowed is None else everyone[allowed]).best(k, radius)

    def _measure(self, boxes: BoxUnion, entities: Ids) -> Hits:
        return Hits(entities, boxes.distances(self._points, entities))

    def _candidates(self, box: BoxUnion, count: int, allowed: Flags | None) -> Hits:
        bitmap = None if allowed is None else np.packbits(allowed, bitorder="little")
        selector = None if bitmap is None else faiss.IDSelectorBitmap(bitmap)
        estimates, entities = self._estimate(box, count, selector)
        if entities[-1] < 0:  # FAISS pads a short result with -1
            estimates, entities = estimates[entities >= 0], entities[entities >= 0]
        return Hits(entities.astype(np.int32), estimates)

    @abstractmethod
    def _estimate(self, box: BoxUnion, count: int, selector: Any) -> tuple[Floats, Any]:
        """Estimated distances to one box, smallest first, and whose they are."""

    @abstractmethod
    def _margin(self, estimates: Floats, distances: Floats) -> float:
        """How far above its true distance the estimate of an entity that was left out may be."""
