"""A request that cannot be answered as written gets a code, a place and a mend."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from query2box.model.engine import Engine
from query2box.model.errors import QueryError
from query2box.model.request import parse_json, parse_request
from tests.strategies import entity, intersect, negate, project, union

ONE, TWO = entity("city0"), entity("city1")
PEOPLE = [entity(f"person{number}") for number in range(720)]
PAIRS = [union(*PEOPLE[2 * i : 2 * i + 2]) for i in range(30)]
DOUBLING = {f"n{i}": union(project("knows", f"n{i + 1}"), f"n{i + 1}") for i in range(12)} | {"n12": ONE}
ALIASES = {f"n{i}": f"n{i + 1}" for i in range(10_000)}


def chain(length):
    return project("knows", chain(length - 1)) if length else ONE


@pytest.fixture(scope="module")
def answer(model_folder):
    engine = Engine.load(model_folder, device="cpu")
    return lambda body: engine.answer(
        parse_request(parse_json(body if isinstance(body, bytes) else json.dumps(body)))
    )


REFUSALS = [
    (b"", "invalid_json", None, "not valid JSON"),
    (b'{"query": ', "invalid_json", None, "column"),
    (b'{"query": "a", "radius": NaN}', "invalid_json", None, "not valid JSON"),
    (b'{"query": "\xff"}', "invalid_json", None, "UTF-8"),
    (b'{"query": "\\ud800"}', "invalid_json", None, "not valid JSON"),
    (b'{"query":' + b'{"op":"not","input":' * 10_000 + b"1" + b"}" * 10_001, "too_deep", "query", "nested"),
    (b'{"query": "a", "radius": 1e999}', "invalid_value", "radius", "a number from 0"),
    ([], "invalid_value", None, "a JSON object"),
    ({}, "missing_field", "query", "required"),
    (ONE, "unknown_field", "op", "Use query"),
    ({"query": ONE, "topk": 1}, "unknown_field", "topk", "Did you mean 'top_k'"),
    ({"query": union(ONE, TWO | {"label": ""})}, "unknown_field", "query.inputs[1].label", "Use op, id"),
    ({"query": {"op": "intersection"}}, "unknown_op", "query.op", "Did you mean 'intersect'"),
    ({"query": {"op": ["entity"]}}, "missing_field", "query.op", "one of entity"),
    ({"query": project("knows", 7)}, "invalid_value", "query.input", "A node is"),
    ({"query": entity(7)}, "invalid_value", "query.id", "string"),
    ({"query": project("knows", ONE, "yes")}, "invalid_value", "query.inverse", "boolean"),
    ({"query": union()}, "invalid_value", "query.inputs", "at least 1"),
    ({"query": project("knows", "@Zurich")}, "unknown_entity", "query.input.id", "Did you mean 'city0'"),
    ({"query": project("work_at", ONE)}, "unknown_relation", "query.relation", "Did you mean 'works_at'"),
    ({"query": "winers", "nodes": {"winners": ONE}}, "unknown_node", "query", "Did you mean 'winners'"),
    ({"query": ONE, "nodes": {"unused": entity("?")}}, "unknown_entity", "nodes.unused.id", "No entity '?'"),
    ({"query": "a", "nodes": {"a": negate("b"), "b": "a"}}, "cycle", "nodes.b", "'a' -> 'b' -> 'a'"),
    ({"query": "n0", "nodes": ALIASES}, "too_deep", "nodes.n32", "32 nested names"),
    ({"query": chain(33)}, "too_deep", "query" + ".input" * 32, "32 nested operators"),
    ({"query": "n0", "nodes": DOUBLING}, "too_many_operators", ..., "256 operators"),
    ({"query": union(*["all"] * 14), "nodes": {"all": union(*PEOPLE)}}, "too_many_anchors", ..., "10,000"),
    ({"query": intersect(*PAIRS)}, "too_many_branches", "query", "'exact'"),
    ({"query": intersect(*PAIRS[:8], *PEOPLE)}, "too_many_branches", "query", "nodes"),
    ({"query": negate(ONE), "method": "exact"}, "misplaced_not", "query", "plain input"),
    ({"query": union(ONE, negate(TWO))}, "misplaced_not", "query.inputs[1]", "plain input"),
    ({"query": intersect(negate(ONE), negate(TWO))}, "misplaced_not", "query", "plain input"),
    ({"query": intersect(ONE, negate(TWO)), "method": "box"}, "not_needs_beam", "method", "'beam'"),
    ({"query": ONE, "method": "exact", "radius": 1}, "needs_box", "radius", "'box'"),
    ({"query": ONE, "method": "guess"}, "invalid_value", "method", "'box', 'beam' or 'exact'"),
    ({"query": ONE, "radius": -1}, "invalid_value", "radius", "a number from 0"),
    ({"query": ONE, "top_k": 0}, "invalid_value", "top_k", "1"),
    ({"query": ONE, "top_k": True}, "invalid_value", "top_k", "integer"),
    ({"query": ONE, "top_k": 10**30}, "top_k_too_large", "top_k", "10,000"),
    ({"query": ONE, "types": ["city", "persn"]}, "unknown_type", "types[1]", "Did you mean 'person'"),
    ({"query": ONE, "among": ["nobody at all"]}, "unknown_entity", "among[0]", "No entity"),
]


@pytest.mark.parametrize(("body", "code", "path", "words"), REFUSALS, ids=[row[1] for row in REFUSALS])
def test_refusal(answer, body, code, path, words):
    with pytest.raises(QueryError) as caught:
        answer(body)
    assert caught.value.code == code
    assert path in (..., caught.value.path)
    assert words in caught.value.message


@pytest.mark.parametrize("query", [chain(32), intersect(*PAIRS[:8]), union(*PEOPLE[:256])])
def test_a_query_at_a_limit_is_answered(answer, query):
    assert len(answer({"query": query}).answers) == 10


WORDS = st.sampled_from(
    ["op", "entity", "union", "not", "project", "id", "input", "inputs", "city0", "knows"]
)
SCALARS = WORDS | st.text(max_size=3) | st.integers() | st.floats() | st.booleans() | st.none()
JSON = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3)
)


@given(field=st.sampled_from(["query", "nodes", "top_k", "radius", "types", "among", "method"]), value=JSON)
def test_any_json_is_answered_or_refused_in_text_that_can_be_sent(answer, field, value):
    try:
        reply = answer({"query": ONE, field: value}).model_dump_json()
    except QueryError as error:
        reply = str(error)
    assert reply.encode()
