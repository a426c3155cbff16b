"""A real service, on loopback."""

import json
import os
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack
from http.client import HTTPResponse
from urllib.parse import quote

import httpx
import psutil
import pytest

from benchmarks.load import raw_request
from benchmarks.running_service import SERVE, eventually, running_service
from query2box.model.folder import read_manifest
from tests.app.exchanges import BODY, error_of
from tests.made_up import ODD_IDS

CONTENT = json.dumps(BODY).encode()


def send(service, data):
    connection = socket.create_connection(("127.0.0.1", service.port), timeout=120)
    connection.sendall(data)
    return connection


def response_on(connection):
    with connection, HTTPResponse(connection) as response:
        response.begin()
        return httpx.Response(response.status, headers=response.getheaders(), content=response.read())


def test_odd_ids_survive_the_wire(service):
    assert [service.http.get(f"/entities/{quote(id, safe='')}").json()["id"] for id in ODD_IDS] == ODD_IDS


def test_broken_http_gets_the_one_error_shape(service):
    assert (
        error_of(response_on(send(service, b"GET /entities/a b HTTP/1.1\r\n\r\n")), 400)["code"]
        == "invalid_http"
    )


def test_pipelined_and_chunked_queries_each_get_their_own_reply(service):
    one, two, three = (json.dumps({**BODY, "top_k": k}).encode() for k in (1, 2, 3))
    head = b"POST /query HTTP/1.1\r\nTransfer-Encoding: chunked\r\nConnection: close\r\n\r\n"
    chunks = b"".join(b"%x\r\n%s\r\n" % (len(chunk), chunk) for chunk in (three[:9], three[9:], b""))
    with send(service, raw_request(one) + raw_request(two) + head + chunks) as connection:
        _, *replies = b"".join(iter(lambda: connection.recv(2**16), b"")).split(b"HTTP/1.1 200 OK")
    assert [len(json.loads(reply.partition(b"\r\n\r\n")[2])["answers"]) for reply in replies] == [1, 2, 3]


def test_an_offer_of_http2_is_ignored_and_loses_no_body(service):
    offer = raw_request(CONTENT).replace(b"Host", b"Connection: Upgrade\r\nUpgrade: h2c\r\nHost")
    last = raw_request(CONTENT).replace(b"Host", b"Connection: close\r\nHost")
    with send(service, offer * 2 + last) as connection:
        assert b"".join(iter(lambda: connection.recv(2**16), b"")).count(b"HTTP/1.1 200 OK") == 3
    error_of(response_on(send(service, b"CONNECT localhost:1 HTTP/1.1\r\n\r\n")), 400)


def test_endless_headers_are_cut_off(service):
    with send(service, b"GET /model HTTP/1.1\r\nCookie: ") as connection, pytest.raises(ConnectionError):  # noqa: PT012
        for _ in range(1000):
            connection.sendall(b"x" * 2**16)


def test_a_large_body_is_refused_before_it_is_sent(service):
    error_of(response_on(send(service, raw_request(b"", length=2**40))), 413)


def test_clients_that_stall_or_hang_up_starve_nobody(service):
    with ExitStack() as stack:
        stalled = [stack.enter_context(send(service, raw_request(CONTENT)[:-1])) for _ in range(100)]
        for _ in range(100):
            send(service, raw_request(CONTENT)[:-1]).close()
        eventually(lambda: service.metric('query2box_requests_total{route="/query",status="499"}') == 100)
        assert [service.http.post("/query", json=BODY).status_code for _ in range(10)] == [200] * 10
        stalled[0].sendall(CONTENT[-1:])
        assert response_on(stalled[0]).status_code == 200
    assert "error" not in {json.loads(line)["level"] for line in service.log_text().split("\n")[:-1]}


@pytest.mark.parametrize("workers", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_sigterm_drains(model_folder, tmp_path, workers):
    options = "--workers", workers, "--time-limit", 120, "--scratch", tmp_path
    with running_service(model_folder, *options) as service:
        in_flight = send(
            service, raw_request(b"", len(CONTENT)).replace(b"Host", b"Expect: 100-continue\r\nHost")
        )
        assert b"100 Continue" in in_flight.recv(100)
        service.process.terminate()
        eventually(lambda: refuses_connections(service))
        in_flight.sendall(CONTENT)
        assert response_on(in_flight).status_code == 200
        assert service.process.wait(120) == 0
    assert not list(tmp_path.iterdir())


def refuses_connections(service):
    with socket.socket() as connection:
        return connection.connect_ex(("127.0.0.1", service.port)) != 0


@pytest.mark.slow
@pytest.mark.parametrize("workers", [1, 2])
def test_a_draining_service_is_not_ready_and_still_answers(model_folder, workers):
    with running_service(model_folder, "--drain-delay", 15, "--workers", workers) as service:
        service.process.terminate()
        eventually(lambda: service.http.get("/readyz").status_code == 503)
        assert service.http.post("/query", json=BODY).status_code == 200
        assert service.process.wait(120) == 0


@pytest.mark.parametrize("workers", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_a_damaged_model_is_one_message(served, workers):
    weights = next(served.glob("weights-*"))
    os.truncate(weights, 10)
    command = [*SERVE, served, "--port", "0", "--workers", str(workers)]
    run = subprocess.run(command, capture_output=True, text=True, timeout=180)
    assert run.returncode == 1
    assert run.stderr.count(f"{weights} is damaged") == 1
    assert "traceback" not in run.stderr.lower()


@pytest.mark.slow
def test_two_workers_reload_count_together_and_are_replaced(served, other_model_folder, tmp_path):
    with running_service(served, "--workers", 2, "--watch", "--scratch", tmp_path) as service:
        shutil.copytree(other_model_folder, served, dirs_exist_ok=True)
        eventually(lambda: service.metric('query2box_reloads_total{outcome="loaded"}') == 2)
        killed, survivor = service.workers()

        def ask(worker, other):
            other.suspend()  # so that the worker is the one to accept
            try:
                return service.http.post("/query", json=BODY).json()["model"]
            finally:
                other.resume()

        new = read_manifest(other_model_folder).id
        assert ask(killed, survivor) == ask(survivor, killed) == new
        answered = 'query2box_requests_total{route="/query",status="200"}'
        eventually(lambda: service.metric(answered) == 2)

        shutil.rmtree(served)
        killed.kill()
        eventually(lambda: service.logged("worker gone") and service.metric("query2box_workers") == 2)
        [replacement] = set(service.workers()) - {survivor}
        assert ask(replacement, survivor) == new
        eventually(lambda: service.metric(answered) == 3)

        service.process.kill()
        eventually(lambda: not any(map(is_running, (survivor, replacement))))


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.slow
def test_no_request_is_the_first_to_run_a_kernel(model_folder):
    """In a new process, as other tests have run every kernel in this one."""
    subprocess.run([sys.executable, "-m", "tests.app.first_requests", model_folder], check=True, timeout=180)
