"""Measuring a model in training, on queries that need its held-out facts."""

from functools import cached_property

import numpy as np

from query2box.model.arrays import Floats
from query2box.model.boxes import BoxModel
from query2box.model.manifest import Evaluation
from query2box.training.answer_sets import fit_radius, radius_lesson
from query2box.training.cases import Case, hard_cases, sample_cases
from query2box.training.cores import Cores
from query2box.training.evaluation import evaluate, mean_mrr, measure
from query2box.training.packaging import Packager
from query2box.training.sampling import SHAPES
from query2box.training.splitting import FEWEST_HELD_OUT

_PAIRS_IN_A_CHECK = 6e7  # of a query and an entity: about two seconds on two cores
_PAIRS_A_SECOND = 6e4  # of the time allowed, so that a short run is not spent on checks
FINAL_COST = 9  # of the last check and `final` together, in checks


class Validator:
    def __init__(self, data: Packager, seconds: float, cores: Cores) -> None:
        """The samples are as large as the graph's size and the time allowed permit."""
        self._data, self._cores = data, cores
        affordable = min(_PAIRS_IN_A_CHECK, _PAIRS_A_SECOND * seconds) / data.sizes[0] / len(SHAPES)
        fewest, most = min(60, 2 + seconds / 20), min(300, 20 + seconds)
        self._per_shape = int(np.clip(affordable, fewest, most))

    def check(self, model: BoxModel) -> float | None:
        """The mean MRR over shapes, always on the same small sample."""
        return mean_mrr(model, self._check_cases, self._cores) if self._check_cases else None

    def final(self, model: BoxModel) -> tuple[Floats, Evaluation | None]:
        """The weights of `radius: "auto"`, and the figures to save, on a fresh and larger sample."""
        data, weights = self._data, np.empty(0, np.float32)
        if not self._check_cases:
            return weights, None
        if len(data.valid) >= FEWEST_HELD_OUT:
            # Each check query has a missing answer. Many that users ask have none, so add ordinary ones.
            counts, rng = dict.fromkeys(SHAPES, self._per_shape // 2), np.random.default_rng(1)
            ordinary = sample_cases(data.train_graph, data.whole_graph, data.whole_graph.facts(), counts, rng)
            weights = fit_radius(measure(model, self._check_cases + ordinary, radius_lesson, self._cores))
        # Far more of one hop, as those are also split by relation.
        cases = self._cases(dict.fromkeys(SHAPES, self._per_shape) | {"1p": 10 * self._per_shape}, seed=2)
        return weights, evaluate(model, weights, cases, data.train_graph, data.relations.ids, self._cores)

    @cached_property
    def _check_cases(self) -> list[Case]:
        return self._cases(dict.fromkeys(SHAPES, self._per_shape), seed=0) if len(self._data.valid) else []

    def _cases(self, counts: dict[str, int], seed: int) -> list[Case]:
        data = self._data
        return hard_cases(data.train_graph, data.whole_graph, data.valid, counts, np.random.default_rng(seed))
