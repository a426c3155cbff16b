import gzip
import json

import numpy as np
import pytest
import torch

from query2box.model.calibration import NO_CURVE
from query2box.model.engine import Engine
from query2box.model.errors import InputError
from query2box.model.folder import load_model
from query2box.model.graph import build_graph
from query2box.model.manifest import Architecture
from query2box.model.operators import empty_model
from query2box.model.query import Anchor, Projection, union
from query2box.model.request import parse_request
from query2box.model.strings import Strings
from query2box.training.answer_sets import set_figures
from query2box.training.cases import Case
from query2box.training.cores import all_cores
from query2box.training.evaluation import Exam, evaluate, filtered_ranks
from query2box.training.exams import known_graph, read_exam, sample_exam
from query2box.training.methods import BoxMethod, method_of
from query2box.training.reading.options import ReadOptions
from query2box.training.scorecard import scorecard
from tests.made_up import read_rows, write_rows
from tests.strategies import entity, intersect, negate, project


def case(known, hard, shape="1p", query=None):
    return Case(shape, query, np.array(known, np.int32), np.array(hard, np.int32))


@pytest.fixture(scope="module")
def model(model_folder):
    return load_model(model_folder)


def exam_of(model, tmp_path, lines, split="test", limit=None, method="box"):
    (path := tmp_path / "queries.jsonl").write_text("\n".join(map(json.dumps, lines)))
    return read_exam(path, model, known_graph(model, split), method, limit, ReadOptions())


def figures_of(model, exam, method):
    ranking, curve = method_of(model, method, model.graph, torch.device("cpu"))
    with all_cores() as cores:
        return evaluate(ranking, exam, curve, model.links.exposure, model.relations.ids, cores)


def homes(town, split):
    rows = [row for row in read_rows(town / f"{split}.tsv") if row[1] == "lives_in"]
    return [
        {"shape": "1p", "query": project("lives_in", entity(who)), "known": 0, "hard": [city]}
        for who, _, city in rows
    ]


def test_a_rank_ignores_other_answers_and_shares_ties():
    distances = np.array([0, 1, 2, 3, 3, 3, 9], np.float32)
    assert filtered_ranks(distances, case([0], [2, 3, 6])).tolist() == [2, 3, 4]
    assert filtered_ranks(np.zeros(101, np.float32), case([], [7])).tolist() == [51]


def test_set_figures_count_known_and_hard_answers():
    figures = set_figures(case([0], [2, 4, 5]), np.arange(6, dtype=np.float32), radius=2)
    assert figures == pytest.approx((2 / 3, 2 / 4, 4 / 7))


def test_means_go_over_answers_then_queries_then_shapes():
    boxes = empty_model(Architecture(dim=1, alpha=0.2, width=2, operators="paper"), 6, 1)
    boxes.entities.copy_(torch.tensor([[0], [1], [3], [7], [15], [31]]))
    boxes.relations.zero_()
    hop, either = Projection(0, Anchor(0)), union([Anchor(0), Anchor(5)])
    cases = [case([], [0, 4], query=hop), case([0], [2], query=hop), case([], [1], "2u", either)]
    with all_cores() as cores:
        graph = build_graph(np.array([[1, 0, 4]], np.int32), 6, 1)
        figures = evaluate(
            BoxMethod(boxes), Exam(cases, [], graph, None), NO_CURVE, np.zeros(2), Strings.of(["r"]), cores
        )
    one_hop = ((1 + 1 / 4) / 2 + 1 / 2) / 2  # ranks 1 and 4, then 2; the union's answer ranks 3
    assert figures.relations["r"].mrr == figures.shapes["1p"].mrr == pytest.approx(one_hop)
    assert figures.mean.mrr == pytest.approx((one_hop + 1 / 3) / 2)
    assert (figures.mean.hits1, figures.mean.hits3) == pytest.approx((0.25 / 2, (0.75 + 1) / 2))
    # By popularity, entity 4 leads, then entity 1, and the others tie.
    assert figures.baseline.shapes["1p"].mrr == pytest.approx(((1 / 3.5 + 1) / 2 + 1 / 4) / 2)
    assert "no better than the baseline" in scorecard(figures)


def test_evaluation_scores_what_the_engine_returns(model, town, tmp_path):
    engine, lines = Engine(model, device="cpu"), homes(town, "test")[:20]
    ranks, f1 = [], []
    for line in lines:
        ranked, chosen = (
            [
                answer.id
                for answer in engine.answer(parse_request({"query": line["query"], **options})).answers
            ]
            for options in ({"top_k": 10_000}, {"radius": "auto"})
        )
        ranks.append(1 + ranked.index(line["hard"][0]))
        f1.append(2 * (line["hard"][0] in chosen) / (1 + len(chosen)))
    figures = figures_of(model, exam_of(model, tmp_path, lines), "box")
    assert figures.mean.mrr == pytest.approx(np.mean(1 / np.array(ranks)))
    assert figures.auto_radius.mean.f1 == pytest.approx(np.mean(f1))


