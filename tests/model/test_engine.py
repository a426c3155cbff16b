import time

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from query2box.model.distance import Box, box_distance
from query2box.model.errors import NotFoundError, TimeLimitError
from query2box.model.examples import example_requests
from query2box.model.limits import deadline
from query2box.model.vocabulary import Vocabulary
from tests.made_up import ODD_IDS, read_rows
from tests.model.asking import NAMES, RESIDENTS, ask
from tests.strategies import entity, intersect, plain_answers, project, requests, union


def ids(result):
    return [answer.id for answer in result.answers]


@settings(max_examples=40)
@given(body=requests(**NAMES, negation=True))
def test_exact_answers_are_those_of_the_train_and_valid_facts(engine, facts, body):
    result = ask(engine, **body, method="exact", top_k=10_000)
    assert ids(result) == sorted(plain_answers(facts, body))
    assert (result.known_total, result.truncated) == (len(result.answers), False)


@settings(max_examples=40)
@given(body=requests(**NAMES))
def test_box_answers_follow_from_the_explained_boxes(engine, facts, body):
    result, known = ask(engine, **body, explain=True), plain_answers(facts, body)
    boxes = Box(*(torch.tensor([getattr(box, part) for box in result.boxes]) for part in Box._fields))
    table = box_distance(torch.tensor(engine.model.points)[:, None], boxes, engine.info().alpha).numpy()
    distances = [answer.distance for answer in result.answers]
    assert distances == pytest.approx(np.sort(table.min(1))[:10], abs=1e-4)
    for answer in result.answers:
        assert answer.distance == pytest.approx(
            table[engine.model.entities.ids.find(answer.id), answer.branch], abs=1e-4
        )
        assert answer.known == (answer.id in known)
    assert result.known_total == len(known)


def scrambled(node, random):
    if isinstance(node, str) or node["op"] == "entity":
        return node
    if "input" in node:
        return node | {"input": scrambled(node["input"], random)}
    inputs = [scrambled(source, random) for source in [*node["inputs"], random.choice(node["inputs"])]]
    random.shuffle(inputs)
    return node | {"inputs": [node | {"inputs": inputs[:2]}, *inputs[2:]]}


@settings(max_examples=60)
@given(body=requests(**NAMES), random=st.randoms())
def test_order_repetition_and_nesting_change_nothing(engine, body, random):
    first = ask(engine, **body, explain=True)
    second = ask(engine, scrambled(body["query"], random), nodes=body["nodes"], explain=True)
    assert (first.answers, first.boxes) == (second.answers, second.boxes)


def test_facts_that_training_never_saw_are_predicted(engine, town):
    hidden = [(head, tail) for head, relation, tail in read_rows(town / "test.tsv") if relation == "lives_in"]
    best = [ask(engine, project("lives_in", entity(person)), top_k=1).answers[0] for person, _ in hidden]
    assert not any(answer.known for answer in best)
    assert np.mean([answer.id == city for answer, (_, city) in zip(best, hidden, strict=True)]) > 0.8


def test_filters_apply_before_top_k(engine):
    everyone = ask(engine, RESIDENTS, top_k=10_000).answers
    among = ["firm3", "city2", *ids(ask(engine, RESIDENTS, method="exact", top_k=2))]
    for options, wanted in [
        ({"exclude_known": True}, lambda answer: not answer.known),
        ({"types": ["firm", "city"]}, lambda answer: answer.id.startswith(("firm", "city"))),
        ({"among": among}, lambda answer: answer.id in among),
        ({"among": among, "types": ["person"], "exclude_known": True}, lambda answer: False),
        ({"among": []}, lambda answer: False),
    ]:
        assert ask(engine, RESIDENTS, **options).answers == list(filter(wanted, everyone))[:10]
    assert ask(engine, RESIDENTS, among=among).known_total == 2
    assert ids(ask(engine, RESIDENTS, among=among, method="exact")) == among[2:]
    assert ask(engine, RESIDENTS, method="exact", exclude_known=True).answers == []


