"""The console's routes. `test_console_browser.py` drives the page."""

import dataclasses
import json
import re
import shutil
from collections import Counter

import numpy as np
import pytest

from query2box.app.console.lookups import training_curve
from query2box.model.examples import example_requests
from query2box.model.graph import build_graph
from query2box.model.request import parse_request
from query2box.model.resolve import resolve
from tests.app.exchanges import BODY, error_of
from tests.made_up import read_rows

pytestmark = pytest.mark.anyio
LOOKUPS = [
    ("GET", "/console/examples", None),
    ("GET", "/console/curve", None),
    ("POST", "/console/labels", [["city0"], []]),
    ("POST", "/console/steps", BODY),
]


async def test_the_page_and_its_files_need_no_key_and_nothing_from_elsewhere(connect):
    client = connect(api_keys="secret")
    page = await client.get("/")
    policy = page.headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert set(re.findall(r"'([\w-]+)'", policy)) == {"none", "self", "script"}
    addresses = re.findall(r'(?:<link[^>]* href|src)="([^"]+)"', page.text)
    assert addresses
    for address in addresses:
        file = await client.get(f"/{address}")
        assert (file.status_code, file.headers["cache-control"]) == (200, "no-cache")
    error_of(await client.get("/console/assets/%2e%2e/routes.py"), 404)


@pytest.mark.parametrize(("method", "url", "body"), LOOKUPS)
async def test_lookups_need_the_key(connect, method, url, body):
    client = connect(api_keys="secret")
    error_of(await client.request(method, url, json=body), 401)
    assert (
        await client.request(method, url, json=body, headers={"authorization": "Bearer secret"})
    ).is_success


@pytest.mark.parametrize("url", ["/console/labels", "/console/steps"])
@pytest.mark.parametrize(("body", "status"), [(b"{", 400), (b"[[1], []]", 422), (b'{"query": "a"}', 422)])
async def test_a_bad_lookup_gets_the_one_error_shape(client, url, body, status):
    error_of(await client.post(url, content=body), status)


async def test_an_unknown_id_is_its_own_label(client):
    reply = await client.post("/console/labels", json=[["city0", "city2", "nobody"], ["lives_in"]])
    assert reply.json() == [["Zürich", "city2", "nobody"], ["resides in"]]


async def test_steps_are_the_facts_that_leave_the_known_answers(client, town):
    facts = read_rows(town / "train.tsv") + read_rows(town / "valid.tsv")
    people = {head for head, relation, tail in facts if (relation, tail) == ("lives_in", "city0")}
    expected = Counter((relation, False) for head, relation, _ in facts if head in people)
    expected += Counter((relation, True) for _, relation, tail in facts if tail in people)
    steps = (await client.post("/console/steps", json=BODY)).json()
    assert steps["known_total"] == len(people)
    assert {(step["id"], step["inverse"]): step["facts"] for step in steps["known"]} == expected


async def test_every_example_has_answers(client):
    examples = (await client.get("/console/examples")).json()
    replies = {title: (await client.post("/query", json=body)).json() for title, body in examples.items()}
    assert all(reply["answers"] for reply in replies.values())
    assert {reply["method"] for reply in replies.values()} == {"box", "beam", "exact"}
    assert replies["A fact that the graph lacks"]["known_total"] == 0
    assert replies["An intersection"]["known_total"] > 0


@pytest.mark.parametrize("facts", [[(0, 0, 0)], [(0, 0, 1)], [(0, 0, 1), (1, 0, 0)], [(0, 0, 1), (0, 1, 1)]])
def test_the_smallest_graphs_have_examples_too(live_model, facts):
    engine = live_model.engine
    entities, relations = engine.model.entities, engine.model.relations
    graph = build_graph(np.array(facts, np.int32), len(entities), len(relations))
    examples = example_requests(dataclasses.replace(engine.model, graph=graph))
    assert len(examples) >= 5
    for body in examples.values():
        resolve(parse_request(body), entities, relations, engine.limits)


async def test_the_curve_is_the_one_saved_in_training(client, model_folder):
    assert (await client.get("/console/curve")).json() == json.loads(
        (model_folder / "curves.json").read_text()
    )


def test_no_curve_is_shown_but_the_served_models_own(live_model, served, other_model_folder):
    assert training_curve(live_model.engine, served)
    assert training_curve(live_model.engine, other_model_folder) == []
    (served / "curves.json").write_text("[1]")
    assert training_curve(live_model.engine, served) == []
    shutil.rmtree(served)
    assert training_curve(live_model.engine, served) == []
