"""Adam on just the rows of a table that a step touched, so that a step's cost ignores the table's size."""

import numpy as np
import torch
from torch import Tensor

from query2box.model.arrays import Floats, Offsets, kernel
from query2box.training.gradients import RowGradients

_BETA1, _BETA2, _EPSILON = np.float32(0.9), np.float32(0.999), 1e-8


class RowAdam:
    def __init__(self, table: Tensor) -> None:
        self.table, self._width = table, table[0].numel()
        # numpy's zeros take no memory until their rows are touched.
        self.mean, self.square = (
            torch.from_numpy(np.zeros(table.shape, np.float32)).to(table.device) for _ in range(2)
        )

    def update(self, gradients: RowGradients, step: int, rate: float) -> None:
        """Steps count from 1."""
        root = (1 - float(_BETA2) ** step) ** 0.5  # the bias corrections fold into the rate and epsilon
        rate, epsilon = rate * root / (1 - float(_BETA1) ** step), _EPSILON * root
        if self.table.is_cuda:
            self.plain_update(gradients, rate, epsilon)
        else:
            tensors = self.table, self.mean, self.square, gradients.values.contiguous()
            table, mean, square, values = (t.view(len(t), self._width).numpy() for t in tensors)
            _fused_update(
                table, mean, square, gradients.rows.numpy(), values, np.float32(rate), np.float32(epsilon)
            )

    def plain_update(self, gradients: RowGradients, rate: float, epsilon: float) -> None:
        rows, values = gradients
        self.mean[rows] = mean = values.lerp(self.mean[rows], float(_BETA1))
        self.square[rows] = square = values.square().lerp(self.square[rows], float(_BETA2))
        self.table[rows] -= rate * mean / (square.sqrt() + epsilon)


@kernel
def _fused_update(
    table: Floats,
    means: Floats,
    squares: Floats,
    rows: Offsets,
    gradients: Floats,
    rate: np.float32,
    epsilon: np.float32,
) -> None:
    for position, row in enumerate(rows):
        value, mean, square, gradient = table[row], means[row], squares[row], gradients[position]
        for axis in range(len(value)):
            pull = gradient[axis]
            mean[axis] = pull + _BETA1 * (mean[axis] - pull)
            square[axis] = pull * pull + _BETA2 * (square[axis] - pull * pull)
            value[axis] -= rate * mean[axis] / (np.sqrt(square[axis]) + epsilon)