def test_truncated_says_that_top_k_cut_a_set_short(engine):
    radius = ask(engine, RESIDENTS, top_k=7).answers[-1].distance
    whole, cut = (ask(engine, RESIDENTS, radius=radius, top_k=k) for k in (7, 6))
    assert (len(whole.answers), whole.truncated, whole.radius) == (7, False, radius)
    assert (len(cut.answers), cut.truncated) == (6, True)
    assert len(ask(engine, RESIDENTS, radius=1e300).answers) == engine.info().entities
    assert ask(engine, RESIDENTS, method="exact").truncated
    assert not ask(engine, RESIDENTS).truncated


def test_the_auto_radius_fits_small_and_large_answer_sets(engine):
    one = ask(engine, project("based_in", "@firm5"), radius="auto")
    many = ask(engine, RESIDENTS, radius="auto")
    assert ids(one) == ["city5"]
    residents = {f"person{number}" for number in range(1, 720, 24)}
    assert len(residents & set(ids(many))) / len(residents | set(ids(many))) > 0.8
    assert ask(engine, RESIDENTS, radius=many.radius).answers == many.answers


def test_a_long_list_of_anchors_works(engine):
    people = [entity(f"person{number % 720}") for number in range(3000)]
    assert ask(engine, project("lives_in", union(*people)), method="exact").known_total == 24
    assert len(ask(engine, intersect(*people)).answers) == 10


def test_the_engine_gives_up_at_a_deadline(engine):
    with deadline(time.monotonic() - 1), pytest.raises(TimeLimitError):
        ask(engine, RESIDENTS)


def test_every_example_has_a_known_answer_but_the_one_about_a_missing_fact(engine):
    examples = example_requests(engine.model)
    unknown = [title for title, body in examples.items() if not ask(engine, **body).known_total]
    assert unknown == ["A fact that the graph lacks"]


@pytest.mark.parametrize(
    ("text", "first"),
    [
        *[(text, "city0") for text in ("zurich", "ZÜRICH", "Zurih")],
        *[(text, "city1") for text in ("york new", "york")],
        *[(id, id) for id in ("person17", *ODD_IDS)],
        ("sao paulo", ODD_IDS[3]),
    ],
)
def test_search_forgives_case_accents_and_typos(engine, text, first):
    assert engine.catalog.find_entities(text).entities[0].id == first


def test_an_id_may_be_typed_with_combining_accents(engine):
    assert engine.catalog.entity("http://e.org/Sa\u0303o_Paulo").id == ODD_IDS[3]


def test_search_finds_nothing_for_nonsense(engine):
    assert engine.catalog.find_entities("qqqxxzzj").entities == []


def test_an_entity_lists_its_facts_by_relation_in_pages(engine, facts):
    residents = sorted(head for head, *rest in facts if rest == ["lives_in", "city0"])
    details = engine.catalog.entity("city0", relation="lives_in", limit=4, offset=3)
    [group] = details.facts
    assert (details.label, details.types) == ("Zürich", ["city"])
    assert (group.label, group.inverse, group.count) == ("resides in", True, len(residents))
    assert [name.id for name in group.entities] == residents[3:7]
    with pytest.raises(NotFoundError, match=r"Did you mean 'city0'\? Its label is 'Zürich'"):
        engine.catalog.entity("Zürich")


def test_relations_come_with_counts_and_accuracy(engine, facts):
    relations = {relation.id: relation for relation in engine.catalog.find_relations().relations}
    assert {id: relation.facts for id, relation in relations.items()} == {
        id: sum(fact[1] == id for fact in facts) for id in {fact[1] for fact in facts}
    }
    assert relations["lives_in"].accuracy.mrr > relations["lives_in"].baseline.mrr
    assert relations["based_in"].accuracy is None


def test_a_name_that_starts_with_the_words_comes_before_one_that_holds_them():
    labels = ["Amelia, autosomal recessive", "Autosomal recessive inheritance"]
    assert Vocabulary.build("entity", ["a", "b"], labels, [[], []]).search("autosomal recessive", 2) == [1, 0]
