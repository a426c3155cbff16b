"""The paper's protocol: rank each hard answer among the entities that are no answer at all."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from query2box.model.arrays import Floats
from query2box.model.calibration import Curve
from query2box.model.graph import Graph
from query2box.model.manifest import Evaluation, Scores, ScoreTable, SetScores, SetTable
from query2box.model.query import Anchor, Projection, has_negation
from query2box.model.strings import Strings
from query2box.training.answer_sets import radius_for, set_figures
from query2box.training.calibrating import calibration_scores, predictions
from query2box.training.cases import Case, Split
from query2box.training.cores import Cores
from query2box.training.methods import Method, measure
from query2box.training.popularity import Popularity

_MISSING = "1", "2", "3+"

Figures = tuple[float, ...]


@dataclass(frozen=True)
class Exam:
    cases: list[Case]  # each has a hard answer
    ordinary: list[Case]  # sampled whether or not they have one, as calibration needs
    known: Graph
    split: Split | None  # where the held-out facts are at hand
    notes: list[str] = field(default_factory=list)  # what was left out, and why
    is_fresh: bool = False  # whether the facts held out in training count as known


def filtered_ranks(costs: Floats, case: Case) -> NDArray[np.float64]:
    """Ties share their mean rank, so a model that gives everyone one cost gains nothing by it."""
    rivals = costs.copy()
    rivals[case.known] = rivals[case.hard] = np.inf
    hard = costs[case.hard]
    rivals = np.sort(rivals[rivals <= hard.max()])
    return np.asarray(1 + (rivals.searchsorted(hard, "left") + rivals.searchsorted(hard, "right")) / 2)


def _rank_figures(ranks: NDArray[np.float64]) -> Figures:
    """MRR, and Hits at 1, 3 and 10, averaged over a query's hard answers."""
    return tuple(np.array([1 / ranks, ranks <= 1, ranks <= 3, ranks <= 10]).mean(1).tolist())


def mean_mrr(method: Method, cases: Sequence[Case], cores: Cores) -> float:
    figures = measure(method, cases, lambda case, costs: _rank_figures(filtered_ranks(costs, case)), cores)
    return _averaged([case.shape for case in cases], figures)[1][0]


class _Marks(NamedTuple):
    ours: Figures
    baseline: Figures
    by_missing: dict[str, Figures]
    sets: Figures


def evaluate(
    method: Method,
    exam: Exam,
    curve: Curve,
    exposure: Floats,
    relation_ids: Strings,
    cores: Cores,
    track: Callable[[Sequence[Case]], Iterable[Case]] = iter,
) -> Evaluation:
    """The method beside the popularity baseline. `track` may show the progress."""
    popularity, cases = Popularity(exam.known, len(relation_ids)), exam.cases
    has_radius = method.name == "box" and curve.is_fitted

    def mark(case: Case, costs: Floats) -> _Marks:
        ranks = filtered_ranks(costs, case)
        missing = (
            exam.split.missing_facts(case).clip(1, len(_MISSING)) if exam.split else np.empty(0, np.int32)
        )
        return _Marks(
            _rank_figures(ranks),
            _rank_figures(filtered_ranks(-popularity.of(case.query), case)),
            {_MISSING[count - 1]: _rank_figures(ranks[missing == count]) for count in set(missing.tolist())},
            set_figures(case, costs, radius_for(case, costs, curve, exposure)) if has_radius else (),
        )

    marks = [row for _, row in zip(track(cases), measure(method, cases, mark, cores), strict=True)]
    ours, baseline, by_missing, sets = zip(*marks, strict=True)
    ordinary = exam.ordinary if curve.is_fitted else []
    predicted = measure(method, ordinary, partial(predictions, method, exposure=exposure), cores)
    return Evaluation(
        **dict(_score_table(cases, ours, relation_ids)),
        method=method.name,
        missing={
            count: _scores(tuple(np.mean(rows, 0).tolist()), len(rows))
            for count in _MISSING
            if (rows := [figures[count] for figures in by_missing if count in figures])
        },
        calibration=calibration_scores(curve, list(predicted), exam.is_fresh),
        baseline=_score_table(cases, baseline, relation_ids),
        auto_radius=_set_table(cases, sets) if has_radius else None,
    )


def _averaged(groups: list[str], figures: Iterable[Figures]) -> tuple[dict[str, Figures], Figures]:
    """The mean of each group's figures, and the unweighted mean of those."""
    rows = defaultdict(list)
    for group, row in zip(groups, figures, strict=True):
        rows[group].append(row)
    means = {group: tuple(np.mean(rows[group], 0).tolist()) for group in rows}
    return means, tuple(np.mean(list(means.values()), 0).tolist()) if means else ()


def _scores(row: Figures, queries: int) -> Scores:
    return Scores(mrr=row[0], hits1=row[1], hits3=row[2], hits10=row[3], queries=queries)


def _score_table(cases: Sequence[Case], figures: Sequence[Figures], relation_ids: Strings) -> ScoreTable:
    def table(groups: dict[int, str]) -> tuple[dict[str, Scores], Scores | None]:
        """For some of the cases, by their places."""
        means, mean = _averaged(list(groups.values()), (figures[place] for place in groups))
        counts = Counter(groups.values())
        return {name: _scores(row, counts[name]) for name, row in means.items()}, _scores(
            mean, len(groups)
        ) if mean else None

    negated = {place: case.shape for place, case in enumerate(cases) if has_negation(case.query)}
    plain = {place: case.shape for place, case in enumerate(cases) if place not in negated}
    one_hop = {
        place: relation_ids[case.query.relation // 2]
        for place, case in enumerate(cases)
        if isinstance(case.query, Projection) and isinstance(case.query.input, Anchor)
    }
    return ScoreTable(
        shapes=table(plain | negated)[0],
        mean=table(plain or negated)[1],  # type: ignore[arg-type]
        negation_mean=table(negated)[1],
        relations=dict(sorted(table(one_hop)[0].items(), key=lambda item: -item[1].queries)),
    )


def _set_table(cases: Sequence[Case], figures: Iterable[Figures]) -> SetTable:
    def scores(row: Figures) -> SetScores:
        return SetScores(precision=row[0], recall=row[1], f1=row[2])

    by_shape, mean = _averaged([case.shape for case in cases], figures)
    return SetTable(shapes={shape: scores(row) for shape, row in by_shape.items()}, mean=scores(mean))
