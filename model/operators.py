"""Projection and intersection: the paper's, and the tuned ones that learn more in less time."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from query2box.model.boxes import BoxModel
from query2box.model.distance import Box
from query2box.model.manifest import Architecture
from query2box.model.trained import TrainedModel


class Mlp(nn.Module):
    def __init__(self, inputs: int, width: int, outputs: int) -> None:
        super().__init__()
        self.hidden, self.output = nn.Linear(inputs, width), nn.Linear(width, outputs)

    def forward(self, x: Tensor) -> Tensor:
        hidden, output = self.hidden, self.output  # not called as modules, which costs more than the sums
        return linear(linear(x, hidden.weight, hidden.bias).relu(), output.weight, output.bias)


class PaperModel(BoxModel):
    """As the paper defines it. The authors' code differs: its networks see only centers, or only offsets."""

    relation_parts = 2

    def __init__(self, architecture: Architecture, entity_count: int, relation_count: int) -> None:
        super().__init__(architecture, entity_count, relation_count)
        dim, width = architecture.dim, architecture.width
        self.attention = Mlp(2 * dim, width, dim)
        self.set_encoder, self.set_decoder = Mlp(2 * dim, width, width), Mlp(width, width, dim)

    def project(self, box: Box, relation: Sequence[Tensor]) -> Box:
        """Add the relation's box."""
        center, offset = relation
        return Box(box.center + center, box.offset + offset.abs())

    def intersect(self, boxes: Box) -> Box:
        """Attention over the centers, and the smallest offset, shrunk."""
        features = torch.cat(boxes, -1)  # (inputs, ..., 2 * dim)
        weights = self._attend(boxes, features).softmax(0)
        gate = self.set_decoder(self.set_encoder(features).mean(0)).sigmoid()
        return Box((weights * boxes.center).sum(0), boxes.offset.amin(0) * gate)

    def _attend(self, boxes: Box, features: Tensor) -> Tensor:
        return self.attention.forward(features)


class TunedModel(PaperModel):
    relation_parts = 4

    def __init__(self, architecture: Architecture, entity_count: int, relation_count: int) -> None:
        super().__init__(architecture, entity_count, relation_count)
        self.preferences = nn.Parameter(torch.zeros(2, architecture.dim))

    def project(self, box: Box, relation: Sequence[Tensor]) -> Box:
        """Scale the box first, so that a hop can forget what no longer matters."""
        center, offset, center_factor, offset_factor = relation
        scaled = Box(box.center * center_factor, box.offset * offset_factor.abs())
        return super().project(scaled, (center, offset))

    def _attend(self, boxes: Box, features: Tensor) -> Tensor:
        """A narrow network cannot weigh each dimension by itself, so there the narrower box starts ahead.

        How far, and whether a center far from zero counts too, is learned. The constants set how fast.
        """
        dim, (narrow, far) = self.architecture.dim, self.preferences
        logits = super()._attend(boxes, features).addcmul(boxes.center.abs(), far, value=0.4 * dim)
        return logits.addcmul((boxes.offset + 2 / dim).log(), 1 + 10 * narrow, value=-1)


def empty_model(architecture: Architecture, entity_count: int, relation_count: int) -> BoxModel:
    kind = PaperModel if architecture.operators == "paper" else TunedModel
    return kind(architecture, entity_count, relation_count)


def box_model(trained: TrainedModel) -> BoxModel:
    """On the CPU, sharing the weights' memory."""
    boxes = empty_model(trained.architecture, len(trained.entities), len(trained.relations))
    boxes.load_state_dict(
        {name: torch.from_numpy(array) for name, array in trained.weights.items()}, assign=True
    )
    return boxes
