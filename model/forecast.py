"""The link scorer at work: where one relation may lead from each of a few sources."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from query2box.model.arrays import Flags, Floats, Ids, kernel
from query2box.model.calibration import SUREST
from query2box.model.graph import Graph, contains, distinct, fan_span
from query2box.model.links import LinkScorer
from query2box.model.rules import KNOWN, Neighbours, neighbours

_SHORTLIST = 8192  # entities that a hop reads, where they are in clusters
_TYPICAL_OF = 32  # known targets of a source, at most
_TELLING = 0.05  # a rule with this confidence puts its target on the shortlist
_RULED_OUT = -60  # a score; minus infinity would give NaN for a source that has every target


def aim(sources: Tensor, relations: Tensor) -> Tensor:
    """The complex product. ComplEx scores a fact by the dot product of this and its target."""
    return torch.view_as_real(as_complex(sources) * as_complex(relations)).flatten(-2)


def as_complex(rows: Tensor) -> Tensor:
    return torch.view_as_complex(rows.unflatten(-1, (-1, 2)))


class Clues(NamedTuple):
    """All that is known of some sources, each paired with each of some targets."""

    scores: Tensor  # (sources, targets): ComplEx's
    target: Floats  # (targets, terms)
    pair: Floats  # (pairs, terms), for the pairs that some fact links
    rows: Ids  # (pairs,)
    columns: Ids
    is_known: Flags


class Forecast:
    def __init__(self, scorer: LinkScorer, sources: Ids, relation: int) -> None:
        self._scorer, self._relation, links, graph = scorer, relation, scorer.links, scorer.graph
        self._aims = aim(torch.from_numpy(links.points[sources]), torch.from_numpy(links.relations[relation]))
        self._sources = sources
        near = self._neighbours()
        self.targets = scorer.everyone if scorer.reads_everyone else self._shortlist(near)
        self.clues = self._clues(self.targets, near)
        self.mass = self.clues.scores.logsumexp(1).numpy()  # the softmax is over what is not yet known

        standing, typical = scorer.standing(sources, relation), self.mass.copy()
        _mean_known_scores(graph, links.points, self._aims.numpy(), sources, relation, typical)
        self.source = np.column_stack(
            [
                np.ones_like(self.mass),
                *standing,
                np.full_like(self.mass, links.exposure[relation]),
                self.mass.clip(-30, 30),
                self.mass.clip(-30, 30) * standing[1],
                (self.mass - typical).clip(-30, 30),
            ]
        )
        self.slope = self.source[:, :3]

    def forget_clues(self) -> None:
        """They are megabytes, and a query may have hundreds of hops."""
        del self.clues

    def probabilities(self, targets: Ids | None = None) -> Tensor:
        """(sources, targets), by default for `self.targets`. A known fact has 0: it is no prediction."""
        weights = self._scorer.links.weights
        clues = self.clues if targets is None else self._clues(targets, self._neighbours())
        slope = (self.slope @ weights.slope).clip(0.1)
        start = self.source @ weights.source - slope * self.mass
        logits = clues.scores * torch.from_numpy(slope[:, None])
        logits += torch.from_numpy(start[:, None])
        logits += torch.from_numpy(clues.target @ weights.target)
        linked = np.where(clues.is_known, -np.inf, clues.pair @ weights.pair)
        logits.numpy()[clues.rows, clues.columns] += linked
        return logits.sigmoid_().mul_(SUREST)

    def best(self, weights: Floats, targets: Ids | None = None) -> Floats:
        """For each target, the highest product of a source's weight and its probability."""
        return self.probabilities(targets).mul_(torch.from_numpy(weights[:, None])).amax(0).numpy()

    def _shortlist(self, near: Neighbours) -> Ids:
        """The clusters that hold most of some aim's softmax, and what the rules suggest. Sorted."""
        clusters = self._scorer.links.clusters
        scores = self._aims @ torch.from_numpy(clusters.centroids).T
        order = np.argsort((scores.amax(1, keepdim=True) - scores).amin(0).numpy())
        chosen = order[: 1 + np.diff(clusters.members.starts)[order].cumsum().searchsorted(_SHORTLIST)]
        suggested = near.targets[(near.confidences > _TELLING) & (near.confidences < KNOWN)]
        return distinct(np.concatenate([clusters.members.joined(chosen), suggested]))

    def _neighbours(self) -> Neighbours:
        return neighbours(self._scorer.graph, self._scorer.links.rules, self._sources, self._relation)

    def _clues(self, targets: Ids, near: Neighbours) -> Clues:
        """`targets` are sorted."""
        scorer = self._scorer
        if len(targets) == len(scorer.everyone):
            points, (rows, linked, confidences), columns = scorer.links.points, near, near.targets
        else:
            is_target = contains(targets, near.targets)
            rows, linked = near.rows[is_target], near.targets[is_target]
            confidences = near.confidences[is_target]
            points, columns = (
                scorer.links.points.take(targets, 0),
                targets.searchsorted(linked).astype(np.int32),
            )
        scores, is_known = _dot_products(self._aims, torch.from_numpy(points)), confidences == KNOWN
        scores.numpy()[rows[is_known], columns[is_known]] = _RULED_OUT
        odds = np.log(confidences + 0.01) - np.log(1.01 - confidences)
        own = linked == self._sources[rows]
        pair = np.column_stack([~own, ~own * confidences, ~own * odds, own, own * odds])
        target = np.array(scorer.standing(targets, self._relation ^ 1)).T
        return Clues(scores, target, pair, rows, columns, is_known)


def _dot_products(aims: Tensor, points: Tensor) -> Tensor:
    """With only a few aims, BLAS is twice as quick the other way round."""
    return (points @ aims.T).T.contiguous() if len(aims) <= 12 else aims @ points.T


@kernel
def _mean_known_scores(
    graph: Graph, points: Floats, aims: Floats, sources: Ids, relation: int, means: Floats
) -> None:
    """A source with no known target is left as it is."""
    for row, source in enumerate(sources):
        start, stop = fan_span(graph, source, relation)
        total, count = np.float32(0), 0
        for edge in range(start, stop, 1 + (stop - start) // _TYPICAL_OF):
            point, count = points[graph.targets[edge]], count + 1
            for axis in range(len(point)):
                total += aims[row, axis] * point[axis]
        if count:
            means[row] = total / count