def test_known_facts_are_never_scored_as_hidden(model, town, tmp_path):
    with pytest.raises(InputError, match=r"queries\.jsonl, line 1: .*--split valid"):
        exam_of(model, tmp_path, homes(town, "valid"))
    assert not exam_of(model, tmp_path, homes(town, "valid"), split="valid").notes
    with pytest.raises(InputError, match="known to the model"):
        sample_exam(town / "train.tsv", model, model.graph, "box", None, ReadOptions())


def test_sampled_queries_need_the_given_facts_and_the_rest_is_counted(model, town, tmp_path):
    unseen = read_rows(town / "test.tsv")
    path = write_rows(
        tmp_path / "f.tsv", [*unseen, ("stranger", "knows", "person1"), ("city0", "in_region", "region0")]
    )
    exam = sample_exam(path, model, model.graph, "box", None, ReadOptions())
    assert [note[:7] for note in exam.notes] == ["1 facts"] * 2
    assert len({case.shape for case in exam.cases}) == 9
    assert sum(len(case.hard) for case in exam.cases if case.shape == "1p") == 2 * len(unseen)


def test_limit_is_a_fixed_sample_and_what_is_left_out_is_said(model, town, tmp_path):
    lines = homes(town, "test")
    lines.append(lines[0] | {"shape": "2in", "query": intersect(lines[0]["query"], negate(entity("city0")))})
    first, second = (exam_of(model, tmp_path, lines, limit=5) for _ in range(2))
    assert [case.query for case in first.cases] == [case.query for case in second.cases]
    assert len(first.cases) == 5
    assert "'not'" in first.notes[0]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_query_file_may_come_from_windows(model, town, tmp_path, encoding):
    text = "\r\n\r\n".join(map(json.dumps, homes(town, "test")[:3]))
    (path := tmp_path / "q.jsonl.gz").write_bytes(gzip.compress(text.encode(encoding)))
    assert len(read_exam(path, model, model.graph, "box", None, ReadOptions()).cases) == 3


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"hard": "city0"}, "'hard'"),
        ({"hard": ["atlantis"]}, "No entity 'atlantis'"),
        ({"query": {}}, "'op'"),
    ],
)
def test_a_bad_line_is_named(model, town, tmp_path, change, words):
    good = homes(town, "test")[0]
    with pytest.raises(InputError, match=rf"queries\.jsonl, line 2: .*{words}"):
        exam_of(model, tmp_path, [good, good | change])


@pytest.mark.parametrize("count", [0.0, "0"])  # as data frames and spreadsheets write it
def test_a_count_need_not_be_a_json_integer(model, town, tmp_path, count):
    exam = exam_of(model, tmp_path, [homes(town, "test")[0] | {"known": count}])
    assert (len(exam.cases), exam.notes) == (1, [])


def test_beam_is_scored_as_the_engine_ranks_with_negation_apart(model, town, tmp_path):
    engine, lines = Engine(model, device="cpu"), homes(town, "test")[:10]
    lines += [
        line | {"shape": "2in", "query": intersect(line["query"], negate(entity("firm0")))}
        for line in lines[:4]
    ]
    requests = [parse_request({"query": line["query"], "method": "beam", "top_k": 1000}) for line in lines]
    ranked = [[answer.id for answer in engine.answer(request).answers] for request in requests]
    reciprocals = [1 / (1 + ids.index(line["hard"][0])) for ids, line in zip(ranked, lines, strict=True)]
    exam = exam_of(model, tmp_path, lines, method="beam")
    figures = figures_of(
        model, sample_exam(town / "test.tsv", model, model.graph, "beam", 5, ReadOptions(), exam), "beam"
    )
    assert (figures.mean.mrr, figures.negation_mean.mrr) == pytest.approx(
        (np.mean(reciprocals[:10]), np.mean(reciprocals[10:]))
    )
    assert {count: scores.queries for count, scores in figures.missing.items()} == {"1": 14}
    assert "calibration error" in scorecard(figures)
    path = write_rows(tmp_path / "few.tsv", read_rows(town / "test.tsv")[-3:])
    with pytest.raises(InputError, match="not all the facts"):
        sample_exam(path, model, model.graph, "beam", 5, ReadOptions(), exam)
