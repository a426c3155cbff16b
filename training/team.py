"""The processes that train one model together under `torchrun`. Alone, every method is a no-op."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import TypeVar

import torch
import torch.distributed as dist
from torch import Tensor

from query2box.model.errors import SettingError
from query2box.training.gradients import RowGradients, summed

_PATIENCE = timedelta(hours=1)  # the others wait while the leader scores and saves

Value = TypeVar("Value")


@dataclass(frozen=True)
class Team:
    """Each member holds the whole model, takes a share of each step's queries, and makes the same update."""

    device: torch.device
    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        """The leader reports, writes files, and keeps the time."""
        return self.rank == 0

    def from_leader(self, value: Value) -> Value:
        """For numbers, which travel as a tensor: torch would pickle anything else."""
        if self.size == 1:
            return value
        tensor = torch.tensor(value, dtype=torch.float64, device=self.device)
        dist.broadcast(tensor, 0)
        return tensor.tolist()  # type: ignore[return-value]

    def anyone(self, flag: bool) -> bool:
        return (
            flag
            if self.size == 1
            else bool(self.total([torch.tensor([flag], device=self.device).float()])[0])
        )

    def total(self, tensors: list[Tensor]) -> list[Tensor]:
        if self.size == 1:
            return tensors
        flat = torch.cat([tensor.flatten() for tensor in tensors])
        dist.all_reduce(flat)
        return [
            part.view_as(t) for part, t in zip(flat.split([t.numel() for t in tensors]), tensors, strict=True)
        ]

    def everyones(self, pieces: list[RowGradients]) -> list[RowGradients]:
        """The gradients of all members. Only rows that the step touched cross the network."""
        if self.size == 1:
            return pieces
        rows, values = summed(pieces)
        counts = torch.cat(self._gather(rows.new_tensor([len(rows)]), [1] * self.size)).tolist()
        return list(map(RowGradients, self._gather(rows, counts), self._gather(values, counts)))

    def _gather(self, mine: Tensor, counts: list[int]) -> list[Tensor]:
        padded = mine.new_zeros(max(counts), *mine.shape[1:])
        padded[: len(mine)] = mine
        everyone = [torch.empty_like(padded) for _ in counts]
        dist.all_gather(everyone, padded)
        return [part[:count] for part, count in zip(everyone, counts, strict=True)]


@contextmanager
def join_team(device: torch.device) -> Iterator[Team]:
    if not dist.is_torchelastic_launched():
        yield Team(device)
        return
    if device.type == "cuda":
        device, count = torch.device("cuda", int(os.environ["LOCAL_RANK"])), torch.cuda.device_count()
        if device.index >= count:
            raise SettingError(f"Each process needs a GPU of its own. Use --nproc-per-node {count}.")
        torch.cuda.set_device(device)
    dist.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=_PATIENCE)
    try:
        yield Team(device, dist.get_rank(), dist.get_world_size())
    finally:
        dist.destroy_process_group()
