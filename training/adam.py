"""Adam on just the rows of a table that a step touched, so that a step's cost ignores the table's size."""

import numpy as np
import torch
from numba import prange
from torch import Tensor

from query2box.model.arrays import Floats, Offsets, parallel_kernel

_BETA1, _BETA2, _EPSILON = np.float32(0.9), np.float32(0.999), np.float32(1e-8)


class RowAdam:
    def __init__(self, table: Tensor) -> None:
        self._table = table
        self._mean, self._square = torch.zeros_like(table), torch.zeros_like(table)
        self._steps = 0

    def step(self, rows: Tensor, gradients: Tensor, rate: float) -> None:
        """`rows` are distinct, and `gradients` has one row for each."""
        self._steps += 1
        # Adam's two bias corrections, folded into the rate and epsilon.
        root = (1 - float(_BETA2) ** self._steps) ** 0.5
        rate, epsilon = rate * root / (1 - float(_BETA1) ** self._steps), float(_EPSILON) * root
        state = self._table, self._mean, self._square
        if self._table.device.type == "cpu":
            table, mean, square, pulls = (t.view(len(t), -1).numpy() for t in (*state, gradients))
            _fused_update(table, mean, square, rows.numpy(), pulls, np.float32(rate), np.float32(epsilon))
        else:
            plain_update(*state, rows, gradients, rate, epsilon)


def plain_update(
    table: Tensor, mean: Tensor, square: Tensor, rows: Tensor, gradients: Tensor, rate: float, epsilon: float
) -> None:
    mean[rows] = new_mean = gradients.lerp(mean[rows], float(_BETA1))
    square[rows] = new_square = gradients.square().lerp(square[rows], float(_BETA2))
    table[rows] -= rate * new_mean / (new_square.sqrt() + epsilon)


@parallel_kernel
def _fused_update(
    table: Floats,
    mean: Floats,
    square: Floats,
    rows: Offsets,
    gradients: Floats,
    rate: np.float32,
    epsilon: np.float32,
) -> None:
    for position in prange(len(rows)):
        row = rows[position]
        for axis in range(table.shape[1]):
            gradient = gradients[position, axis]
            new_mean = gradient + _BETA1 * (mean[row, axis] - gradient)
            new_square = gradient * gradient + _BETA2 * (square[row, axis] - gradient * gradient)
            mean[row, axis], square[row, axis] = new_mean, new_square
            table[row, axis] -= rate * new_mean / (np.sqrt(new_square) + epsilon)
