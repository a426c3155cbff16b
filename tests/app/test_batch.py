import json
from itertools import count
from math import inf
from types import SimpleNamespace

import pytest

from query2box.app import batch
from query2box.model import limits
from query2box.model.request import parse_request
from tests.app.exchanges import BODY, ENTITY, HOP, error_of
from tests.strategies import intersect, negate, project, union

pytestmark = pytest.mark.anyio

STAFF = project("works_at", "@firm0", inverse=True)
QUERIES = [HOP, project("knows", HOP), intersect(HOP, STAFF), project("knows", union(HOP, STAFF)), ENTITY]
OPTIONS = [
    {},
    {"top_k": 3, "explain": True},
    {"radius": "auto"},
    {"types": ["person"], "exclude_known": True},
    {"method": "exact"},
    {"method": "beam", "explain": True, "exclude_known": True, "top_k": 2},
]
BAD = [
    7,
    {"query": project("nothing", HOP)},
    {**BODY, "top_k": 10**6},
    {**BODY, "among": ["nobody"]},
    {"query": intersect(HOP, negate(STAFF)), "method": "box"},
]


def untimed(reply):
    return {name: value for name, value in reply.items() if name != "took_ms"}


async def test_each_slot_holds_what_its_request_gets_alone(client):
    bodies = [{"query": query, **options} for query in QUERIES for options in OPTIONS]
    for place, bad in enumerate(BAD):
        bodies.insert(4 * place, bad)
    alone = [untimed((await client.post("/query", json=body)).json()) for body in bodies]
    results = (await client.post("/query/batch", json={"requests": bodies * 5})).json()["results"]
    assert list(map(untimed, results)) == alone * 5
    assert sum("error" in reply for reply in alone) == len(BAD)


async def test_the_json_is_that_of_the_documented_result(client, live_model):
    bodies = [{"query": QUERIES[3], **options} for options in [*OPTIONS, {"radius": 4}]]
    results = live_model.engine.answer_many(map(parse_request, bodies))
    replies = (await client.post("/query/batch", json={"requests": bodies})).json()["results"]
    assert list(map(untimed, replies)) == [untimed(result.model_dump(mode="json")) for result in results]


async def test_an_empty_batch_has_no_results(client):
    assert (await client.post("/query/batch", json={"requests": []})).json() == {"results": []}


@pytest.mark.parametrize(
    ("body", "code", "path"),
    [
        ([BODY], "invalid_value", None),
        ({}, "missing_field", "requests"),
        (BODY, "unknown_field", "query"),
        ({"requests": BODY}, "invalid_value", "requests"),
        ({"requests": [BODY] * 1001}, "too_many_requests", "requests"),
    ],
)
async def test_a_batch_of_the_wrong_shape_is_refused_whole(client, body, code, path):
    error = error_of(await client.post("/query/batch", json=body), 422)
    assert (error["code"], error["path"]) == (code, path)


async def test_a_batch_has_its_own_limit_on_the_body(connect):
    client, body = connect(max_body=10, max_batch_body=1000), json.dumps({"requests": [BODY]})
    assert (await client.post("/query/batch", content=body.ljust(1000))).status_code == 200
    error_of(await client.post("/query/batch", content=body.ljust(1001)), 413)


async def test_a_batch_with_nothing_answered_in_time_is_refused(connect):
    response = await connect(time_limit=1e-9).post("/query/batch", json={"requests": [7, BODY]})
    assert error_of(response, 503)["code"] == "time_limit"


async def codes_of_five(client):
    results = (await client.post("/query/batch", json={"requests": [BODY] * 5})).json()["results"]
    return [slot["error"]["code"] if "error" in slot else len(slot["answers"]) for slot in results]


async def test_a_batch_keeps_what_it_answered_in_time(client, monkeypatch):
    written, as_json = count(1), batch.as_json

    def stop_the_clock_after_two(reply):
        if next(written) == 2:
            monkeypatch.setattr(limits, "time", SimpleNamespace(monotonic=lambda: inf))
        return as_json(reply)

    monkeypatch.setattr(batch, "as_json", stop_the_clock_after_two)
    assert await codes_of_five(client) == [10, 10, *["time_limit"] * 3]


async def test_a_batchs_reply_is_bounded(client, monkeypatch):
    monkeypatch.setattr(batch, "_LONGEST_REPLY", 1)
    assert await codes_of_five(client) == [10, *["reply_too_large"] * 4]
