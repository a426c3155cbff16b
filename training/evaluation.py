"""The paper's protocol: rank each hard answer among the entities that are no answer at all."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

import numpy as np
import torch
from numpy.typing import NDArray

from query2box.model.arrays import Floats
from query2box.model.boxes import BoxModel
from query2box.model.dnf import to_dnf
from query2box.model.graph import Graph
from query2box.model.manifest import Evaluation, Scores, ScoreTable, SetScores, SetTable
from query2box.model.query import Anchor, Projection
from query2box.model.strings import Strings
from query2box.training.answer_sets import radius_for, set_figures
from query2box.training.cases import Case
from query2box.training.cores import Cores
from query2box.training.distances import candidate_distances
from query2box.training.popularity import Popularity

_PAIRS_AT_ONCE = 2**20

Figures = tuple[float, ...]
Result = TypeVar("Result")


def filtered_ranks(distances: Floats, case: Case) -> NDArray[np.float64]:
    """Ties share their mean rank, so a model that gives everyone one distance gains nothing by it."""
    rivals = distances.copy()
    rivals[case.known] = rivals[case.hard] = np.inf
    hard = distances[case.hard]
    rivals = np.sort(rivals[rivals <= hard.max()])
    return np.asarray(1 + (rivals.searchsorted(hard, "left") + rivals.searchsorted(hard, "right")) / 2)


def rank_figures(case: Case, distances: Floats) -> Figures:
    """MRR, and Hits at 1, 3 and 10, averaged over the query's hard answers."""
    ranks = filtered_ranks(distances, case)
    return tuple(np.array([1 / ranks, ranks <= 1, ranks <= 3, ranks <= 10]).mean(1).tolist())


def mean_mrr(model: BoxModel, cases: Sequence[Case], cores: Cores) -> float:
    figures = measure(model, cases, rank_figures, cores)
    return _averaged([case.shape for case in cases], figures)[1][0]


def evaluate(
    model: BoxModel,
    radius_weights: Floats,
    cases: Sequence[Case],
    known: Graph,
    relation_ids: Strings,
    cores: Cores,
    track: Callable[[Sequence[Case]], Iterable[Case]] = iter,
) -> Evaluation:
    """The model beside the popularity baseline. `track` may show the progress."""
    popularity = Popularity(known, len(relation_ids))

    def figures(case: Case, distances: Floats) -> tuple[Figures, Figures, Figures]:
        sets = (
            set_figures(case, distances, radius_for(case, distances, radius_weights))
            if len(radius_weights)
            else ()
        )
        return rank_figures(case, distances), rank_figures(case, -popularity.of(case.query)), sets

    rows = [row for _, row in zip(track(cases), measure(model, cases, figures, cores), strict=True)]
    ours, baseline, sets = zip(*rows, strict=True)
    return Evaluation(
        **dict(_score_table(cases, ours, relation_ids)),
        baseline=_score_table(cases, baseline, relation_ids),
        auto_radius=_set_table(cases, sets) if len(radius_weights) else None,
    )


def _averaged(groups: list[str], figures: Iterable[Figures]) -> tuple[dict[str, Figures], Figures]:
    """The mean of each group's figures, and the unweighted mean of those."""
    rows = defaultdict(list)
    for group, row in zip(groups, figures, strict=True):
        rows[group].append(row)
    means = {group: tuple(np.mean(rows[group], 0).tolist()) for group in rows}
    return means, tuple(np.mean(list(means.values()), 0).tolist()) if means else ()


def _score_table(cases: Sequence[Case], figures: Sequence[Figures], relation_ids: Strings) -> ScoreTable:
    def scores(row: Figures, queries: int) -> Scores:
        return Scores(mrr=row[0], hits1=row[1], hits3=row[2], hits10=row[3], queries=queries)

    shapes = [case.shape for case in cases]
    one_hop = {
        place: relation_ids[case.query.relation // 2]
        for place, case in enumerate(cases)
        if isinstance(case.query, Projection) and isinstance(case.query.input, Anchor)
    }
    by_shape, mean = _averaged(shapes, figures)
    by_relation, _ = _averaged(list(one_hop.values()), (figures[place] for place in one_hop))
    shape_counts, relation_counts = Counter(shapes), Counter(one_hop.values())
    return ScoreTable(
        shapes={shape: scores(row, shape_counts[shape]) for shape, row in by_shape.items()},
        mean=scores(mean, len(cases)),
        relations={name: scores(by_relation[name], count) for name, count in relation_counts.most_common()},
    )


def _set_table(cases: Sequence[Case], figures: Iterable[Figures]) -> SetTable:
    def scores(row: Figures) -> SetScores:
        return SetScores(precision=row[0], recall=row[1], f1=row[2])

    by_shape, mean = _averaged([case.shape for case in cases], figures)
    return SetTable(shapes={shape: scores(row) for shape, row in by_shape.items()}, mean=scores(mean))


def measure(
    model: BoxModel, cases: Sequence[Case], function: Callable[[Case, Floats], Result], cores: Cores
) -> Iterator[Result]:
    """For each case in turn, a function of every entity's distance to the nearest of its boxes."""
    points, alpha = model.entities, model.architecture.alpha
    everyone = torch.arange(len(points), dtype=torch.int32, device=points.device)

    def measure_some(some: Sequence[Case]) -> list[Result]:
        branches = [to_dnf(case.query) for case in some]
        boxes = model.embed([branch for query in branches for branch in query])
        distances = candidate_distances(points, everyone.expand(len(boxes.center), -1), boxes, alpha)
        by_case = np.split(distances.cpu().numpy(), np.cumsum([len(query) for query in branches[:-1]]))
        return [function(case, rows.min(0)) for case, rows in zip(some, by_case, strict=True)]

    size, workers = max(8, _PAIRS_AT_ONCE // len(points)), 1 if points.is_cuda else cores.count
    chunks = [cases[start : start + size] for start in range(0, len(cases), size)]
    for start in range(0, len(chunks), workers):
        for results in cores.map(measure_some, chunks[start : start + workers]):
            yield from results
