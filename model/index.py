"""Top-k and range search by box distance: FAISS proposes candidates, and the exact kernel decides."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from query2box.model.arrays import Flags, Floats, Ids, kernel
from query2box.model.checked_faiss import faiss
from query2box.model.distance import BoxUnion, pair_distance
from query2box.model.limits import check_deadline

_FEWEST_CANDIDATES = 40
_MOST_AHEAD = 1000  # candidates a box, as all of a batch's may be waiting at once
_PAIRS_AT_ONCE = 2**21  # of an entity and a box, between looks at the clock
_DEVIATIONS = 4.5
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

    def cut(self, k: int, radius: float) -> float:
        """Of the `best`: how far an entity may be, and still join them."""
        return float(self.distances[-1]) if len(self.distances) == k else radius

    def merged(self, other: "Hits", k: int) -> "Hits":
        """The nearest k of both, each entity at its lesser distance."""
        if not len(other.entities):
            return self
        entities = np.concatenate((self.entities, other.entities))
        distances = np.concatenate((self.distances, other.distances))
        order = np.lexsort((distances, entities))
        grouped, is_first = entities[order], np.ones(len(order), np.bool_)
        is_first[1:] = grouped[1:] != grouped[:-1]
        return Hits(grouped[is_first], distances[order[is_first]]).best(k, np.inf)


class Candidates(NamedTuple):
    """For each box, the entities with the least estimated distances, in that order. -1 pads a short row."""

    entities: NDArray[np.int64]  # (boxes, count)
    estimates: Floats


class BoxIndex(ABC):
    name: str
    recall: float | None = None  # of an index that skips entities
    most_candidates = sys.maxsize  # that `propose` can give
    boxes_at_once = 16  # between looks at the clock

    def __init__(self, points: Floats) -> None:
        self._points = points

    def search(self, boxes: BoxUnion, k: int, radius: float = np.inf, allowed: Flags | None = None) -> Hits:
        """The nearest k allowed entities within the radius, by their distance to the nearest box."""
        return self._search(boxes, k, radius, allowed, iter(()))

    def search_many(self, queries: Sequence[BoxUnion], k: int) -> Iterator[Hits]:
        """As `search` for each, but FAISS starts on them all at once, in another thread."""
        count = first_count(k, np.inf)
        if len(queries) < 2 or count > _MOST_AHEAD or not self._worth_asking(count, len(self._points)):
            return (self.search(boxes, k) for boxes in queries)
        firsts = self._ask_ahead(BoxUnion.joined(queries), count)
        return (self._search(boxes, k, np.inf, None, firsts) for boxes in queries)

    def skips(self, k: int, allowed: Flags | None = None) -> bool:
        """Whether a search with no radius may leave part of the index unread."""
        return False

    def _ask_ahead(self, boxes: BoxUnion, count: int) -> Iterator[Candidates]:
        """FAISS frees the GIL, so meanwhile the caller can parse and write other queries."""
        size = self.boxes_at_once
        groups = [boxes.rows(start, start + size) for start in range(0, len(boxes.centers), size)]
        thread = ThreadPoolExecutor(1)
        proposals = thread.map(partial(self.propose, count=count, allowed=None, exhaustive=False), groups)
        thread.shutdown(wait=False)

        def by_box() -> Iterator[Candidates]:
            for entities, estimates in proposals:
                check_deadline()
                yield from map(Candidates, entities[:, None], estimates[:, None])

        return by_box()

    def _search(
        self, boxes: BoxUnion, k: int, radius: float, allowed: Flags | None, firsts: Iterator[Candidates]
    ) -> Hits:
        first, *others = boxes.split()
        if others and not self._worth_asking(first_count(k, radius), self._pool(allowed)):
            return self._measure_all(boxes, allowed).best(k, radius)
        hits = self._search_one(first, k, radius, radius, allowed, next(firsts, None))
        if not others:
            return hits
        # Each of the union's nearest k is among the nearest k of the box that is nearest to it.
        for box in others:
            cut = hits.cut(k, radius)
            hits = hits.merged(self._search_one(box, k, radius, cut, allowed, next(firsts, None)), k)
        return self._measure(boxes, hits.entities).best(k, radius)

    def _search_one(
        self,
        box: BoxUnion,
        k: int,
        radius: float,
        cut: float,
        allowed: Flags | None,
        candidates: Candidates | None,
    ) -> Hits:
        """Ask for more and more candidates, until those left out surely lie beyond the cut.

        FAISS's own range search is no use: the fast scan's returns wrong sets for unusual radii.
        """
        count, pool = first_count(k, radius), self._pool(allowed)
        while self._worth_asking(count, pool):
            if candidates is None:
                check_deadline()
                candidates = self.propose(box, count, allowed, exhaustive=radius < np.inf)
            entities, distances = np.empty(count, np.int32), np.empty(count, np.float32)
            found, floor = _measure_candidates(self._points, *box, *candidates, entities, distances)
            if found == count:
                kept = slice(None) if allowed is None else allowed[entities]
                hits = Hits(entities[kept], distances[kept]).best(k, cut)
                if floor > hits.cut(k, cut):
                    return hits
            count, candidates = 4 * count, None
        return self._measure_all(box, allowed).best(k, cut)

    def _pool(self, allowed: Flags | None) -> int:
        return len(self._points) if allowed is None else int(np.count_nonzero(allowed))

    def _worth_asking(self, count: int, pool: int) -> bool:
        is_large = pool > max(count * _SCAN_SHARE, len(self._points) // _SCAN_SHARE)
        return is_large and count <= self.most_candidates

    def _measure(self, boxes: BoxUnion, entities: Ids) -> Hits:
        return Hits(entities, boxes.distances(self._points, entities))

    def _measure_all(self, boxes: BoxUnion, allowed: Flags | None) -> Hits:
        everyone = np.arange(len(self._points), dtype=np.int32)
        entities, distances = everyone if allowed is None else everyone[allowed], []
        for some in np.array_split(entities, 1 + len(entities) * len(boxes.centers) // _PAIRS_AT_ONCE):
            check_deadline()
            distances.append(boxes.distances(self._points, some))
        return Hits(entities, np.concatenate(distances))

    @abstractmethod
    def propose(self, boxes: BoxUnion, count: int, allowed: Flags | None, exhaustive: bool) -> Candidates:
        """It is free to ignore `allowed`, and to skip entities unless the search is `exhaustive`."""


@contextmanager
def one_thread() -> Iterator[None]:
    """Requests are what run in parallel. The count is put back, as the caller's torch shares it."""
    count = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(count)


