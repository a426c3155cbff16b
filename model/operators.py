"""Projection and intersection: the paper's, and the tuned ones that train and answer faster."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from query2box.model.boxes import BoxModel
from query2box.model.distance import Box
from query2box.model.manifest import Architecture


class PaperModel(BoxModel):
    """As the paper defines it. The authors' code differs: its networks see only centers, or only offsets."""

    def __init__(self, architecture: Architecture, entity_count: int, relation_count: int) -> None:
        super().__init__(architecture, entity_count, relation_count, parts=2)
        dim = architecture.dim
        self.attention = _mlp(2 * dim, dim)
        self.set_encoder, self.set_decoder = _mlp(2 * dim, 2 * dim), _mlp(2 * dim, dim)

    def project(self, box: Box, relation: Sequence[Tensor]) -> Box:
        """Add the relation's box."""
        center, offset = relation
        return Box(box.center + center, box.offset + offset.abs())

    def intersect(self, boxes: Box) -> Box:
        """Attention over the centers, and the smallest offset, shrunk."""
        features = torch.cat(boxes, -1)  # (inputs, ..., 2 * dim)
        weights = self.attention(features).softmax(0)
        gate = self.set_decoder(self.set_encoder(features).mean(0)).sigmoid()
        return Box((weights * boxes.center).sum(0), boxes.offset.amin(0) * gate)


class TunedModel(BoxModel):
    """No networks: they cost much of a step and of a request, and scored no better than the overlap."""

    def __init__(self, architecture: Architecture, entity_count: int, relation_count: int) -> None:
        super().__init__(architecture, entity_count, relation_count, parts=4)

    def project(self, box: Box, relation: Sequence[Tensor]) -> Box:
        """Scale the box, then add the relation's. So a hop can forget what no longer matters."""
        center, offset, center_factor, offset_factor = relation
        return Box(
            center.addcmul(box.center, center_factor), offset.abs().addcmul(box.offset, offset_factor.abs())
        )

    def intersect(self, boxes: Box) -> Box:
        """In each dimension, the boxes' overlap or else the gap between them, but no wider than any box."""
        low, high = (boxes.center - boxes.offset).amax(0), (boxes.center + boxes.offset).amin(0)
        return Box((low + high) / 2, ((high - low).abs() / 2).minimum(boxes.offset.amin(0)))


def empty_model(architecture: Architecture, entity_count: int, relation_count: int) -> BoxModel:
    kind = PaperModel if architecture.operators == "paper" else TunedModel
    return kind(architecture, entity_count, relation_count)


def _mlp(inputs: int, outputs: int) -> nn.Module:
    """The hidden layer is as wide as the input."""
    return nn.Sequential(nn.Linear(inputs, inputs), nn.ReLU(), nn.Linear(inputs, outputs))
