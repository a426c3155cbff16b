"""The builder, the engine, results and `train`, as a Python user calls them."""

import re
import subprocess
import sys
from functools import reduce
from operator import or_
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings

import query2box
from query2box import (
    Engine,
    InputError,
    ModelError,
    Query,
    QueryError,
    SettingError,
    any_of,
    entity,
    train,
)
from query2box.model.request import parse_request
from tests import strategies
from tests.made_up import PEOPLE

RESIDENTS = entity("city1").inverse("lives_in")
IMAGE = "<img src=x onerror=alert(1)>"
FACTS = [("ann", "knows", 7), (7, "knows", "bo"), ("bo", "likes", "ann"), ("ann", "likes", "bo")]


@pytest.fixture(scope="module")
def engine(model_folder):
    return Engine.load(str(model_folder))


def test_the_public_names():
    assert query2box.__all__ == [
        *("Answer", "AsyncClient", "AuthenticationError", "Client", "Engine", "InputError", "Limits"),
        *("ModelError", "NotFoundError", "Query", "Query2BoxError", "QueryError", "Result", "ServiceError"),
        *("SettingError", "TrainingError", "UnavailableError", "all_of", "any_of", "entity", "train"),
    ]
    assert [getattr(query2box, name).__name__ for name in dir(query2box)] == query2box.__all__
    assert not hasattr(query2box, "nothing")


def test_the_client_imports_nothing_heavy():
    script = "import sys; from query2box import AsyncClient, Client, entity; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "httpx" in loaded
    assert not {"torch", "numba", "numpy", "faiss", "pyarrow", "fastapi", "rdflib", "pandas"} & set(loaded)


def test_the_builder_writes_the_wire_format():
    a, b = strategies.entity("a"), strategies.entity("b")
    query = (entity("a") | entity("b")).inverse("r") & ~entity("b")
    expected = strategies.intersect(
        strategies.project("r", strategies.union(a, b), True), strategies.negate(b)
    )
    assert query.to_dict() == expected
    assert query == any_of(["a", "b"]).inverse("r") - ~~entity("b")
    assert entity("a").follow("r").to_dict() == {"op": "project", "relation": "r", "input": a}


@settings(max_examples=25)
@given(strategies.requests(negation=True))
def test_a_query_prints_as_the_python_that_builds_it(request):
    shared = repr(Query(parse_request(request).nodes["shared"]))
    source = repr(Query(parse_request(request).query)).replace("'shared'", f"({shared})")
    assert strategies.query_of({"query": eval(source).to_dict()}) == strategies.query_of(request)


def test_a_long_chain_of_unions_is_one_operator(engine):
    everyone = reduce(or_, (entity(f"person{number}") for number in range(PEOPLE)))
    assert engine.query(everyone, method="exact").known_total == PEOPLE


def test_what_was_found_starts_a_query(engine):
    assert entity(engine.find_entities("new york")[0]) == entity("city1")
    residents = engine.sparql("SELECT ?x { ?x <lives_in> <city1> }", "exact")
    assert any_of(residents) == any_of(residents.ids)


def test_slips_are_caught(engine):
    for slip, kind, words in [
        (lambda: RESIDENTS and RESIDENTS, TypeError, "&"),
        (lambda: RESIDENTS | "city1", TypeError, "unsupported operand"),
        (lambda: entity(7157), TypeError, "'7157'"),
        (lambda: any_of([]), QueryError, "at least one"),
        (lambda: engine.query(~RESIDENTS), QueryError, "plain input"),
        (lambda: engine.query(RESIDENTS, topk=3), QueryError, "Did you mean 'top_k'"),
        (lambda: engine.query("SELECT ?x {}"), QueryError, "sparql()"),
    ]:
        with pytest.raises(kind, match=re.escape(words)):
            slip()


