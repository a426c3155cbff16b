"""The link scorer: the probability of a fact that the graph lacks.

ComplEx (Trouillon et al., 2016) says which targets suit a source. It cannot say whether the source lacks any,
nor notice that another fact already links the two. So its softmax is one term of a logistic model, fitted on
held-out facts, whose other terms are clues from the graph.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from query2box.model.arrays import Flags, Floats, Ids, kernel
from query2box.model.calibration import SUREST
from query2box.model.graph import Graph, contains, distinct, fan_span
from query2box.model.rules import KNOWN, Neighbours, Rules, neighbours, standings
from query2box.model.strings import Lists

_SHORTLIST = 8192  # entities that a hop reads, where they are in clusters
_TYPICAL_OF = 32  # known targets of a source, at most
_TELLING = 0.05  # a rule with this confidence puts its target on the shortlist
_RULED_OUT = -60  # a score; minus infinity would give NaN for a source that has every target
_LACK_POWER = 0.3  # so that it breaks ties between sources, and seldom outweighs their scores


@dataclass(frozen=True)
class LinkWeights:
    """Of the logistic model: a logit is the sum of four dot products, with terms of these kinds."""

    source: Floats
    slope: Floats  # these too are of the source, and multiply ComplEx's log-softmax
    target: Floats
    pair: Floats  # only for `Neighbours`


# Where nothing could be held out: one fact in twenty is missing, and ComplEx and the rules say which.
UNFITTED = LinkWeights(
    source=np.array([-3, 1, 0, 0, 0, 0, 0, 0, 0, 0], np.float32),
    slope=np.array([1, 0, 0], np.float32),
    target=np.array([0, 1, 0, 0, 0.5], np.float32),
    pair=np.array([0, 3, 0, -2, 0], np.float32),
)


@dataclass(frozen=True)
class Clusters:
    centroids: Floats  # (clusters, dim)
    members: Lists


# Where a hop can afford to read every entity.
NO_CLUSTERS = Clusters(np.empty((0, 0), np.float32), Lists(np.zeros(1, np.int64), np.empty(0, np.int32)))


@dataclass(frozen=True)
class Links:
    """What the model folder stores."""

    points: Floats  # (entities, dim): pairs of a real and an imaginary part
    relations: Floats  # (directed relations, dim)
    rules: Rules  # about pairs of entities
    roles: Rules  # about single ones
    novelty: Floats  # (directed relations,): the share of its facts that are their source's only one
    exposure: Floats  # (directed relations,): the log of how much more often than usual it was held out
    weights: LinkWeights
    clusters: Clusters


def aim(sources: Tensor, relations: Tensor) -> Tensor:
    """The complex product. ComplEx scores a fact by the dot product of this and its target."""
    return torch.view_as_real(as_complex(sources) * as_complex(relations)).flatten(-2)


def as_complex(rows: Tensor) -> Tensor:
    return torch.view_as_complex(rows.unflatten(-1, (-1, 2)))


class LinkScorer:
    def __init__(self, links: Links, graph: Graph) -> None:
        self.links, self.graph = links, graph
        self.everyone = np.arange(graph.entity_count, dtype=np.int32)
        self._log_degrees = np.log1p(graph.degrees(), dtype=np.float32)
        self._cluster_sizes = np.diff(links.clusters.members.starts)

    @property
    def reads_everyone(self) -> bool:
        return not len(self.links.clusters.centroids)

    def forecast(self, sources: Ids, relation: int) -> "Forecast":
        return Forecast(self, sources, relation)

    def standing(self, entities: Ids, relation: int) -> list[Floats]:
        """Of either end of a fact. Some relations hold once for an entity, so one that has it lacks none."""
        counts, fits = standings(self.graph, self.links.roles, entities, relation)
        is_first, novelty = counts == 0, self.links.novelty[relation]
        return [
            np.log1p(counts, dtype=np.float32),
            is_first.astype(np.float32),
            np.where(is_first, np.log(novelty), np.log1p(-novelty)),
            self._log_degrees[entities],
            is_first * fits,
        ]

    def lack(self, sources: Ids, relation: int) -> Floats:
        """How apt each is to lack such a fact, beside the others, by the clues that need no forecast."""
        standing = self.standing(sources, relation)
        logits = self.links.weights.source[1 : 1 + len(standing)] @ np.array(standing)
        return np.asarray(np.exp(_LACK_POWER * (logits - logits.max())))

    def shortlist(self, aims: Tensor) -> Ids:
        """The entities of the clusters that hold most of some aim's softmax, sorted."""
        if self.reads_everyone:
            return self.everyone
        clusters, sizes = self.links.clusters.members, self._cluster_sizes
        scores = aims @ torch.from_numpy(self.links.clusters.centroids).T
        order = np.argsort((scores.amax(1, keepdim=True) - scores).amin(0).numpy())
        chosen = order[: 1 + sizes[order].cumsum().searchsorted(_SHORTLIST)]
        return np.sort(clusters.joined(chosen))


class Clues(NamedTuple):
    """All that is known of some sources, each paired with each of some targets."""

    scores: Tensor  # (sources, targets): ComplEx's
    target: Floats  # (targets, terms)
    pair: Floats  # (pairs, terms), for the pairs that some fact links
    rows: Ids  # (pairs,)
    columns: Ids
    is_known: Flags


class Forecast:
    """Where one relation may lead from each of a few sources."""

    def __init__(self, scorer: LinkScorer, sources: Ids, relation: int) -> None:
        self._scorer, self._relation, links, graph = scorer, relation, scorer.links, scorer.graph
        self._aims = aim(torch.from_numpy(links.points[sources]), torch.from_numpy(links.relations[relation]))
        self._sources, self.targets = sources, scorer.shortlist(self._aims)
        near = self._neighbours()
        if not scorer.reads_everyone:
            _, linked, confidences = near
            suggested = linked[(confidences > _TELLING) & (confidences < KNOWN)]
            self.targets = distinct(np.concatenate([self.targets, suggested]))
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
