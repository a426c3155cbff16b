"""From a batch to boxes, distances, a loss, and its gradients for the rows that the batch touched."""

from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from query2box.model.arrays import Flags, Floats, Ids
from query2box.model.boxes import BoxModel
from query2box.model.distance import Box, BoxUnion
from query2box.training.chains import chain_boxes
from query2box.training.distances import candidate_distances
from query2box.training.gradients import Gradients, RowGradients, beside, touched_rows
from query2box.training.losses import alignment_loss, negative_sampling_loss, rival_mass, sampled_softmax_loss
from query2box.training.mining import mine
from query2box.training.presets import Recipe
from query2box.training.sampling import SHAPES, Batch, Walks

_WIDE_OPEN = 100  # an offset that takes in every entity


class _Rivals(NamedTuple):
    """The negatives of a `Batch`, as positions among the touched rows."""

    negatives: Ids
    is_answer: Flags
    log_odds: Floats


class _Run(NamedTuple):
    """Neighbouring queries of a batch whose arms can all meet in one tensor operation."""

    rows: slice
    arms: int
    tail: bool


class Objective:
    def __init__(self, model: BoxModel, recipe: Recipe, mix: dict[str, int]) -> None:
        """For batches with so many queries of each shape, in that order."""
        self._model, self._recipe, self._alpha = model, recipe, recipe.architecture.alpha
        self._tensor, self._runs, start = partial(beside, model.entities), [], 0
        for (arms, tail), names in groupby(mix, lambda name: (len(SHAPES[name].arms), SHAPES[name].tail)):
            stop = start + sum(mix[name] for name in names)
            self._runs.append(_Run(slice(start, stop), arms, tail))
            start = stop
        self._arm_counts = [run.arms * (run.rows.stop - run.rows.start) for run in self._runs]
        # Each step takes a random stretch of these, as fresh noise would cost a tenth of the step.
        size, rng = 2 * sum(self._arm_counts) * recipe.architecture.dim, np.random.default_rng(0)
        self._jitter = self._tensor(1 + recipe.anchor_noise * rng.standard_normal(size, np.float32))
        self._openings = self._tensor((rng.random(size) < recipe.dropout) * np.float32(_WIDE_OPEN))

    def gradients(self, batch: Batch) -> Gradients:
        """Of the mean loss."""
        model, recipe, walks = self._model, self._recipe, batch.walks
        entity_rows, (anchors, positives, negatives) = self._renumbered(
            len(model.entities), walks.anchors, batch.positives, batch.negatives
        )
        relation_rows, (hops, tails) = self._renumbered(len(model.relations), walks.hops, walks.tails)
        points = model.entities.index_select(0, entity_rows).requires_grad_()
        relations = model.relations.index_select(0, relation_rows).requires_grad_()

        box = self._boxes(points, relations, Walks(anchors, hops, tails, walks.answers), batch.chance)
        rivals = _Rivals(negatives, batch.is_answer, batch.log_odds)
        if recipe.hard_negatives and not points.is_cuda:  # a GPU can afford the whole pool
            rivals = self._mined(rivals, points, box, batch.chance)
        losses = self._losses(points, box, *map(self._tensor, (positives, batch.answer_counts, *rivals)))

        inputs = points, relations, *model.parameters()
        to_points, to_relations, *to_networks = torch.autograd.grad(
            losses.mean(), inputs, materialize_grads=True
        )
        rows = RowGradients(entity_rows, to_points), RowGradients(relation_rows, to_relations)
        return Gradients(losses.detach(), *rows, to_networks)

    def _renumbered(self, size: int, *parts: Ids) -> tuple[Tensor, list[Ids]]:
        if self._recipe.dense:
            return self._tensor(np.arange(size)), list(parts)
        rows, places = touched_rows(*parts)
        return self._tensor(rows), places

    def _boxes(self, points: Tensor, relations: Tensor, walks: Walks, chance: float) -> Box:
        anchors, hops = (
            self._tensor(
                np.concatenate([part[run.rows, arm] for run in self._runs for arm in range(run.arms)])
            )
            for part in (walks.anchors, walks.hops)
        )
        starts = points.index_select(0, anchors)
        arms = chain_boxes(self._model, starts * _stretch(self._jitter, starts, chance), relations, hops)
        boxes = []
        for run, *parts in zip(self._runs, *(part.split(self._arm_counts) for part in arms), strict=True):
            box = Box(*parts)
            if run.arms > 1:
                box = self._model.intersect(Box(*(part.unflatten(0, (run.arms, -1)) for part in box)))
            if run.tail:
                relation = relations.index_select(0, self._tensor(walks.tails[run.rows]))
                box = self._model.project(box, relation.unbind(1))
            boxes.append(box)
        center, offset = map(torch.cat, zip(*boxes, strict=True))
        return Box(center, offset + _stretch(self._openings, offset, chance))

    def _mined(self, rivals: _Rivals, points: Tensor, box: Box, chance: float) -> _Rivals:
        [pool], is_answer, [log_odds] = rivals
        boxes = BoxUnion(box.center.detach().numpy(), box.offset.detach().numpy(), np.float32(self._alpha))
        count = self._recipe.hard_negatives
        columns, log_odds = mine(points.detach().numpy()[pool], log_odds, is_answer, boxes, count, chance)
        return _Rivals(pool[columns], np.take_along_axis(is_answer, columns, 1), log_odds)

    def _losses(self, points: Tensor, box: Box, *labels: Tensor) -> Tensor:
        positives, answer_counts, negatives, is_answer, log_odds = labels
        candidates = torch.cat([positives, negatives.expand(len(positives), -1)], 1)
        distances = candidate_distances(points, candidates, box, self._alpha)
        to_positives, to_negatives = distances.tensor_split([positives.shape[1]], 1)
        if self._recipe.gamma is not None:
            return negative_sampling_loss(to_positives, to_negatives, is_answer, self._recipe.gamma)
        rivals = rival_mass(to_negatives, is_answer, log_odds)
        return sampled_softmax_loss(
            to_positives + self._recipe.margin, rivals
        ) + self._recipe.alignment * alignment_loss(rivals, answer_counts)


def _stretch(noise: Tensor, like: Tensor, chance: float) -> Tensor:
    return noise.narrow(0, int(chance * (len(noise) - like.numel())), like.numel()).view_as(like)
