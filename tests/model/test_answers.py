"""What users get from `beam`, with `explain`, and as `probability`."""

from math import prod

import numpy as np
import pytest
import torch
from hypothesis import given, settings

from query2box.model.distance import BoxUnion
from query2box.model.engine import Engine
from query2box.model.errors import QueryError
from query2box.model.limits import Limits
from tests.app.untrained import numbered, write_untrained
from tests.made_up import read_rows
from tests.model.asking import NAMES, RESIDENTS, ask
from tests.strategies import entity, intersect, negate, plain_answers, project, requests, union


def triples(answer):
    return [(fact.head, fact.relation, fact.tail) for fact in answer.evidence]


@settings(max_examples=25)
@given(body=requests(**NAMES, negation=True))
def test_known_answers_come_first_and_evidence_proves_each_answer(engine, facts, body):
    known = sorted(plain_answers(facts, body))
    answers = ask(engine, **body, method="beam", explain=True, top_k=len(known) + 5).answers
    assert [(answer.id, answer.probability) for answer in answers if answer.known] == [
        (id, 1) for id in known
    ]
    guesses = answers[len(known) :]
    assert [answer.score for answer in guesses] == sorted((answer.score for answer in guesses), reverse=True)
    assert all(0 <= answer.probability < 1 for answer in guesses)
    for answer in answers[:5] + guesses:
        assert [fact.known for fact in answer.evidence] == [fact in facts for fact in triples(answer)]
        assert not answer.known or all(fact.known for fact in answer.evidence)
        if "'not'" not in str(body):
            assert answer.id in plain_answers(set(triples(answer)), body)
            assert prod(fact.probability for fact in answer.evidence) == pytest.approx(
                answer.score or 1, rel=1e-3
            )


def test_evidence_runs_from_the_anchor_and_names_facts_as_the_graph_does(engine):
    [answer] = ask(
        engine, project("in_region", project("based_in", "@firm0")), method="exact", explain=True
    ).answers
    assert triples(answer) == [("firm0", "based_in", "city0"), ("city0", "in_region", "region0")]
    [first, *_] = ask(
        engine, project("based_in", "@city0", inverse=True), method="exact", explain=True
    ).answers
    assert (triples(first), first.evidence[0].tail_label) == ([("firm0", "based_in", "city0")], "Zürich")


def test_beam_predicts_unseen_facts_and_not_weighs_those_too(engine, town):
    hidden = [(head, tail) for head, relation, tail in read_rows(town / "test.tsv") if relation == "lives_in"]
    cities, firsts, lasts = union(*(entity(f"city{number}") for number in range(24))), [], []
    for person, city in hidden[:20]:
        home = project("lives_in", entity(person))
        firsts.append(ask(engine, home, method="beam").answers[0].id == city)
        elsewhere = ask(engine, intersect(project("lives_in", "@007"), cities, negate(home)), top_k=24)
        plain = {
            a.id: a.score
            for a in ask(
                engine, intersect(project("lives_in", "@007"), cities), method="beam", top_k=24
            ).answers
        }
        kept = {
            answer.id: answer.score / plain[answer.id] for answer in elsewhere.answers if not answer.known
        }
        lasts.append(city == "city0" or min(kept, key=kept.get) == city)
        assert elsewhere.method == "beam"
    assert min(np.mean(firsts), np.mean(lasts)) > 0.8


def test_beam_filters_apply_before_top_k(engine):
    everyone = ask(engine, RESIDENTS, method="beam", top_k=10_000).answers
    among = ["firm3", "city2", everyone[1].id, everyone[50].id]
    for options, wanted in [
        ({"exclude_known": True}, lambda answer: not answer.known),
        ({"types": ["firm", "city"]}, lambda answer: answer.id.startswith(("firm", "city"))),
        ({"among": among}, lambda answer: answer.id in among),
        ({"among": []}, lambda answer: False),
    ]:
        assert ask(engine, RESIDENTS, method="beam", **options).answers == list(filter(wanted, everyone))[:10]


def test_beam_takes_a_long_list_of_anchors(engine):
    people = [entity(f"person{number % 720}") for number in range(3000)]
    result = ask(engine, project("lives_in", union(*people)), method="beam", top_k=30, explain=True)
    assert [len(answer.evidence) for answer in result.answers] == [1] * 30
    assert ask(engine, intersect(*people), method="beam").answers == []


@pytest.mark.parametrize("method", ["box", "beam"])
def test_probabilities_match_how_often_guesses_are_right(engine, town, facts, method):
    """The test file is as large as the valid one, on which they were fitted."""
    unseen, expected, found = set(read_rows(town / "test.tsv")), [], []
    for number in range(0, 720, 3):
        for relation in ("knows", "lives_in"):
            query = project(relation, entity(person := f"person{number}"))
            for answer in ask(engine, query, method=method, exclude_known=True).answers:
                expected.append(answer.probability)
                found.append((person, relation, answer.id) in unseen)
    assert np.mean(expected) == pytest.approx(np.mean(found), abs=0.01)
    assert np.mean(np.square(np.subtract(expected, found))) < 0.95 * np.var(found)


@pytest.mark.parametrize("method", ["box", "beam"])
def test_an_uncalibrated_model_gives_no_probability_for_a_guess(tmp_path, method):
    write_untrained(tmp_path / "m", numbered(30))
    answers = ask(Engine.load(tmp_path / "m"), project("knows", "@e1"), method=method, top_k=30).answers
    assert {(answer.known, answer.probability) for answer in answers} == {(True, 1), (False, None)}


def test_box_does_not_vouch_for_an_entity_just_because_the_query_names_it(engine):
    [stranger] = ask(engine, project("lives_in", "@city2", inverse=True), method="exact", top_k=1).answers
    for named in (entity(stranger.id), union(entity(stranger.id), entity("firm0"))):
        query = intersect(named, RESIDENTS)
        by_box = {answer.id: answer.probability for answer in ask(engine, query).answers}
        by_beam = {answer.id: answer.probability for answer in ask(engine, query, method="beam").answers}
        assert by_box[stranger.id] < 0.1
        assert by_box == pytest.approx({id: by_beam.get(id, 0) for id in by_box}, abs=1e-4)
    alone = ask(engine, entity("city0"), radius="auto").answers
    assert [answer.id for answer in alone] == ["city0"]


def test_more_evidence_than_a_reply_may_hold_is_refused(engine):
    strict = Engine(engine.model, limits=Limits(max_evidence=20))
    query = project("works_at", RESIDENTS)
    assert len(ask(strict, query, method="beam", explain=True, top_k=10).answers) == 10
    with pytest.raises(QueryError, match="Lower 'top_k' to 10"):
        ask(strict, query, method="beam", explain=True, top_k=11)


@pytest.mark.parametrize("index", ["auto", "flat"])
def test_a_search_leaves_the_callers_threads_as_they_were(engine, index):
    before = torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        boxes = BoxUnion(engine.model.points[:1], np.zeros_like(engine.model.points[:1]), np.float32(0.2))
        Engine(engine.model, index).index.propose(boxes, 5, None, exhaustive=False)
        assert torch.get_num_threads() == 3
    finally:
        torch.set_num_threads(before)