def selector_of(allowed: Flags | None) -> Any:
    """The filter as FAISS takes it."""
    return None if allowed is None else faiss.IDSelectorBitmap(np.packbits(allowed, bitorder="little"))


def first_count(k: int, radius: float) -> int:
    return _FEWEST_CANDIDATES + 2 * (k if radius == np.inf else min(k, 10))


@kernel
def _measure_candidates(
    points: Floats,
    centers: Floats,
    offsets: Floats,
    alpha: np.float32,
    candidates: NDArray[np.int64],
    estimates: Floats,
    entities: Ids,
    distances: Floats,
) -> tuple[int, float]:
    """For one box: how many candidates there are, and a distance that those left out are surely beyond.

    An estimate's error sums many small ones, so it is near normal, and the candidates are a sample of it.
    A worst-case bound would need thousands of candidates.
    """
    total = squares = 0.0
    for found in range(len(entities)):
        if candidates[0, found] < 0:
            return found, 0.0
        entities[found] = candidates[0, found]
        distances[found] = pair_distance(points, entities[found], centers, offsets, 0, alpha)
        error = float(estimates[0, found]) - float(distances[found])
        total += error
        squares += error * error
    mean, last = total / len(entities), float(estimates[0, -1])
    deviation = float(np.sqrt(max(0.0, squares / len(entities) - mean * mean)))
    # Candidates are picked for their low estimates, so a mean below zero says little about the rest.
    return len(entities), last - max(mean, 0.0) - _DEVIATIONS * deviation - 1e-5 * abs(last)
