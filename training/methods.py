"""`box` and `beam` as evaluation sees them: each gives every entity a cost, and the lowest ranks first."""

from collections.abc import Callable, Iterator, Sequence
from typing import Literal, Protocol, TypeVar

import numpy as np
import torch

from query2box.model.arrays import Floats
from query2box.model.beam import Beam
from query2box.model.boxes import BoxModel
from query2box.model.calibration import Curve, beam_costs
from query2box.model.dnf import to_dnf
from query2box.model.graph import Graph
from query2box.model.links import LinkScorer
from query2box.model.operators import box_model
from query2box.model.trained import TrainedModel
from query2box.training.cases import Case
from query2box.training.cores import Cores
from query2box.training.distances import candidate_distances

_PAIRS_AT_ONCE = 2**20

MethodName = Literal["box", "beam"]
Result = TypeVar("Result")


class Method(Protocol):
    name: MethodName
    entity_count: int
    is_parallel: bool
    most_listed: float  # an entity with a higher cost is in no reply

    def costs(self, cases: Sequence[Case]) -> Iterator[Floats]: ...


class BoxMethod:
    name: MethodName = "box"
    most_listed = 1e30

    def __init__(self, model: BoxModel) -> None:
        self._model, self.entity_count = model, len(model.entities)
        self.is_parallel = not model.entities.is_cuda

    def costs(self, cases: Sequence[Case]) -> Iterator[Floats]:
        """The distance to the nearest of the query's boxes."""
        points, alpha = self._model.entities, self._model.architecture.alpha
        branches = [to_dnf(case.query) for case in cases]
        boxes = self._model.embed([branch for query in branches for branch in query])
        everyone = torch.arange(len(points), dtype=torch.int32, device=points.device)
        distances = candidate_distances(points, everyone.expand(len(boxes.center), -1), boxes, alpha)
        by_case = np.split(distances.cpu().numpy(), np.cumsum([len(query) for query in branches[:-1]]))
        return (rows.min(0) for rows in by_case)


class BeamMethod:
    name: MethodName = "beam"
    is_parallel = True
    most_listed = 80.0  # a score of 0 costs 85

    def __init__(self, scorer: LinkScorer) -> None:
        self._scorer, self.entity_count = scorer, len(scorer.everyone)

    def costs(self, cases: Sequence[Case]) -> Iterator[Floats]:
        for case in cases:
            scored = Beam(self._scorer).score(case.query)
            costs = beam_costs(np.zeros(1, np.float32)).repeat(self.entity_count)
            costs[scored.entities] = beam_costs(scored.scores)
            yield costs


def measure(
    method: Method, cases: Sequence[Case], function: Callable[[Case, Floats], Result], cores: Cores
) -> Iterator[Result]:
    """For each case in turn, a function of every entity's cost."""

    def measure_some(some: Sequence[Case]) -> list[Result]:
        return list(map(function, some, method.costs(some)))

    size, workers = max(8, _PAIRS_AT_ONCE // method.entity_count), cores.count if method.is_parallel else 1
    chunks = [cases[start : start + size] for start in range(0, len(cases), size)]
    for start in range(0, len(chunks), workers):
        for results in cores.map(measure_some, chunks[start : start + workers]):
            yield from results


def method_of(
    model: TrainedModel, name: MethodName, known: Graph, device: torch.device
) -> tuple[Method, Curve]:
    if name == "box":
        return BoxMethod(box_model(model).to(device)), model.calibration.box
    return BeamMethod(LinkScorer(model.links, known)), model.calibration.beam
