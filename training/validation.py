"""Measuring a model in training, on queries that need its held-out facts."""

from functools import cached_property

import numpy as np

from query2box.model.arrays import Floats, Ids
from query2box.model.boxes import BoxModel
from query2box.model.graph import Graph
from query2box.model.manifest import Evaluation
from query2box.model.strings import Strings
from query2box.training.answer_sets import fit_radius, radius_lesson
from query2box.training.cases import Case, hard_cases, sample_cases
from query2box.training.cores import Cores
from query2box.training.evaluation import evaluate, mean_mrr, measure
from query2box.training.sampling import SHAPES
from query2box.training.splitting import FEWEST_HELD_OUT

_PAIRS_IN_A_CHECK = 2e7  # of a query and an entity: about a second on two cores
_PAIRS_A_SECOND = 6e4  # of the time allowed, so that a short run is not spent on checks
FINAL_COST = 10  # in checks


class Validator:
    def __init__(self, train: Graph, whole: Graph, valid: Ids, seconds: float, cores: Cores) -> None:
        self._train, self._whole, self._valid, self._cores = train, whole, valid, cores
        pairs = min(_PAIRS_IN_A_CHECK, _PAIRS_A_SECOND * seconds)
        most = min(200, 20 + seconds)
        self._per_shape = int(
            np.clip(pairs / train.entity_count / len(SHAPES), min(40, 4 + seconds / 20), most)
        )

    def check(self, model: BoxModel) -> float | None:
        """The mean MRR over shapes, always on the same small sample."""
        return mean_mrr(model, self._check_cases, self._cores) if self._check_cases else None

    def final(self, model: BoxModel, relation_ids: Strings) -> tuple[Floats, Evaluation | None]:
        """The weights of `radius: "auto"`, and the figures to save, on a fresh and larger sample."""
        weights = np.empty(0, np.float32)
        if not self._check_cases:
            return weights, None
        if len(self._valid) >= FEWEST_HELD_OUT:
            # Each check query has a missing answer. Many that users ask have none, so add ordinary ones.
            counts, rng = dict.fromkeys(SHAPES, self._per_shape // 2), np.random.default_rng(1)
            cases = self._check_cases + sample_cases(
                self._train, self._whole, self._whole.facts(), counts, rng
            )
            weights = fit_radius(measure(model, cases, radius_lesson, self._cores))
        counts = dict.fromkeys(SHAPES, 2 * self._per_shape) | {
            "1p": 20 * self._per_shape
        }  # to split by relation
        cases = hard_cases(self._train, self._whole, self._valid, counts, np.random.default_rng(2))
        return weights, evaluate(model, weights, cases, self._train, relation_ids, self._cores)

    @cached_property
    def _check_cases(self) -> list[Case]:
        if not len(self._valid):
            return []
        counts = dict.fromkeys(SHAPES, self._per_shape)
        return hard_cases(self._train, self._whole, self._valid, counts, np.random.default_rng(0))
