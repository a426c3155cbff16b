"""Distances from each box of a batch to its own candidates, with gradients, fused on the CPU."""

from typing import Any, cast

import numpy as np
import torch
from numba import prange
from torch import Tensor

from query2box.model.arrays import Floats, Ids, parallel_kernel
from query2box.model.distance import Box, box_distance, pair_distance

_TILE = 8  # boxes that stay in the first-level cache while the candidates stream past


def candidate_distances(
    points: Tensor, candidates: Tensor, box: Box, alpha: float, negligible: float = 0.0
) -> Tensor:
    """`box_distance` from box i to `points[candidates[i, j]]`, as (boxes, candidates).

    On the CPU, the backward pass skips each pair whose gradient is at most `negligible` times its box's largest.
    """
    if points.device.type != "cpu":
        return box_distance(points[candidates], Box(box.center[:, None], box.offset[:, None]), alpha)
    return cast(Tensor, _FusedDistances.apply(points, *box, candidates, np.float32(alpha), negligible))


class _FusedDistances(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any,
        points: Tensor,
        centers: Tensor,
        offsets: Tensor,
        candidates: Tensor,
        alpha: np.float32,
        negligible: float,
    ) -> Tensor:
        context.inputs = [t.detach().contiguous().numpy() for t in (points, centers, offsets, candidates)]
        context.alpha, context.negligible = alpha, negligible
        distances = torch.empty(candidates.shape)
        _forward(*context.inputs, alpha, distances.numpy())
        return distances

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        points, centers, offsets, candidates = context.inputs
        pulls = gradients[0].contiguous()
        floors = pulls.abs().amax(1) * context.negligible
        parts = torch.get_num_threads()
        to_points = torch.zeros(parts, *points.shape)
        to_centers, to_offsets = torch.zeros(2, *centers.shape)
        arrays = [t.numpy() for t in (pulls, floors, to_points, to_centers, to_offsets)]
        _backward(points, centers, offsets, candidates, context.alpha, *arrays)
        return to_points.sum(0), to_centers, to_offsets, None, None, None


@parallel_kernel
def _forward(
    points: Floats, centers: Floats, offsets: Floats, candidates: Ids, alpha: np.float32, distances: Floats
) -> None:
    for tile in prange((len(centers) + _TILE - 1) // _TILE):
        for column in range(candidates.shape[1]):
            for box in range(tile * _TILE, min(len(centers), (tile + 1) * _TILE)):
                point = candidates[box, column]
                distances[box, column] = pair_distance(points, point, centers, offsets, box, alpha)


@parallel_kernel
def _backward(
    points: Floats,
    centers: Floats,
    offsets: Floats,
    candidates: Ids,
    alpha: np.float32,
    pulls: Floats,
    floors: Floats,
    to_points: Floats,
    to_centers: Floats,
    to_offsets: Floats,
) -> None:
    """Each thread sums into its own copy of `to_points`, so that the result does not depend on timing."""
    parts = len(to_points)
    for part in prange(parts):
        for box in range(part, len(centers), parts):
            for column in range(candidates.shape[1]):
                pull = pulls[box, column]
                if abs(pull) <= floors[box]:
                    continue
                point, inner = candidates[box, column], alpha * pull
                for axis in range(points.shape[1]):
                    step = points[point, axis] - centers[box, axis]
                    slope = pull if abs(step) > offsets[box, axis] else inner
                    to_offsets[box, axis] += inner - slope
                    slope = slope if step > 0 else -slope
                    to_points[part, point, axis] += slope
                    to_centers[box, axis] -= slope
