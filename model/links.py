"""The link scorer: the probability of a fact that the graph lacks.

ComplEx (Trouillon et al., 2016) says which targets suit a source. It cannot say whether the source lacks any,
nor notice that another fact already links the two. So its softmax is one term of a logistic model, fitted on
held-out facts, whose other terms are clues from the graph.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from query2box.model.arrays import Floats, Ids
from query2box.model.graph import Graph
from query2box.model.rules import Rules, standings
from query2box.model.strings import Lists

if TYPE_CHECKING:
    from query2box.model.forecast import Forecast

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


class LinkScorer:
    def __init__(self, links: Links, graph: Graph) -> None:
        self.links, self.graph = links, graph
        self.everyone = np.arange(graph.entity_count, dtype=np.int32)
        self._log_degrees = np.log1p(graph.degrees(), dtype=np.float32)

    @property
    def reads_everyone(self) -> bool:
        return not len(self.links.clusters.centroids)

    def forecast(self, sources: Ids, relation: int) -> "Forecast":
        from query2box.model.forecast import Forecast  # late: nothing else in a request needs torch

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
