"""`TunedModel`'s boxes on a CPU, in one compiled loop: here, torch's calls would cost more than its sums.

A box does not depend on what else is in the plan, so batched and single requests agree to the bit.
"""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from query2box.model.arrays import Arrays, Floats, Ids, kernel
from query2box.model.distance import BoxUnion
from query2box.model.manifest import Architecture
from query2box.model.plan import ANCHOR, PROJECT, plan_boxes
from query2box.model.query import Query

_ONE = np.float32(1)  # a plain 1 would turn the sums to float64


class _Mlp(NamedTuple):
    hidden_weight: Floats
    hidden_bias: Floats
    output_weight: Floats
    output_bias: Floats


class _Networks(NamedTuple):
    attention: _Mlp
    set_encoder: _Mlp
    set_decoder: _Mlp
    preferences: Floats


class FusedBoxes:
    def __init__(self, architecture: Architecture, weights: Arrays) -> None:
        """`weights` is the state of a `TunedModel`."""
        self._dim, self._width = architecture.dim, architecture.width
        self._alpha = np.float32(architecture.alpha)
        attention, encoder, decoder = (
            _Mlp(*(weights[f"{network}.{field.replace('_', '.')}"] for field in _Mlp._fields))
            for network in _Networks._fields[:3]
        )
        networks = _Networks(attention, encoder, decoder, weights["preferences"])
        self._weights = weights["entities"], weights["relations"], networks

    def embed_union(self, branches: Sequence[Query]) -> BoxUnion:
        steps, outputs = plan_boxes(branches)
        code = np.array([*outputs, *chain.from_iterable(steps)], np.int32)
        boxes = np.empty((len(steps), 2 * self._dim), np.float32)
        wide = np.empty((len(steps) + 2, self._dim), np.float32)
        narrow = np.empty((3, self._width), np.float32)
        centers = np.empty((len(outputs), self._dim), np.float32)
        offsets = np.empty_like(centers)
        _run(code, *self._weights, boxes, wide, narrow, centers, offsets)
        return BoxUnion(centers, offsets, self._alpha)


@kernel
def _run(
    code: Ids,
    entities: Floats,
    relations: Floats,
    networks: _Networks,
    boxes: Floats,
    wide: Floats,
    narrow: Floats,
    centers: Floats,
    offsets: Floats,
) -> None:
    """`code` is a plan's outputs, then its steps. A row of `boxes` is a step's center, then its offset."""
    dim, at = entities.shape[1], len(centers)
    for step in range(len(boxes)):
        kind, operand, center, offset = code[at], code[at + 1], boxes[step, :dim], boxes[step, dim:]
        at += 2
        if kind == ANCHOR:
            for axis in range(dim):
                center[axis], offset[axis] = entities[operand, axis], 0
        elif kind == PROJECT:
            _project(boxes[code[at], :dim], boxes[code[at], dim:], relations[operand], center, offset)
            at += 1
        else:
            _attend(boxes, code[at : at + operand], networks, wide, narrow[0], center)
            _shrink(boxes, code[at : at + operand], networks, wide[0], narrow, offset)
            at += operand
    for branch in range(len(centers)):
        center, offset = boxes[code[branch], :dim], boxes[code[branch], dim:]
        for axis in range(dim):
            centers[branch, axis], offsets[branch, axis] = center[axis], offset[axis]


@kernel
def _project(center: Floats, offset: Floats, relation: Floats, to_center: Floats, to_offset: Floats) -> None:
    for axis in range(len(center)):
        to_center[axis] = center[axis] * relation[2, axis] + relation[0, axis]
    for axis in range(len(center)):
        to_offset[axis] = offset[axis] * abs(relation[3, axis]) + abs(relation[1, axis])


@kernel
def _attend(
    boxes: Floats, inputs: Ids, networks: _Networks, wide: Floats, hidden: Floats, center: Floats
) -> None:
    """The intersection's center: in each dimension, a softmax over the inputs."""
    dim, narrow, far = len(center), networks.preferences[0], networks.preferences[1]
    highest, total, far_rate, floor = wide[0], wide[1], np.float32(0.4 * dim), np.float32(2 / dim)
    for axis in range(dim):
        highest[axis], total[axis], center[axis] = -np.inf, 0, 0
    for place in range(len(inputs)):
        box, logits = boxes[inputs[place]], wide[2 + place]
        _apply(networks.attention, box, hidden, logits)
        for axis in range(dim):
            logits[axis] += far_rate * abs(box[axis]) * far[axis]
            logits[axis] -= np.log(box[dim + axis] + floor) * (_ONE + np.float32(10) * narrow[axis])
            highest[axis] = max(highest[axis], logits[axis])
    for place in range(len(inputs)):
        box, logits = boxes[inputs[place]], wide[2 + place]
        for axis in range(dim):
            weight = np.exp(logits[axis] - highest[axis])
            total[axis] += weight
            center[axis] += weight * box[axis]
    for axis in range(dim):
        center[axis] /= total[axis]


@kernel
def _shrink(
    boxes: Floats, inputs: Ids, networks: _Networks, gate: Floats, narrow: Floats, offset: Floats
) -> None:
    """The intersection's offset: the smallest, times a gate."""
    dim, hidden, encoded, mean = len(offset), narrow[0], narrow[1], narrow[2]
    offset.fill(np.inf)
    mean.fill(0)
    for source in inputs:
        _apply(networks.set_encoder, boxes[source], hidden, encoded)
        for unit in range(len(mean)):
            mean[unit] += encoded[unit] / np.float32(len(inputs))
        other = boxes[source, dim:]
        for axis in range(dim):
            offset[axis] = min(offset[axis], other[axis])
    _apply(networks.set_decoder, mean, hidden, gate)
    for axis in range(dim):
        offset[axis] /= _ONE + np.exp(-gate[axis])


@kernel
def _apply(network: _Mlp, features: Floats, hidden: Floats, output: Floats) -> None:
    _linear(network.hidden_weight, network.hidden_bias, features, hidden)
    for unit in range(len(hidden)):
        hidden[unit] = max(hidden[unit], np.float32(0))
    _linear(network.output_weight, network.output_bias, hidden, output)


@kernel
def _linear(weight: Floats, bias: Floats, features: Floats, output: Floats) -> None:
    for unit in range(len(output)):
        total = bias[unit]
        for feature in range(len(features)):
            total += weight[unit, feature] * features[feature]
        output[unit] = total
