import json
import logging

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.app.exchanges import error_of

pytestmark = pytest.mark.anyio


@pytest.fixture
def read_log(caplog, capsys):
    caplog.set_level(logging.INFO, "query2box")
    return lambda: [json.loads(line) for line in capsys.readouterr().err.splitlines()]


async def test_a_request_is_one_line_under_its_id(client, read_log):
    response = await client.get("/a%0Ab%E2%80%A8%1B")
    [line] = read_log()
    assert line["request_id"] == response.headers["x-request-id"]
    assert (line["method"], line["path"], line["status"]) == ("GET", "/a\nb\u2028\x1b", 404)


async def test_the_log_names_no_entity(client, read_log):
    await client.get("/entities/city0")
    await client.get("/entities?q=city0")
    assert [line["path"] for line in read_log()] == ["/entities/{id}", "/entities"]


@pytest.mark.parametrize(("offered", "kept"), [("trace-1", True), ('a" b', False), ("x" * 129, False)])
async def test_a_clients_request_id_is_kept_if_plain(client, offered, kept):
    response = await client.get("/model", headers={"x-request-id": offered})
    assert (response.headers["x-request-id"] == offered) == kept


async def test_a_bug_is_logged_and_not_shown(client, read_log):
    client.app.get("/bug")(lambda: {}["private"])
    response = await client.get("/bug")
    assert "private" not in error_of(response, 500)["message"]
    failure, _ = read_log()
    assert "KeyError: 'private'" in failure["traceback"]
    assert failure["request_id"] == response.headers["x-request-id"]


async def test_requests_are_counted_by_route_and_never_by_their_text(client):
    async def counts():
        families = text_string_to_metric_families((await client.get("/metrics")).text)
        samples = (sample for family in families for sample in family.samples)
        return {
            (s.labels["route"], s.labels["status"]): s.value
            for s in samples
            if "status" in s.labels and s.name.endswith("_total")
        }

    before = await counts()
    for number in range(3):
        await client.get(f"/entities/nobody{number}")
        await client.request(f"VERB{number}", f"/nowhere{number}")
    added = {key: count - before.get(key, 0) for key, count in (await counts()).items()}
    assert {key: count for key, count in added.items() if count} == {
        ("/entities/{id}", "404"): 3,
        ("unrouted", "404"): 3,
        ("/metrics", "200"): 1,
    }
