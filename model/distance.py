"""The box distance: its definition, and the fused loops that are tested against it."""

from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from query2box.model.arrays import Floats, Ids, kernel

if TYPE_CHECKING:
    from torch import Tensor


class Box(NamedTuple):
    center: "Tensor"  # (..., dim)
    offset: "Tensor"  # (..., dim), never negative


def box_distance(points: "Tensor", box: Box, alpha: float) -> "Tensor":
    """Distance outside the box, plus `alpha` times the distance inside it (Ren et al., eq. 3)."""
    gap = (points - box.center).abs()  # (..., dim)
    inside = gap.minimum(box.offset)
    return (gap - inside + alpha * inside).sum(-1)


@kernel
def axis_distance(point: np.float32, center: np.float32, offset: np.float32) -> tuple[np.float32, np.float32]:
    """In one dimension: the gap to the center, and how much of it lies inside the box."""
    gap = abs(point - center)
    return gap, gap if gap < offset else offset


@kernel
def pair_distance(
    points: Floats, point: int, centers: Floats, offsets: Floats, box: int, alpha: np.float32
) -> np.float32:
    """`box_distance` from one point to one box. It takes whole tables, as slicing a row costs as much."""
    whole = inside = np.float32(0)
    for axis in range(points.shape[1]):
        gap, within = axis_distance(points[point, axis], centers[box, axis], offsets[box, axis])
        whole += gap
        inside += within
    return whole - inside + alpha * inside


class BoxUnion(NamedTuple):
    """A query's boxes, one for each DNF branch, as the index takes them."""

    centers: Floats  # (branches, dim)
    offsets: Floats
    alpha: np.float32

    def distances(self, points: Floats, entities: Ids) -> Floats:
        """Each entity's distance to the nearest of the boxes."""
        distances = np.empty(len(entities), np.float32)
        _nearest(points, entities, *self, distances)
        return distances

    @classmethod
    def joined(cls, unions: Sequence["BoxUnion"]) -> "BoxUnion":
        centers, offsets, alphas = zip(*unions, strict=True)
        return cls(np.concatenate(centers), np.concatenate(offsets), alphas[0])

    def rows(self, start: int, stop: int) -> "BoxUnion":
        return BoxUnion(self.centers[start:stop], self.offsets[start:stop], self.alpha)

    def grouped(self, sizes: Iterable[int]) -> list["BoxUnion"]:
        """The reverse of `joined`."""
        return [self.rows(*span) for span in pairwise(accumulate(sizes, initial=0))]

    def split(self) -> list["BoxUnion"]:
        if len(self.centers) == 1:
            return [self]
        return [self.rows(row, row + 1) for row in range(len(self.centers))]


@kernel
def _nearest(
    points: Floats, entities: Ids, centers: Floats, offsets: Floats, alpha: np.float32, distances: Floats
) -> None:
    for row in range(len(entities)):
        nearest = np.float32(np.inf)
        for box in range(len(centers)):
            nearest = min(nearest, pair_distance(points, entities[row], centers, offsets, box, alpha))
        distances[row] = nearest
