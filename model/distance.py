"""The box distance: its definition, and the fused loops that are tested against it."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from query2box.model.arrays import Floats, Ids, kernel


class Box(NamedTuple):
    center: Tensor  # (..., dim)
    offset: Tensor  # (..., dim), never negative


def box_distance(points: Tensor, box: Box, alpha: float) -> Tensor:
    """Distance outside the box, plus `alpha` times the distance inside it (Ren et al., eq. 3)."""
    gap = (points - box.center).abs()  # (..., dim)
    inside = torch.minimum(gap, box.offset)
    return (gap - inside + alpha * inside).sum(-1)


@kernel
def pair_distance(
    points: Floats, point: int, centers: Floats, offsets: Floats, box: int, alpha: np.float32
) -> np.float32:
    """`box_distance` from one point to one box. It takes whole tables, as slicing a row costs as much."""
    total = np.float32(0)
    for axis in range(points.shape[1]):
        gap = abs(points[point, axis] - centers[box, axis])
        total += gap - (np.float32(1) - alpha) * min(gap, offsets[box, axis])
    return total


@kernel
def nearest_boxes(
    points: Floats, entities: Ids, centers: Floats, offsets: Floats, alpha: np.float32
) -> tuple[Floats, Ids]:
    """Each entity's distance to a union of boxes, and which box is the nearest."""
    distances = np.empty(len(entities), np.float32)
    nearest = np.empty(len(entities), np.int32)
    for row in range(len(entities)):
        for box in range(len(centers)):
            distance = pair_distance(points, entities[row], centers, offsets, box, alpha)
            if box == 0 or distance < distances[row]:
                distances[row], nearest[row] = distance, box
    return distances, nearest
