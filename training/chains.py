"""From anchors along chains of hops to boxes, with gradients, fused on the CPU."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from query2box.model.arrays import Floats, Ids, kernel
from query2box.model.boxes import BoxModel
from query2box.model.distance import Box
from query2box.training.sampling import NONE


def chain_boxes(model: BoxModel, anchors: Tensor, relations: Tensor, hops: Tensor) -> Box:
    """`anchors` is (chains, dim), and `hops` is (chains, hops) rows of `relations`, padded with `NONE`."""
    if model.architecture.operators == "tuned" and anchors.device.type == "cpu":
        return Box(*_FusedChains.apply(anchors, relations, hops))  # type: ignore[no-untyped-call]
    return plain_chain_boxes(model, anchors, relations, hops)


def plain_chain_boxes(model: BoxModel, anchors: Tensor, relations: Tensor, hops: Tensor) -> Box:
    box = model.anchor(anchors)
    for column in hops.T:
        moved = model.project(box, relations.index_select(0, column.clamp(min=0)).unbind(1))
        box = Box(*(new.where(column[:, None] != NONE, old) for new, old in zip(moved, box, strict=True)))
    return box


class _FusedChains(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, anchors: Tensor, relations: Tensor, hops: Tensor) -> tuple[Tensor, Tensor]:
        context.inputs = [t.detach().contiguous().numpy() for t in (anchors, relations, hops)]
        centers, offsets = torch.empty_like(anchors), torch.empty_like(anchors)
        _forward(*context.inputs, centers.numpy(), offsets.numpy())  # type: ignore[call-arg]
        return centers, offsets

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        anchors, relations, hops = context.inputs
        to_centers, to_offsets = (gradient.contiguous().numpy() for gradient in gradients)
        to_anchors, to_relations = torch.empty(anchors.shape), torch.zeros(relations.shape)
        scratch = np.empty((3, anchors.shape[1]), np.float32)
        outputs = to_anchors.numpy(), to_relations.numpy()
        _backward(anchors, relations, hops, to_centers, to_offsets, scratch, *outputs)
        return to_anchors, to_relations, None


@kernel
def _walk(anchor: Floats, relations: Floats, hops: Ids, center: Floats, offset: Floats) -> None:
    for axis in range(len(anchor)):
        center[axis], offset[axis] = anchor[axis], 0
    for hop in hops:
        if hop != NONE:
            row = relations[hop]
            for axis in range(len(anchor)):
                center[axis] = center[axis] * row[2, axis] + row[0, axis]
            for axis in range(len(anchor)):
                offset[axis] = offset[axis] * abs(row[3, axis]) + abs(row[1, axis])


@kernel
def _forward(anchors: Floats, relations: Floats, hops: Ids, centers: Floats, offsets: Floats) -> None:
    for chain in range(len(anchors)):
        _walk(anchors[chain], relations, hops[chain], centers[chain], offsets[chain])


@kernel
def _backward(
    anchors: Floats,
    relations: Floats,
    hops: Ids,
    to_centers: Floats,
    to_offsets: Floats,
    scratch: Floats,
    to_anchors: Floats,
    to_relations: Floats,
) -> None:
    """The box before each hop is computed again, in cache, which is quicker than to have stored it."""
    center, offset, to_offset = scratch[0], scratch[1], scratch[2]
    for chain in range(len(anchors)):
        to_center = to_anchors[chain]
        for axis in range(len(center)):
            to_center[axis], to_offset[axis] = to_centers[chain, axis], to_offsets[chain, axis]
        for hop in range(hops.shape[1] - 1, -1, -1):
            if hops[chain, hop] == NONE:
                continue
            _walk(anchors[chain], relations, hops[chain, :hop], center, offset)
            row, to_row = relations[hops[chain, hop]], to_relations[hops[chain, hop]]
            for axis in range(len(center)):
                to_row[0, axis] += to_center[axis]
                to_row[2, axis] += to_center[axis] * center[axis]
                to_center[axis] *= row[2, axis]
            for axis in range(len(center)):
                pull = to_offset[axis]
                to_row[1, axis] += pull if row[1, axis] >= 0 else -pull
                to_row[3, axis] += (pull if row[3, axis] >= 0 else -pull) * offset[axis]
                to_offset[axis] = pull * abs(row[3, axis])
