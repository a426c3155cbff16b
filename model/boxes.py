"""The box model of Ren, Hu and Leskovec (ICLR 2020): entities are points, and queries are boxes."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from typing import ClassVar, cast

import numpy as np
import torch
from torch import Tensor, nn

from query2box.model.distance import Box, BoxUnion
from query2box.model.manifest import Architecture
from query2box.model.query import Anchor, Intersection, Projection, Query, ordered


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
        """One box for each DNF branch, (branches, dim). Like nodes share each tensor operation."""
        return self._embed(branches)

    def embed_union(self, branches: Sequence[Query]) -> BoxUnion:
        center, offset = self.embed(branches)
        return BoxUnion(center.cpu().numpy(), offset.cpu().numpy(), np.float32(self.architecture.alpha))

    def _embed(self, queries: Sequence[Query]) -> Box:
        groups: dict[tuple[type, int], list[Query]] = defaultdict(list)
        for query in dict.fromkeys(queries):
            groups[type(query), len(query.inputs) if isinstance(query, Intersection) else 1].append(query)
        boxes = [self._embed_alike(group) for group in groups.values()]
        if len(boxes) == 1 and len(boxes[0].center) == len(queries):
            return boxes[0]
        rows = {query: row for row, query in enumerate(q for group in groups.values() for q in group)}
        order = [rows[query] for query in queries]
        return Box(*(_rows(torch.cat(part), order) for part in zip(*boxes, strict=True)))

    def _embed_alike(self, queries: list[Query]) -> Box:
        match queries[0]:
            case Anchor():
                return self.anchor(_rows(self.entities, [q.entity for q in cast(list[Anchor], queries)]))
            case Projection():
                hops = cast(list[Projection], queries)
                relations = _rows(self.relations, [hop.relation for hop in hops])
                return self.project(self._embed([hop.input for hop in hops]), relations.unbind(1))
            case Intersection(first):
                columns = zip(*(ordered(q.inputs) for q in cast(list[Intersection], queries)), strict=True)
                inputs = self._embed([source for column in columns for source in column])
                return self.intersect(Box(*(part.view(len(first), len(queries), -1) for part in inputs)))
            case other:
                raise ValueError(f"A DNF branch holds no {type(other).__name__}.")


def _rows(table: Tensor, rows: list[int]) -> Tensor:
    if len(rows) == 1:  # most requests: a view is several times as quick as a gather
        return table[rows[0] : rows[0] + 1]
    return table.index_select(0, torch.tensor(rows, device=table.device))
