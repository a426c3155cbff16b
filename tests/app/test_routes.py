import json
import re
from urllib.parse import quote

import pytest

from query2box.app.live_model import LiveModel
from query2box.app.settings import Settings
from query2box.model.folder import read_manifest
from tests.app.exchanges import BODY, ENTITY, HOP, error_of
from tests.app.untrained import write_untrained
from tests.made_up import read_rows

pytestmark = pytest.mark.anyio


def residents(town):
    facts = read_rows(town / "train.tsv") + read_rows(town / "valid.tsv")
    return {head for head, relation, tail in facts if (relation, tail) == ("lives_in", "city0")}


async def test_an_exact_query_gives_the_facts_in_the_files(client, town):
    reply = (await client.post("/query", json={**BODY, "method": "exact", "top_k": 1000})).json()
    assert {answer["id"] for answer in reply["answers"]} == residents(town)


async def test_a_box_query_is_ranked_and_names_its_model(client, model_folder):
    reply = (await client.post("/query", json=BODY)).json()
    distances = [answer["distance"] for answer in reply["answers"]]
    assert len(distances) == 10
    assert distances == sorted(distances)
    assert reply["model"] == read_manifest(model_folder).id == (await client.get("/model")).json()["id"]
    assert "boxes" not in reply


@pytest.mark.parametrize("kind", [None, "application/x-www-form-urlencoded", "text/plain"])
async def test_json_needs_no_content_type(client, kind):
    response = await client.post(
        "/query", content=json.dumps(BODY), headers={"content-type": kind} if kind else {}
    )
    assert response.status_code == 200


async def test_an_entitys_facts_come_in_pages(client, town):
    async def page(offset):
        options = {"relation": "lives_in", "limit": 25, "offset": offset}
        [group] = (await client.get("/entities/city0", params=options)).json()["facts"]
        return [entity["id"] for entity in group["entities"]]

    assert await page(0) + await page(25) == sorted(residents(town))


async def test_the_embedding_comes_on_request(client):
    assert "embedding" not in (await client.get("/entities/city0")).json()
    point = (await client.get("/entities/city0?embedding=true")).json()["embedding"]
    assert len(point) == (await client.get("/model")).json()["dim"]


async def test_search_finds_labels(client):
    assert (await client.get("/entities?q=zurich")).json()["entities"][0]["id"] == "city0"
    assert (await client.get("/relations?q=resides")).json()["relations"][0]["id"] == "lives_in"
    assert len((await client.get("/relations")).json()["relations"]) == 5


async def test_any_id_works_percent_encoded(connect, tmp_path):
    ids = [
        "/m/027rn",
        "//",
        "a/",
        "a",
        "a\n",
        "a\nb",
        "50%",
        "%41",
        "A",
        "a b?#",
        "+",
        "\0",
        "http://e.org/ã",
        "😀",
    ]
    write_untrained(tmp_path / "odd", ids)
    (tmp_path / "copies").mkdir()
    client = connect(LiveModel(Settings(model=tmp_path / "odd"), tmp_path / "copies"))
    assert [(await client.get(f"/entities/{quote(id, safe='')}")).json()["id"] for id in ids] == ids


def doubling(levels):
    nodes = {"n0": {"op": "union", "inputs": [HOP, ENTITY]}}
    for level in range(1, levels):
        hop = {"op": "project", "relation": "knows", "input": f"n{level - 1}"}
        nodes[f"n{level}"] = {"op": "intersect", "inputs": [f"n{level - 1}", hop]}
    return json.dumps({"nodes": nodes, "query": f"n{levels - 1}"})


BAD_BODIES = {
    "empty": (b"", 400),
    "cut short": (b'{"query": ', 400),
    "NaN": (json.dumps({**BODY, "radius": float("nan")}), 400),
    "not UTF-8": (b'{"query": "\xff"}', 400),
    "lone surrogate": (rb'{"query": {"op": "entity", "id": "\ud800"}}', 400),
    "not an object": (b"[]", 422),
    "unknown field": (json.dumps({**BODY, "topk": 1}), 422),
    "huge number": (json.dumps({**BODY, "top_k": 10**400}), 422),
    "cycle": (b'{"nodes": {"a": "a"}, "query": "a"}', 422),
    "deep": (b'{"query":' + b'{"op":"not","input":' * 10_000 + b'"a"' + b"}" * 10_001, 422),
    "2^30 branches": (doubling(30), 422),
    "too large": (b" " * (2**20 + 1), 413),
}


@pytest.mark.parametrize(("body", "status"), BAD_BODIES.values(), ids=BAD_BODIES)
async def test_a_bad_body_gets_the_one_error_shape(client, body, status):
    error_of(await client.post("/query", content=body), status)


async def test_an_unknown_id_gets_its_place_and_a_suggestion(client):
    body = {"query": {**HOP, "input": {"op": "entity", "id": "regoin1"}}}
    error = error_of(await client.post("/query", json=body), 422)
    assert (error["code"], error["path"]) == ("unknown_entity", "query.input.id")
    assert "'region1'" in error["message"]


@pytest.mark.parametrize(
    ("method", "url", "status", "code", "path"),
    [
        ("GET", "/entities/nobody", 404, "unknown_entity", "id"),
        ("GET", "/entities/%ff", 404, "unknown_entity", "id"),
        ("GET", "/entities/city0?relation=nothing", 422, "unknown_relation", "relation"),
        ("GET", "/entities/city0?offset=-1", 422, "invalid_value", "offset"),
        ("GET", "/entities?limit=nan", 422, "invalid_value", "limit"),
        ("GET", "/nowhere", 404, "unknown_route", None),
        ("GET", "/docs/assets/%00", 404, "unknown_route", None),
        ("GET", "/query", 405, "method_not_allowed", None),
        ("POST", "/model", 405, "method_not_allowed", None),
    ],
)
async def test_a_bad_address_gets_the_one_error_shape(client, method, url, status, code, path):
    error = error_of(await client.request(method, url), status)
    assert (error["code"], error["path"]) == (code, path)


async def test_the_reference_examples_run(client):
    paths = (await client.get("/openapi.json")).json()["paths"]
    examples = paths["/query"]["post"]["requestBody"]["content"]["application/json"]["examples"]
    assert len(examples) >= 5
    for example in examples.values():
        assert (await client.post("/query", json=example["value"])).json()["answers"]
    id = paths["/entities/{id}"]["get"]["parameters"][0]["example"]
    assert (await client.get(f"/entities/{quote(id, safe='')}")).status_code == 200


async def test_the_reference_page_loads_nothing_from_elsewhere(client):
    addresses = re.findall(r'(?:src|href)="([^"]+)"', (await client.get("/docs")).text)
    assert len(addresses) == 3
    for address in addresses:
        assert address.startswith("./")
        assert (await client.get(address[1:])).status_code == 200
