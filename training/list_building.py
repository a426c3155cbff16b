"""Giving a large model inverted lists: cluster its entities, and find how many lists a search must read."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from query2box.model.arrays import Floats, Ids
from query2box.model.distance import BoxUnion
from query2box.model.dnf import to_dnf
from query2box.model.index import Hits
from query2box.model.inverted_lists import TUNED_K, InvertedLists
from query2box.model.operators import box_model
from query2box.model.scan_index import Codes, ScanIndex
from query2box.model.strings import Lists
from query2box.model.trained import TrainedModel
from query2box.training.cases import Split
from query2box.training.clustering import FEWEST_ENTITIES, cluster
from query2box.training.sampling import SHAPES

RECALL_TARGET = 0.99
_QUERIES_A_SHAPE = 100
_SECONDS_A_COORDINATE = 2.5e-7


def with_lists(model: TrainedModel) -> TrainedModel:
    if len(model.points) < FEWEST_ENTITIES:
        return model
    lists = tuned_lists(model.points, model.codes, _sample_queries(model, np.random.default_rng(0)))
    return replace(model, codes=replace(model.codes, lists=lists))


def list_building_seconds(entities: int, dim: int) -> float:
    """What to allow for `with_lists`."""
    return _SECONDS_A_COORDINATE * entities * dim if entities >= FEWEST_ENTITIES else 0


def tuned_lists(points: Floats, codes: Codes, queries: list[BoxUnion]) -> InvertedLists | None:
    """Two queries in three tune them, and the third measures them. None if they would save too little."""
    centroids, homes = cluster(points)
    truths = list(ScanIndex(points, codes).search_many(queries, TUNED_K))
    ranks = [
        _list_ranks(boxes, centroids)[homes[truth.entities]]
        for number, (boxes, truth) in enumerate(zip(queries, truths, strict=True))
        if number % 3
    ]
    probes = 1 + int(np.quantile(np.concatenate(ranks), RECALL_TARGET, method="higher")) if ranks else np.inf
    if probes > len(centroids) / 2:
        return None
    members = Lists.grouped(homes, np.arange(len(points), dtype=np.int32), len(centroids))
    lists = InvertedLists(centroids, members, np.array([probes, 0.0]))
    found = ScanIndex(points, replace(codes, lists=lists)).search_many(queries[::3], TUNED_K)
    return replace(lists, tuning=np.array([probes, np.mean(list(map(_recall, found, truths[::3])))]))


def _recall(found: Hits, truth: Hits) -> float:
    return float(np.mean(found.distances <= truth.distances[-1]))


def _list_ranks(boxes: BoxUnion, centroids: Floats) -> Ids:
    """How many lists are read before each, for the box that comes to it soonest."""
    numbers = np.arange(len(centroids), dtype=np.int32)
    ranks: Ids = np.min([box.distances(centroids, numbers).argsort().argsort() for box in boxes.split()], 0)
    return ranks


def _sample_queries(model: TrainedModel, rng: Generator) -> list[BoxUnion]:
    cases = Split(model.graph, model.graph, model.valid_facts).ordinary_cases(SHAPES, _QUERIES_A_SHAPE, rng)
    branches = [to_dnf(case.query) for case in cases]
    boxes = box_model(model).embed_union([branch for query in branches for branch in query])
    return boxes.grouped(map(len, branches))
