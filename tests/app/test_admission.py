import asyncio
import json
import re
import socket
import threading
from contextlib import asynccontextmanager

import pytest
from fastapi import Request
from uvicorn.config import Config
from uvicorn.server import ServerState

from benchmarks.load import raw_request
from query2box.app import grouping, routes
from query2box.app.errors import RefusalError
from query2box.app.protocol import Protocol
from query2box.model.limits import check_deadline
from tests.app.exchanges import BODY, error_of

pytestmark = pytest.mark.anyio


@asynccontextmanager
async def busy(client):
    """Keep one of the service's threads at work."""
    started, release = threading.Event(), threading.Event()

    def work(body):
        if threading.current_thread() is threading.main_thread():
            while True:  # like the engine, which the service must move off the event loop
                check_deadline()
        started.set()
        release.wait(120)

    @client.app.get("/busy")
    async def route(request: Request):
        await client.app.state.service.admission.run(request, work)

    request = asyncio.create_task(client.get("/busy"))
    try:
        assert await asyncio.to_thread(started.wait, 120)
        yield
    finally:
        release.set()
        await request


async def stalled_after(chunk):
    yield chunk
    await asyncio.Event().wait()


async def test_a_full_queue_refuses_queries_and_answers_probes(connect):
    client = connect(threads=1, max_queue=2, time_limit=120)
    async with busy(client):
        waiting = [asyncio.create_task(client.post("/query", json=BODY)) for _ in range(2)]
        async with asyncio.timeout(120):
            while client.app.state.service.admission.room:
                await asyncio.sleep(0.001)
        refused = await client.post("/query", json=BODY)
        assert error_of(refused, 503)["code"] == "overloaded"
        assert refused.headers["retry-after"] == "1"
        assert (await client.get("/livez")).status_code == (await client.get("/readyz")).status_code == 200
        assert "query2box_waiting_requests 2.0" in (await client.get("/metrics")).text
    assert [(await request).status_code for request in waiting] == [200, 200]
    assert (await client.post("/query", json=BODY)).status_code == 200


async def replies_on_the_wire(client, sent, **options):
    """All that the service writes on one connection, until it closes it."""
    config = Config(client.app, log_config=None, proxy_headers=False, **options)
    ours, theirs = socket.socketpair()
    protocol = Protocol(config, ServerState(), {})
    await asyncio.get_running_loop().connect_accepted_socket(lambda: protocol, theirs)
    with ours:
        ours.settimeout(120)
        ours.sendall(sent)
        return await asyncio.to_thread(lambda: b"".join(iter(lambda: ours.recv(2**16), b"")))


async def test_a_flood_is_refused_before_the_application_and_in_order(connect):
    client = connect(threads=1, max_queue=0, time_limit=120, cors_origins="https://page.example")
    query, probe = raw_request(json.dumps(BODY).encode()), b"GET /readyz HTTP/1.1\r\n\r\n"
    last = query.replace(b"Host", b"Connection: close\r\nHost")
    async with busy(client):
        flood = await replies_on_the_wire(client, query * 99 + last)
        mixed = await replies_on_the_wire(client, query + probe + last)
        browser = await replies_on_the_wire(
            client, last.replace(b"Host", b"Origin: https://page.example\r\nHost")
        )
    assert flood.count(b"retry-after: 1") == flood.count(b'"code":"overloaded"') == 100
    assert b"x-request-id" not in flood
    assert re.findall(rb"HTTP/1.1 (\d+)", mixed) == [b"503", b"200", b"503"]
    assert b"access-control-allow-origin" in browser


@pytest.mark.parametrize("sent", [b"", b"GET /livez HTTP/1.1\r\nHost:"])
async def test_a_connection_that_sends_no_whole_head_is_closed(client, sent):
    assert await replies_on_the_wire(client, sent, timeout_keep_alive=0.02) == b""


async def test_no_work_is_done_for_a_client_that_left_the_queue(connect):
    client, worked = connect(threads=1, time_limit=120), []
    messages = asyncio.Queue()
    messages.put_nowait({"type": "http.request"})
    messages.put_nowait({"type": "http.disconnect"})
    request = Request({"type": "http", "headers": []}, messages.get)
    async with busy(client):
        queued = asyncio.create_task(client.app.state.service.admission.run(request, worked.append))
        await asyncio.sleep(0)
    with pytest.raises(RefusalError, match="client_gone"):
        await queued
    assert not worked
    assert (await client.post("/query", json=BODY)).status_code == 200


async def test_a_slow_request_does_not_hold_up_a_quick_one(connect):
    client = connect(time_limit=120)
    async with busy(client):
        assert (await client.post("/query", json=BODY)).status_code == 200


async def test_the_time_limit_covers_the_wait(connect):
    client = connect(threads=1, time_limit=0.05)
    async with busy(client):
        assert error_of(await client.post("/query", json=BODY), 503)["code"] == "overloaded"


async def test_the_time_limit_stops_the_engine(connect):
    response = await connect(time_limit=1e-9).post("/query", json=BODY)
    assert error_of(response, 503)["code"] == "time_limit"
    assert "retry-after" in response.headers


async def test_a_stalled_body_times_out(connect):
    response = await connect(time_limit=0.05).post("/query", content=stalled_after(b"{"))
    assert error_of(response, 408)["code"] == "body_timeout"


async def test_a_body_of_unstated_length_is_cut_off_at_the_limit(connect):
    error_of(await connect(max_body=10).post("/query", content=stalled_after(b" " * 11)), 413)


async def test_stalled_uploads_are_bounded_and_leave_room_for_queries(connect):
    client = connect(max_body=100_000, time_limit=120)
    large = b" " * 100_000
    uploads = [asyncio.create_task(client.post("/query", content=stalled_after(large))) for _ in range(65)]
    [refused], stalled = await asyncio.wait(uploads, return_when=asyncio.FIRST_COMPLETED)
    error_of(refused.result(), 503)
    assert (await client.post("/query", json=BODY)).status_code == 200
    for upload in stalled:
        upload.cancel()
    await asyncio.wait(stalled)
    assert (await client.post("/query", content=json.dumps(BODY).ljust(100_000))).status_code == 200


async def queued_behind_work(client, bodies):
    async with busy(client):
        waiting = [asyncio.create_task(client.post("/query", content=body)) for body in bodies]
        async with asyncio.timeout(120):
            while client.app.state.service.admission.room:
                await asyncio.sleep(0.001)
    return await asyncio.gather(*waiting)


@pytest.mark.parametrize(("seconds", "sizes"), [(120, [4]), (0, [4, 1, 1, 1, 1])])
async def test_for_a_gpu_waiting_queries_are_one_batch_unless_it_is_slow(
    connect, monkeypatch, seconds, sizes
):
    groups, answer_group = [], routes.answer_group
    monkeypatch.setattr(routes, "answer_group", lambda *args: groups.append(args[1]) or answer_group(*args))
    monkeypatch.setattr(grouping, "_LONGEST_GROUP", seconds)
    bodies = [json.dumps({**BODY, "top_k": 1}), "{", json.dumps({**BODY, "top_k": 2}), "{}"]
    client = connect(device="cuda", threads=1, max_queue=4, time_limit=120)  # the engine itself is on the CPU
    replies = await queued_behind_work(client, bodies)
    assert [reply.status_code for reply in replies] == [200, 400, 200, 422]
    assert [len(reply.json()["answers"]) for reply in replies[::2]] == [1, 2]
    assert list(map(len, groups)) == sizes
