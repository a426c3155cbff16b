"""Box distances on a GPU, in Triton: nothing of size boxes x candidates x dim is ever stored."""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from query2box.model.distance import Box

_COLUMNS, _AXES = 32, 64  # the tile of candidates and dimensions that one program holds


def triton_distances(points: Tensor, candidates: Tensor, box: Box, alpha: float) -> Tensor:
    distances: Tensor = _TritonDistances.apply(points, *box, candidates, alpha)  # type: ignore[no-untyped-call]
    return distances


class _TritonDistances(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, points: Tensor, centers: Tensor, offsets: Tensor, candidates: Tensor, alpha: float
    ) -> Tensor:
        context.inputs = [tensor.detach().contiguous() for tensor in (points, centers, offsets, candidates)]
        boxes, width = candidates.shape
        context.sizes = float(alpha), width, points.shape[1], _COLUMNS, _AXES
        distances = points.new_empty(boxes, width)
        _forward[(boxes * triton.cdiv(width, _COLUMNS),)](*context.inputs, distances, *context.sizes)
        return distances

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        outputs = [torch.zeros_like(tensor) for tensor in context.inputs[:3]]
        boxes, dim = outputs[1].shape
        pulls = gradients[0].contiguous()
        _backward[boxes, triton.cdiv(dim, _AXES)](*context.inputs, pulls, *outputs, *context.sizes)
        return *outputs, None, None


@triton.jit  # type: ignore[untyped-decorator]
def _forward(
    points: tl.tensor,
    centers: tl.tensor,
    offsets: tl.tensor,
    candidates: tl.tensor,
    distances: tl.tensor,
    alpha: float,
    width: tl.constexpr,
    dim: tl.constexpr,
    tile_columns: tl.constexpr,
    tile_axes: tl.constexpr,
) -> None:
    """One program sums over every dimension, for one box and a tile of its candidates."""
    tiles = tl.cdiv(width, tile_columns)  # a grid's second axis is too short for a million candidates
    box = (tl.program_id(0) // tiles).to(tl.int64)
    columns = tl.program_id(0) % tiles * tile_columns + tl.arange(0, tile_columns)
    rows = tl.load(candidates + box * width + columns, mask=columns < width, other=0).to(tl.int64)
    total = tl.zeros((tile_columns, tile_axes), tl.float32)
    for first in range(0, dim, tile_axes):
        axes = first + tl.arange(0, tile_axes)[None, :]
        center = tl.load(centers + box * dim + axes, mask=axes < dim, other=0.0)
        offset = tl.load(offsets + box * dim + axes, mask=axes < dim, other=0.0)
        gap = tl.abs(tl.load(points + rows[:, None] * dim + axes, mask=axes < dim, other=0.0) - center)
        total += gap - (1 - alpha) * tl.minimum(gap, offset)
    tl.store(distances + box * width + columns, tl.sum(total, 1), mask=columns < width)


@triton.jit  # type: ignore[untyped-decorator]
def _backward(
    points: tl.tensor,
    centers: tl.tensor,
    offsets: tl.tensor,
    candidates: tl.tensor,
    pulls: tl.tensor,
    to_points: tl.tensor,
    to_centers: tl.tensor,
    to_offsets: tl.tensor,
    alpha: float,
    width: tl.constexpr,
    dim: tl.constexpr,
    tile_columns: tl.constexpr,
    tile_axes: tl.constexpr,
) -> None:
    """One program sums over every candidate, for one box and a tile of dimensions."""
    box = tl.program_id(0).to(tl.int64)
    axes = tl.program_id(1) * tile_axes + tl.arange(0, tile_axes)
    center = tl.load(centers + box * dim + axes, mask=axes < dim, other=0.0)[None, :]
    offset = tl.load(offsets + box * dim + axes, mask=axes < dim, other=0.0)[None, :]
    to_center = tl.zeros((tile_columns, tile_axes), tl.float32)
    to_offset = tl.zeros((tile_columns, tile_axes), tl.float32)
    for first in range(0, width, tile_columns):
        columns = first + tl.arange(0, tile_columns)
        rows = tl.load(candidates + box * width + columns, mask=columns < width, other=0).to(tl.int64)
        pull = tl.load(pulls + box * width + columns, mask=columns < width, other=0.0)[:, None]
        places, live = rows[:, None] * dim + axes[None, :], (pull != 0) & (axes[None, :] < dim)
        step = tl.load(points + places, mask=live, other=0.0) - center
        slope = tl.where(tl.abs(step) > offset, pull, alpha * pull)
        to_offset += alpha * pull - slope
        slope = tl.where(step > 0, slope, -slope)
        to_center -= slope
        tl.atomic_add(to_points + places, slope, mask=live, sem="relaxed")
    tl.store(to_centers + box * dim + axes, tl.sum(to_center, 0), mask=axes < dim)
    tl.store(to_offsets + box * dim + axes, tl.sum(to_offset, 0), mask=axes < dim)
