"""What `evaluate` scores: the queries of a file, or queries sampled from a file of unseen facts."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from query2box.model.dnf import check_boxable
from query2box.model.errors import InputError, QueryError, SettingError, quoted
from query2box.model.graph import Graph, build_graph, contains
from query2box.model.limits import Limits
from query2box.model.query import has_negation
from query2box.model.request import parse_json, parse_request
from query2box.model.resolve import resolve
from query2box.model.trained import TrainedModel
from query2box.training.cases import SHAPES_OF, Case, Split
from query2box.training.evaluation import Exam
from query2box.training.matching import as_arrow, positions_among
from query2box.training.methods import MethodName
from query2box.training.reading.graph import read_facts
from query2box.training.reading.options import ReadOptions
from query2box.training.reading.text import error_at, read_text

_NO_PROOF = 99  # missing facts
_PAIRS_A_SHAPE = {"box": 20_000_000, "beam": 4_000_000}  # of a query and an entity, where no limit is given


class _Line(BaseModel):
    shape: str = "all"
    query: object
    nodes: object = Field(default_factory=dict)
    known: int | None = None
    hard: list[str]


def known_graph(model: TrainedModel, split: Literal["test", "valid"]) -> Graph:
    if split == "test":
        return model.graph
    if model.training.learned_valid:
        raise SettingError(
            "--split valid: this model went on to learn from its held-out facts, so they are not hidden. "
            "Leave the file out to see the figures from before that."
        )
    return model.train_graph()


def read_exam(
    path: Path, model: TrainedModel, known: Graph, method: MethodName, limit: int | None, options: ReadOptions
) -> Exam:
    """`limit` takes a fixed sample of each shape."""
    lines = defaultdict(list)
    for number, line in _lines(path, options.encoding):
        lines[line.shape].append((number, line))
    cases, counts = [], Counter[str]()
    for numbered in lines.values():
        for place in sorted(np.random.default_rng(0).permutation(len(numbered))[:limit]):
            number, line = numbered[place]
            try:
                case = _case(line, model, known, method)
            except QueryError as error:
                raise error_at(path, number, str(error)) from None
            if case is None:
                counts["have 'not', which only --method beam can answer, and were left out"] += 1
                continue
            cases.append(case)
            if not len(case.hard):
                counts["have no hard answer, and count only for calibration"] += 1
            if line.known not in (None, len(case.known)):
                counts["disagree with the model on how many answers are known: check --split"] += 1
    notes = [f"{count:,} queries {what}." for what, count in counts.items()]
    hard = [case for case in cases if len(case.hard)]
    return _nonempty(
        path, Exam(hard, cases if len(hard) < len(cases) else [], known, None, notes, known is model.graph)
    )


def sample_exam(
    path: Path,
    model: TrainedModel,
    known: Graph,
    method: MethodName,
    limit: int | None,
    options: ReadOptions,
    queries: Exam | None = None,
) -> Exam:
    """With `queries`, those are what is ranked, and the facts serve for the other figures."""
    table = read_facts(path, options, as_arrow(model.entities.ids))
    names = {"head": model.entities, "relation": model.relations, "tail": model.entities}
    facts = np.column_stack([positions_among(names[role].ids, table[role]) for role in names])
    named = facts[(facts >= 0).all(1)]
    hidden = named[~known.holds(named)]
    counts = {
        "name an entity or relation that the model lacks": len(facts) - len(named),
        "are known to the model, so they cannot count as hidden": len(named) - len(hidden),
    }
    notes = [f"{count:,} facts {what}, and were left out." for what, count in counts.items() if count]
    if not len(hidden):
        return _nonempty(path, Exam([], [], known, None, notes))
    whole = build_graph(np.concatenate([known.facts(), hidden]), len(model.entities), len(model.relations))
    split, shapes, rng = Split(known, whole, hidden), SHAPES_OF[method], np.random.default_rng(0)
    count = limit or min(1000, max(50, _PAIRS_A_SHAPE[method] // len(model.entities)))
    ordinary = list(split.ordinary_cases(shapes, count, rng))
    if queries is None:
        cases = split.hard_cases(dict.fromkeys(shapes, count) | {"1p": limit or 20 * count}, rng)
        return Exam(cases, ordinary, known, split, notes, known is model.graph)
    if not all(split.missing_facts(case).max() < _NO_PROOF for case in queries.cases):
        raise InputError(f"{path}: these are not all the facts that the queries' hard answers need.")
    return Exam(queries.cases, ordinary, known, split, queries.notes + notes, queries.is_fresh)


def _lines(path: Path, encoding: str | None) -> Iterator[tuple[int, _Line]]:
    for number, text in enumerate(read_text(path, encoding).split("\n"), 1):
        try:
            if text.strip():
                yield number, _Line.model_validate(parse_json(text.strip()))
        except QueryError as error:
            raise error_at(path, number, f"{error} Each line is one query; for facts, use --facts.") from None
        except ValidationError as error:
            fault = error.errors()[0]
            cause = f"{quoted(str(fault['loc'][0]))}: {fault['msg']}. " if fault["loc"] else ""
            raise error_at(path, number, cause + 'A line is {"shape", "query", "hard": [ids]}.') from None


def _case(line: _Line, model: TrainedModel, known: Graph, method: MethodName) -> Case | None:
    request, limits = parse_request({"query": line.query, "nodes": line.nodes}), Limits()
    query = resolve(request, model.entities, model.relations, limits)
    if method == "box":
        if has_negation(query):
            return None
        check_boxable(query, limits)
    hard = np.unique(np.array([model.entities.position(id, "hard") for id in line.hard], np.int32))
    found = known.answers(query)
    if len(seen := hard[contains(found, hard)]):
        raise QueryError(
            "not_hidden",
            f"the model's known facts already give {quoted(model.entities.ids[seen[0]])}, so it cannot count "
            "as hidden. For queries made from the valid facts, add --split valid.",
        )
    return Case(line.shape, query, found, hard)


def _nonempty(path: Path, exam: Exam) -> Exam:
    if not exam.cases:
        raise InputError(" ".join([f"{path}: there is nothing to score.", *exam.notes]))
    return exam
