"""Distances from each box of a batch to its own candidates, with gradients, fused."""

import sys
from typing import Any

import numpy as np
import torch
from torch import Tensor

from query2box.model.arrays import Floats, Ids, kernel
from query2box.model.devices import DeviceName, choose_device
from query2box.model.distance import Box, box_distance, pair_distance
from query2box.model.errors import SettingError

_TILE = 8  # boxes that stay in the first-level cache while the candidates stream past


def distance_device(name: DeviceName) -> torch.device:
    """A GPU is used only once the kernel has run there: Triton needs a C compiler and Python's headers."""
    device = choose_device(name)
    if device.type == "cpu":
        return device
    try:
        _rehearse(device)
    except Exception as error:  # Triton, the compiler and the driver each fail in their own way
        cause = f"The GPU's kernel does not work here ({type(error).__name__}: {error})."
        if name == "cuda":
            mend = "It needs Triton, a C compiler and Python's headers. Install them, or use --device cpu."
            raise SettingError(f"{cause} {mend}") from None
        print(f"{cause} Using the CPU.", file=sys.stderr)
        return torch.device("cpu")
    return device


def _rehearse(device: torch.device) -> None:
    """A few distances and their gradients, against the plain formula."""
    values = torch.rand(3, 8, 64, generator=torch.Generator().manual_seed(0)).to(device).requires_grad_()
    points, box = values[0], Box(values[1], values[2])
    everyone = torch.arange(len(points), dtype=torch.int32, device=device).expand(len(points), -1)
    fused = candidate_distances(points, everyone, box, 0.2)
    plain = box_distance(points, Box(box.center[:, None], box.offset[:, None]), 0.2)
    ours, theirs = ([d, *torch.autograd.grad(d.sum(), values, retain_graph=True)] for d in (fused, plain))
    torch.testing.assert_close(ours, theirs, rtol=1e-3, atol=1e-3)


def candidate_distances(points: Tensor, candidates: Tensor, box: Box, alpha: float) -> Tensor:
    """`box_distance` from box i to `points[candidates[i, j]]`, as (boxes, candidates)."""
    if points.is_cuda:
        from query2box.model.triton_distances import triton_distances

        return triton_distances(points, candidates, box, alpha)
    distances: Tensor = _FusedDistances.apply(points, *box, candidates, alpha)  # type: ignore[no-untyped-call]
    return distances


class _FusedDistances(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any,
        points: Tensor,
        centers: Tensor,
        offsets: Tensor,
        candidates: Tensor,
        alpha: float,
    ) -> Tensor:
        arrays = [t.detach().contiguous().numpy() for t in (points, centers, offsets, candidates)]
        context.inputs = *arrays, np.float32(alpha)
        distances = torch.empty(candidates.shape)
        _forward(*context.inputs, distances.numpy())  # type: ignore[call-arg]
        return distances

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        outputs = [torch.zeros(array.shape) for array in context.inputs[:3]]
        _backward(*context.inputs, *(t.numpy() for t in (gradients[0].contiguous(), *outputs)))
        return *outputs, None, None


@kernel
def _forward(
    points: Floats, centers: Floats, offsets: Floats, candidates: Ids, alpha: np.float32, distances: Floats
) -> None:
    for first in range(0, len(centers), _TILE):
        for column in range(candidates.shape[1]):
            for box in range(first, min(len(centers), first + _TILE)):
                point = candidates[box, column]
                distances[box, column] = pair_distance(points, point, centers, offsets, box, alpha)


@kernel
def _backward(
    points: Floats,
    centers: Floats,
    offsets: Floats,
    candidates: Ids,
    alpha: np.float32,
    pulls: Floats,
    to_points: Floats,
    to_centers: Floats,
    to_offsets: Floats,
) -> None:
    for box in range(len(centers)):
        center, offset, to_center, to_offset = centers[box], offsets[box], to_centers[box], to_offsets[box]
        for column in range(candidates.shape[1]):
            pull = pulls[box, column]
            point, to_point = points[candidates[box, column]], to_points[candidates[box, column]]
            inner = alpha * pull
            for axis in range(len(point)):
                step = point[axis] - center[axis]
                slope = pull if abs(step) > offset[axis] else inner
                to_offset[axis] += inner - slope
                slope = slope if step > 0 else -slope
                to_point[axis] += slope
                to_center[axis] -= slope