def test_every_form_of_a_request_gets_the_same_answers(engine):
    body = {"query": RESIDENTS.to_dict(), "top_k": 4, "types": ["firm"]}
    expected = engine.answer(parse_request(body)).answers
    assert list(engine.query(RESIDENTS, top_k=4, types="firm", radius=None)) == expected
    assert list(engine.query(body["query"], top_k=np.int64(4), types=pd.Series(["firm"]))) == expected
    assert list(engine.query(body | {"top_k": 9}, top_k=4)) == expected
    first, unknown, malformed, last = engine.query_many(
        [RESIDENTS, entity("nobody"), 5, parse_request(body)], top_k=4, types=iter(["firm"])
    )
    assert first.answers == last.answers == expected
    assert (unknown.code, malformed.code) == ("unknown_entity", "invalid_value")


def test_a_result_is_a_data_frame(engine):
    result = engine.query(RESIDENTS, top_k=3)
    frame, empty = result.to_pandas(), engine.query(RESIDENTS, among=[]).to_pandas()
    assert list(frame["id"]) == result.ids
    assert list(frame["distance"]) == [answer.distance for answer in result]
    assert list(frame) == list(empty) == ["id", "label", "known", "probability", "distance"]


def test_a_label_stays_text_in_a_notebook_and_a_terminal(engine):
    result = engine.query(RESIDENTS, top_k=60)
    result[0].label, result[1].label = IMAGE, "\x1b[2J"
    page = ElementTree.fromstring(result._repr_html_())
    assert IMAGE in [cell.text for cell in page.iter("td")]
    assert len(list(page.iter("tr"))) == 51
    assert "60 answers" in page.findtext("p")
    assert r"\x1b[2J" in repr(result)


ROLES = ["head", "relation", "tail"]
AS_TEXT = [tuple(map(str, fact)) for fact in FACTS]


@pytest.mark.parametrize(
    ("graph", "columns"),
    [
        (iter(FACTS), None),
        (
            pd.DataFrame(FACTS, columns=["a", "b", "c"])[["c", "a", "b"]].assign(notes=[{}, 1, [], ""]),
            ["a", "b", "c"],
        ),
        *(
            pytest.param(graph, None, marks=pytest.mark.slow)
            for graph in [
                [dict(zip(ROLES, fact, strict=True)) for fact in FACTS],
                np.array(AS_TEXT),
                pd.DataFrame([*FACTS, ("ann", "likes", pd.NA)]),
                pa.table(list(zip(*AS_TEXT, strict=True)), ["subject", "predicate", "object"]),
            ]
        ),
    ],
)
def test_train_takes_rows_and_data_frames(graph, columns, capsys):
    types = {"ann": ["person", "chef"], "bo": "person"}
    labels = pd.DataFrame({"number": [7], "word": ["Seven"]}) if columns else {7: "Seven"}
    engine = train(graph, steps=1, columns=columns, labels=labels, types=types)
    assert "Accuracy is unmeasured" in capsys.readouterr().err
    assert engine.info().facts == len(FACTS)
    assert [(a.id, a.label) for a in engine.query(entity("ann").follow("knows"), method="exact")] == [
        ("7", "Seven")
    ]
    assert [engine.entity(id).types for id in types] == [["chef", "person"], ["person"]]


def test_train_names_mistakes_in_pythons_terms(model_folder, town):
    for arguments, options, kind, words in [
        ([[("a", "r", "b"), ("a", "r")]], {}, InputError, "graph, row 2: expected (head, relation, tail)"),
        ([["abc"]], {}, InputError, "graph, row 1"),
        ([[]], {}, InputError, "graph: the file holds no facts"),
        ([None], {}, InputError, "not NoneType"),
        ([pd.DataFrame(FACTS, columns=["a", "b", "c"])], {}, InputError, "with columns="),
        ([str(town), model_folder], {}, ModelError, "overwrite=True"),
        ([FACTS], {"preset": "quick"}, SettingError, "fast, best, paper"),
        ([FACTS], {"minutes": 0}, SettingError, "above 0"),
    ]:
        with pytest.raises(kind, match=re.escape(words)):
            train(*arguments, **options)
