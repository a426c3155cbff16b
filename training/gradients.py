"""A step's gradients, kept only for the rows of each table that it touched."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from query2box.model.arrays import Ids, Offsets
from query2box.training.sampling import NONE


class RowGradients(NamedTuple):
    rows: Tensor  # distinct, sorted
    values: Tensor  # one for each row


class Gradients(NamedTuple):
    losses: Tensor  # (queries,)
    entities: RowGradients
    relations: RowGradients
    networks: list[Tensor]


def summed(pieces: Sequence[RowGradients]) -> RowGradients:
    if len(pieces) == 1:
        return pieces[0]
    rows, places = torch.cat([piece.rows for piece in pieces]).unique(return_inverse=True)
    values = pieces[0].values.new_zeros(len(rows), *pieces[0].values.shape[1:])
    for piece, place in zip(pieces, places.split([len(piece.rows) for piece in pieces]), strict=True):
        values.index_add_(0, place, piece.values)
    return RowGradients(rows, values)


def touched_rows(*parts: Ids) -> tuple[Offsets, list[Ids]]:
    """The rows of a table that a batch touches, and the parts as positions among those."""
    rows, places = np.unique(np.concatenate([[NONE], *map(np.ravel, parts)]), return_inverse=True)
    pieces = np.split(places[1:].astype(np.int32) + NONE, np.cumsum([part.size for part in parts[:-1]]))
    return rows[1:], [new.reshape(old.shape) for new, old in zip(pieces, parts, strict=True)]


def beside(table: Tensor, array: NDArray[Any]) -> Tensor:
    """The array, on the table's device."""
    return torch.from_numpy(array).to(table.device)
