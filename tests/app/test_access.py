import json
import logging
import re

import pytest

from tests.app.exchanges import BODY, error_of

pytestmark = pytest.mark.anyio
KEY = {"authorization": "Bearer second-secret"}
TOWN_NAME = re.compile(r"(city|firm|person|region)\d|027rn")


@pytest.fixture
def guarded(connect):
    return connect(api_keys="first-secret, second-secret")


async def test_only_the_probes_are_documented_and_open(guarded):
    paths = (await guarded.get("/openapi.json")).json()["paths"]
    open_paths = set()
    inputs = {
        "/query/batch": {"json": {"requests": [BODY]}},
        "/sparql": {"params": {"query": "SELECT ?x { ?x <lives_in> <city0> }"}},
    }
    for path, operations in paths.items():
        url, given = path.format(id="city0"), inputs.get(path, {"json": BODY})
        for method, operation in operations.items():
            assert (await guarded.request(method, url, **given, headers=KEY)).status_code == 200
            response = await guarded.request(method, url, **given)
            assert response.status_code == (401 if "security" in operation else 200)
            if response.status_code == 200:
                open_paths.add(path)
    assert open_paths == {"/livez", "/readyz"}


async def test_a_route_added_later_needs_a_key(guarded):
    guarded.app.get("/later")(lambda: "data")
    error_of(await guarded.get("/later"), 401)
    assert (await guarded.get("/later", headers=KEY)).json() == "data"


@pytest.mark.parametrize(
    "header",
    [b"", b"Bearer", b"Bearer first", b"Bearer first-secrets", b"Basic first-secret", b"Bearer \xff"],
)
async def test_a_wrong_key_is_refused(guarded, header):
    response = await guarded.get("/model", headers={b"authorization": header})
    assert error_of(response, 401)["code"] == "unauthorized"
    assert response.headers["www-authenticate"] == "Bearer"


async def test_a_public_prefix_leads_to_no_data(guarded):
    error_of(await guarded.get("/docs/assets/%2e%2e/%2e%2e/model"), 404)
    error_of(await guarded.get("/docs/assets/%2e%2e/core.py"), 404)


async def test_the_reference_names_entities_only_with_a_key(guarded):
    assert not TOWN_NAME.search((await guarded.get("/openapi.json")).text)
    assert TOWN_NAME.search((await guarded.get("/openapi.json", headers=KEY)).text)


async def test_keys_stay_out_of_the_log(guarded, caplog, capsys):
    caplog.set_level(logging.INFO, "query2box")
    await guarded.get("/model", headers=KEY)
    await guarded.get("/model?key=first-secret", headers={"authorization": "Bearer wrong-secret"})
    log = capsys.readouterr().err
    assert [json.loads(line)["status"] for line in log.splitlines()] == [200, 401]
    assert "secret" not in log


@pytest.mark.parametrize("host", ["localhost:8000", "LOCALHOST", "127.0.0.1:8000", "[::1]:8000"])
async def test_a_keyless_service_answers_to_local_names(client, host):
    assert (await client.get("/model", headers={"host": host})).status_code == 200


@pytest.mark.parametrize(
    "host", ["page.example", "localhost.page.example", "127.0.0.1.page.example", "[", ""]
)
@pytest.mark.parametrize("is_open", [False, True])
async def test_a_keyless_service_refuses_a_rebound_name(connect, host, is_open):
    response = await connect(open=is_open).get("/model", headers={"host": host})
    assert error_of(response, 421)["code"] == "unknown_host"


async def test_other_names_work_when_allowed_or_with_keys(connect, guarded):
    host = {"host": "graph.example"}
    assert (await connect(allowed_hosts="Graph.example").get("/model", headers=host)).status_code == 200
    assert (await guarded.get("/model", headers=host | KEY)).status_code == 200


async def test_cors_is_off_until_an_origin_is_named(client, connect):
    origin = {"origin": "https://page.example"}
    assert "access-control-allow-origin" not in (await client.get("/model", headers=origin)).headers
    shared = connect(cors_origins="https://page.example", api_keys="second-secret")
    asks = {"access-control-request-method": "POST", "access-control-request-headers": "authorization"}
    assert (await shared.options("/query", headers=origin | asks)).status_code == 200
    allowed = (await shared.get("/model", headers=origin | KEY)).headers["access-control-allow-origin"]
    assert allowed == origin["origin"]
