"""The box model of Ren, Hu and Leskovec (ICLR 2020): entities are points, and queries are boxes."""

from collections import defaultdict
from collections.abc import Sequence
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from query2box.model.distance import Box, BoxUnion
from query2box.model.manifest import Architecture
from query2box.model.query import Anchor, Intersection, Projection, Query, ordered


class Mlp(nn.Module):
    def __init__(self, inputs: int, width: int, outputs: int) -> None:
        super().__init__()
        self.hidden, self.output = nn.Linear(inputs, width), nn.Linear(width, outputs)

    def forward(self, x: Tensor) -> Tensor:
        x = linear(x, self.hidden.weight, self.hidden.bias).relu()
        return linear(x, self.output.weight, self.output.bias)


class BoxModel(nn.Module):
    def __init__(self, architecture: Architecture, entity_count: int, relation_count: int) -> None:
        super().__init__()
        self.architecture = architecture
        dim, width = architecture.dim, architecture.width
        self.entities = nn.Buffer(torch.empty(entity_count, dim))
        # A row for each direction: center, offset and, if scaled, a factor for each of the two.
        self.relations = nn.Buffer(torch.empty(2 * relation_count, 4 if architecture.scaled else 2, dim))
        self.attention = Mlp(2 * dim, width, dim)
        self.set_encoder = Mlp(2 * dim, width, width)
        self.set_decoder = Mlp(width, width, dim)

    def anchor(self, points: Tensor) -> Box:
        return Box(points, torch.zeros_like(points))

    def project(self, box: Box, relation: Sequence[Tensor]) -> Box:
        """Add the relation's box. `relation` is the parts of its row, each (..., dim)."""
        center, offset, *factors = relation
        if factors:
            box = Box(box.center * factors[0], box.offset * factors[1].abs())
        return Box(box.center + center, box.offset + offset.abs())

    def intersect(self, boxes: Box) -> Box:
        """Attention over the centers, and the smallest offset, shrunk. `boxes` is (inputs, ..., dim)."""
        features = torch.cat(boxes, -1)  # (inputs, ..., 2 * dim)
        weights = self.attention(features).softmax(0)
        gate = self.set_decoder(self.set_encoder(features).mean(0)).sigmoid()
        return Box((weights * boxes.center).sum(0), boxes.offset.amin(0) * gate)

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
