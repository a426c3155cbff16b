"""The box model of Ren, Hu and Leskovec (ICLR 2020): entities are points, and queries are boxes."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from query2box.model.distance import Box, BoxUnion
from query2box.model.manifest import Architecture
from query2box.model.plan import ANCHOR, PROJECT, plan_boxes
from query2box.model.query import Query


class BoxModel(nn.Module, ABC):
    """The embeddings, and a short interpreter for queries. A subclass gives the two operators."""

    relation_parts: ClassVar[int]

    def __init__(self, architecture: Architecture, entity_count: int, relation_count: int) -> None:
        super().__init__()
        self.architecture, dim = architecture, architecture.dim
        self.entities = nn.Buffer(torch.empty(entity_count, dim))
        self.relations = nn.Buffer(torch.empty(2 * relation_count, self.relation_parts, dim))  # each way

    def anchor(self, points: Tensor) -> Box:
        return Box(points, torch.zeros_like(points))

    @abstractmethod
    def project(self, box: Box, relation: Sequence[Tensor]) -> Box:
        """`relation` is the parts of its row, each (..., dim). A stored offset counts by its size."""

    @abstractmethod
    def intersect(self, boxes: Box) -> Box:
        """From (inputs, ..., dim) to (..., dim)."""

    @torch.inference_mode()
    def embed(self, branches: Sequence[Query]) -> Box:
        """One box for each DNF branch, (branches, dim). Like steps share each tensor operation."""
        plan, device = plan_boxes(branches), self.entities.device
        done = self.entities.new_empty(2, len(plan.steps), self.architecture.dim)  # centers and offsets
        for stage in plan.stages():
            columns = torch.tensor([(number, *plan.steps[number][1:]) for number in stage], device=device).T
            numbers, operands, inputs = columns[0], columns[1], columns[2:]
            kind = plan.steps[stage[0]][0]
            if kind == ANCHOR:
                box = self.anchor(self.entities[operands])
            elif kind == PROJECT:
                box = self.project(Box(*done[:, inputs[0]]), self.relations[operands].unbind(1))
            else:
                box = self.intersect(Box(*done[:, inputs]))
            done[:, numbers] = torch.stack(box)
        return Box(*done[:, plan.outputs])

    def embed_union(self, branches: Sequence[Query]) -> BoxUnion:
        centers, offsets = (part.contiguous().cpu().numpy() for part in self.embed(branches))
        return BoxUnion(centers, offsets, np.float32(self.architecture.alpha))
