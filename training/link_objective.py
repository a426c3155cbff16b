"""ComplEx as it is trained: a sampled softmax over targets, with the N3 penalty (Lacroix et al., 2018)."""

from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from query2box.model.forecast import aim, as_complex
from query2box.training.gradients import Gradients, RowGradients, beside, touched_rows
from query2box.training.losses import MASKED
from query2box.training.sampling import Batch


class LinkModel(nn.Module):
    def __init__(self, dim: int, entity_count: int, relation_count: int, seed: int) -> None:
        super().__init__()
        generator = torch.Generator().manual_seed(seed)
        self.entities = nn.Buffer(torch.empty(entity_count, dim).normal_(0, 0.01, generator=generator))
        self.relations = nn.Buffer(torch.empty(2 * relation_count, dim).normal_(0, 0.01, generator=generator))
        self.relations[:, ::2] += 0.2  # near the identity, so that gradients reach the entities at once


class LinkObjective:
    def __init__(self, model: LinkModel, penalty: float) -> None:
        self._model, self._penalty, self._tensor = model, penalty, partial(beside, model.entities)

    def gradients(self, batch: Batch) -> Gradients:
        """Of the mean loss, for a batch of one-hop queries. By hand, and tested against autograd."""
        model, count = self._model, len(batch.positives)
        entity_rows, places = touched_rows(batch.walks.anchors[:, 0], batch.positives, batch.negatives[0])
        relation_rows, [hops] = touched_rows(batch.walks.hops[:, 0, 0])
        rows, relations_used = self._tensor(entity_rows), self._tensor(relation_rows)
        hops_used = self._tensor(hops)
        anchors, positives, negatives = map(self._tensor, places)
        is_answer, log_odds = self._tensor(batch.is_answer), self._tensor(batch.log_odds)
        counts = self._tensor(batch.answer_counts)
        points = model.entities.index_select(0, rows)
        relations = model.relations.index_select(0, relations_used)
        sources, turns = points.index_select(0, anchors), relations.index_select(0, hops_used)
        answers = points.index_select(0, positives.flatten()).unflatten(0, positives.shape)
        aims, rivals = aim(sources, turns), points.index_select(0, negatives)

        # Each sampled entity stands for its share of the answers, or of all the other entities.
        to_answers = (aims[:, None] @ answers.mT)[:, 0]
        to_rivals = torch.addmm(np.log(len(model.entities) / len(rivals)) - log_odds, aims, rivals.T)
        logits = (
            to_answers + (counts / positives.shape[1]).log()[:, None],
            to_rivals.masked_fill_(is_answer, MASKED),
        )
        shares = torch.cat(logits, 1).softmax(1)
        on_answers, on_rivals = shares.tensor_split([positives.shape[1]], 1)
        losses = -(on_answers + 1e-30).log().mean(1)
        on_answers = on_answers - 1 / positives.shape[1]

        uses = _uses(anchors, points) + _uses(positives.flatten(), points) / positives.shape[1]
        to_points = self._shrinking(points, uses)
        to_relations = self._shrinking(relations, _uses(hops_used, relations))
        to_aims = torch.addmm((on_answers[:, None] @ answers)[:, 0], on_rivals, rivals)
        to_points.index_add_(0, negatives.long(), on_rivals.T @ aims)
        to_points.index_add_(
            0, positives.flatten().long(), (on_answers[..., None] * aims[:, None]).flatten(0, 1)
        )
        to_points.index_add_(0, anchors.long(), aim(to_aims, _conjugate(turns)))
        to_relations.index_add_(0, hops_used.long(), aim(to_aims, _conjugate(sources)))
        found = (
            RowGradients(rows, to_points.div_(count)),
            RowGradients(relations_used, to_relations.div_(count)),
        )
        return Gradients(losses, *found, [])

    def _shrinking(self, rows: Tensor, uses: Tensor) -> Tensor:
        """The gradient of the penalty: at each use of a row, the sum of its moduli cubed."""
        pairs = torch.view_as_real(as_complex(rows))
        moduli = pairs[..., 0].square().addcmul_(pairs[..., 1], pairs[..., 1]).sqrt_()
        return torch.view_as_real(as_complex(rows) * moduli.mul_(3 * self._penalty * uses[:, None])).flatten(
            1
        )


def _uses(places: Tensor, rows: Tensor) -> Tensor:
    return places.bincount(minlength=len(rows)).float()


def _conjugate(rows: Tensor) -> Tensor:
    return torch.view_as_real(as_complex(rows).conj_physical()).flatten(1)
