"""An evaluation as plain text, with a verdict."""

import math
from collections.abc import Iterable

from query2box.model.manifest import Evaluation, Scores, Validation
from query2box.model.printable import printable

UNMEASURED = "Accuracy is unmeasured: too few facts could be held out. Treat every prediction as a guess."
_KEY = "MRR is the mean of 1 / an answer's rank. Shapes count hops (p), intersections (i) and unions (u)."
_MOST_RELATIONS = 15
_FEW_QUERIES = 200


def scorecard(evaluation: Evaluation | None) -> str:
    if evaluation is None:
        return UNMEASURED
    baseline, sets = evaluation.baseline, evaluation.auto_radius
    heading = ["queries", "MRR", "Hits@1", "Hits@3", "Hits@10", "baseline MRR"]
    shapes = [_row(name, scores, baseline.shapes[name]) for name, scores in evaluation.shapes.items()]
    shapes.append(_row("mean", evaluation.mean, baseline.mean))
    if sets:
        for row, scores in zip(shapes, [*sets.shapes.values(), sets.mean], strict=True):
            row += _percents([scores.precision, scores.recall, scores.f1])
    if evaluation.negation_mean and baseline.negation_mean:
        shapes.append(_row("mean with not", evaluation.negation_mean, baseline.negation_mean))
    parts = [_aligned([["shape", *heading, *(["auto P", "auto R", "auto F1"] if sets else [])], *shapes])]
    if missing := [_row(count, scores, scores)[:-1] for count, scores in evaluation.missing.items()]:
        parts.append(_aligned([["facts missing", *heading[:-1]], *missing]))

    relations = [
        [*_row(name, scores, theirs := baseline.relations[name]), "yes" if _beats(scores, theirs) else "no"]
        for name, scores in evaluation.relations.items()
    ]
    if relations:
        parts.append(_aligned([["relation (one hop)", *heading, "beats it"], *relations[:_MOST_RELATIONS]]))
    if len(relations) > _MOST_RELATIONS:
        parts[-1] += (
            f"\n... and {len(relations) - _MOST_RELATIONS:,} more relations: `evaluate --json` has all."
        )
    lines = [
        f"Method '{evaluation.method}', in percent, on hidden answers. The baseline ranks by popularity.",
        _KEY,
    ]
    if sets:
        lines.append("auto: the precision, recall and F1 of radius 'auto', with known answers counted too.")
    if odds := evaluation.calibration:
        lines.append(
            f"Probabilities, on {odds.queries:,} ordinary queries: calibration error {odds.error:.3f}, "
            f"Brier score {odds.brier:.4f} against a constant's {odds.constant_brier:.4f}."
        )
    if isinstance(evaluation, Validation) and (beam := evaluation.beam):
        lines.append(f"Method 'beam' has MRR {100 * beam.mean.mrr:.1f}: see `evaluate --method beam`.")
    if isinstance(evaluation, Validation) and evaluation.measured_on:
        lines.append(
            f"These figures are those of model {evaluation.measured_on}: too few facts are new since."
        )
    return "\n\n".join([*parts, "\n".join([*lines, verdict(evaluation)])])


def verdict(evaluation: Evaluation) -> str:
    ours, theirs, queries = evaluation.mean.mrr, evaluation.baseline.mean.mrr, evaluation.mean.queries
    figures = f"(MRR {100 * ours:.1f} against {100 * theirs:.1f})"
    rough = f" With {queries} queries, the figures are rough." if queries < _FEW_QUERIES else ""
    if _beats(evaluation.mean, evaluation.baseline.mean):
        return f"The model beats the baseline {figures}.{rough}"
    return (
        f"The model is no better than the baseline {figures}, or too little to tell. Do not rely on its "
        f"predictions: train for longer or on more facts, or use method 'exact'.{rough}"
    )


def _beats(ours: Scores, theirs: Scores) -> bool:
    """By a tenth, and by more than twice what chance would give on so many queries."""
    chance = 2 * math.sqrt(theirs.mrr * (1 - theirs.mrr) / ours.queries)
    return ours.mrr > theirs.mrr + max(chance, 0.1 * theirs.mrr)


def _row(name: str, scores: Scores, baseline: Scores) -> list[str]:
    name = name if len(name) <= 48 else "..." + name[-45:]
    figures = scores.mrr, scores.hits1, scores.hits3, scores.hits10, baseline.mrr
    return [printable(name), f"{scores.queries:,}", *_percents(figures)]


def _percents(figures: Iterable[float]) -> list[str]:
    return [f"{100 * figure:.1f}" for figure in figures]


def _aligned(rows: list[list[str]]) -> str:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join("  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]) for row in rows)
