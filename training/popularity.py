"""The baseline that a model has to beat."""

import numpy as np

from query2box.model.arrays import Floats
from query2box.model.graph import Graph
from query2box.model.query import Anchor, Intersection, Negation, Projection, Query, Union, ordered
from query2box.model.strings import Lists


class Popularity:
    """Ignores the anchors, and prefers the entities that the last hop most often leads to."""

    def __init__(self, graph: Graph, relation_count: int) -> None:
        fans = np.arange(len(graph.fan_relations), dtype=np.int32)
        self._fans = Lists.grouped(graph.fan_relations, fans, 2 * relation_count)
        self._sources, self._sizes = graph.fan_sources(), np.diff(graph.fan_starts)
        degrees = graph.degrees()
        self._tie_break: Floats = (1e-3 * degrees / degrees.max()).astype(np.float32)

    def of(self, query: Query) -> Floats:
        match query:
            case Projection(relation, _):
                fans, scores = self._fans[relation ^ 1], self._tie_break.copy()
                scores[self._sources[fans]] += np.log1p(self._sizes[fans])
                return scores
            case Intersection(inputs):
                return np.asarray(np.sum([self.of(source) for source in ordered(inputs)], 0))
            case Union(inputs):
                return np.asarray(np.max([self.of(source) for source in inputs], 0))
            case Anchor() | Negation():
                return self._tie_break
