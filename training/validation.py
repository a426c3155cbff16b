"""Measuring and calibrating a model in training, on its held-out facts."""

import time
from functools import cached_property

import numpy as np

from query2box.model.arrays import Floats
from query2box.model.calibration import Calibration, Curve
from query2box.model.manifest import Evaluation, Validation
from query2box.training.calibrating import fit_curve
from query2box.training.cases import SHAPES_OF, Case, Split
from query2box.training.cores import Cores
from query2box.training.evaluation import Exam, evaluate, mean_mrr
from query2box.training.methods import BeamMethod, BoxMethod, Method
from query2box.training.packaging import Packager

_PAIRS_IN_A_CHECK = 6e7  # of a query and an entity: about two seconds on two cores
_PAIRS_A_SECOND = 6e4  # of the time allowed, so that a short run is not spent on checks
# The sizes of the last samples, for each shape, as multiples.
_TO_CALIBRATE = {"box": 1.0, "beam": 0.4}
_TO_SCORE = {"box": 1.0, "beam": 0.2}
_ONE_HOP = {"box": 10, "beam": 2}  # times as many, as those are also split by relation
_OVERSAMPLING = 3


class Validator:
    def __init__(self, data: Packager, seconds: float, cores: Cores) -> None:
        """The samples are as large as the graph's size and the time allowed permit."""
        self._data, self._cores = data, cores
        affordable = min(_PAIRS_IN_A_CHECK, _PAIRS_A_SECOND * seconds) / data.sizes[0] / len(SHAPES_OF["box"])
        fewest, most = min(60, 2 + seconds / 20), min(300, 20 + seconds)
        self._per_shape = int(np.clip(affordable, fewest, most))
        # The last samples are drawn only once, and on a large graph a check's would say too little.
        self._last_per_shape = max(self._per_shape, min(100, seconds / 5, 6 * affordable))

    def check(self, boxes: BoxMethod) -> float | None:
        """The mean MRR over shapes, always on the same small sample."""
        is_telling = self._data.can_validate and self._check_cases
        return mean_mrr(boxes, self._check_cases, self._cores) if is_telling else None

    def final_seconds(self, *methods: Method) -> float:
        """How long the last check, `calibrate` and `score` will take, from a rehearsal."""
        some, total = self._check_cases[:: 1 + len(self._check_cases) // 150], 0.0
        for method in methods if some else ():
            mean_mrr(method, some[::15], self._cores)  # compiles the kernels
            started = time.monotonic()
            mean_mrr(method, some, self._cores)
            shapes, name = len(SHAPES_OF[method.name]), method.name
            count = shapes * _TO_CALIBRATE[name] + (1.5 * shapes + _ONE_HOP[name]) * _TO_SCORE[name]
            slowing = 2.6 if name == "box" else 1.4  # drawing the queries, and the baseline
            total += slowing * count * self._last_per_shape * (time.monotonic() - started) / len(some)
        return total

    def calibrate(self, boxes: BoxMethod, beam: BeamMethod, exposure: Floats) -> Calibration:
        return Calibration(self._curve(boxes, exposure), self._curve(beam, exposure))

    def score(
        self, boxes: BoxMethod, beam: BeamMethod, curves: Calibration, exposure: Floats
    ) -> Validation | None:
        """The figures to save, from a fresh and larger sample."""
        if not (figures := self._figures(boxes, curves.box, exposure)):
            return None
        return Validation(**dict(figures), beam=self._figures(beam, curves.beam, exposure))

    def _curve(self, method: Method, exposure: Floats) -> Curve:
        """Few ordinary queries lack an answer. So draw many, and score those but only some of the rest."""
        count, rng = self._size(_TO_CALIBRATE[method.name]), np.random.default_rng(1)
        cases = list(self._split.ordinary_cases(SHAPES_OF[method.name], _OVERSAMPLING * count, rng))
        lacks = np.array([len(case.hard) > 0 for case in cases])
        half = len(cases) / _OVERSAMPLING / 2
        kept = np.minimum(1, half / np.where(lacks, lacks.sum(), (~lacks).sum()))
        chosen = np.flatnonzero(rng.random(len(cases)) < kept)
        shares = (1 / kept[chosen] / _OVERSAMPLING).astype(np.float32)
        return fit_curve(method, [cases[place] for place in chosen], shares, exposure, self._cores)

    def _figures(self, method: Method, curve: Curve, exposure: Floats) -> Evaluation | None:
        if not self._check_cases:
            return None
        shapes, count, rng = (
            SHAPES_OF[method.name],
            self._size(_TO_SCORE[method.name]),
            np.random.default_rng(2),
        )
        cases = self._split.hard_cases(
            dict.fromkeys(shapes, count) | {"1p": _ONE_HOP[method.name] * count}, rng
        )
        exam = Exam(
            cases, list(self._split.ordinary_cases(shapes, count // 2, rng)), self._split.known, self._split
        )
        return evaluate(method, exam, curve, exposure, self._data.relations.ids, self._cores)

    def _size(self, share: float) -> int:
        return max(4, round(share * self._last_per_shape))

    @cached_property
    def _split(self) -> Split:
        return Split(self._data.train_graph, self._data.whole_graph, self._data.valid)

    @cached_property
    def _check_cases(self) -> list[Case]:
        counts = dict.fromkeys(SHAPES_OF["box"], self._per_shape)
        return self._split.hard_cases(counts, np.random.default_rng(0)) if len(self._data.valid) else []
