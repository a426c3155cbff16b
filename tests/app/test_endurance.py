"""What an operator relies on, against a real service under load. `pytest -s` shows the figures."""

import json
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from benchmarks.load import steady_clients
from benchmarks.running_service import eventually, running_service
from benchmarks.service import OVERLOAD, capacity, overload, sample_requests
from query2box.model.engine import Engine
from query2box.model.request import parse_request
from tests.app.untrained import numbered, write_untrained

pytestmark = pytest.mark.slow
MB = 1_000_000


@pytest.fixture(scope="module")
def large_models(tmp_path_factory):
    """Large enough that one leaked or unshared copy would show: 26 MB of embeddings, and 10 MB of facts."""
    folders = [tmp_path_factory.mktemp("large") for _ in range(2)]
    ids = [write_untrained(folder, numbered(50_000), 128, 20, seed) for seed, folder in enumerate(folders)]
    return dict(zip(ids, folders, strict=True))


@pytest.mark.parametrize("top_k", [10, 500])
def test_five_times_the_load_gets_200_or_503_in_flat_memory(model_folder, top_k):
    bodies = [{**body, "top_k": top_k} for body in sample_requests(model_folder)]
    with running_service(model_folder) as service:
        rate = OVERLOAD * capacity(service, bodies, 3)
        first, second = (overload(service, bodies, rate, 6) for _ in range(2))
        after = [service.http.post("/query", json=body).status_code for body in bodies[:20]]
    statuses = Counter(reply.status for reply in first.replies + second.replies)
    print(
        f"{rate:.0f} a second: {statuses}; peaks of {max(first.memory) / MB} and {max(second.memory) / MB} MB"
    )
    assert statuses.keys() == {200, 503}
    assert all(b"retry-after: 1" in reply.head for reply in second.replies if reply.status == 503)
    assert max(second.memory) - max(first.memory) < 30 * MB
    assert after == [200] * 20


@pytest.mark.parametrize("workers", [1, 2])
def test_twenty_reloads_under_load(large_models, tmp_path, workers):
    folders, link = list(large_models.values()), tmp_path / "live"
    [body, *_] = sample_requests(folders[0], 3)
    expected = {
        id: Engine.load(folder).answer(parse_request(body)).model_dump()["answers"]
        for id, folder in large_models.items()
    }
    link.symlink_to(folders[0])
    options = "--watch", "--workers", workers, "--time-limit", 60
    with running_service(link, *options) as service, ThreadPoolExecutor(1) as pool:
        done, memory = Event(), []
        load = pool.submit(steady_clients, service.port, [body], 4, 600, done.is_set)
        try:
            for count in range(1, 21):
                (tmp_path / "next").symlink_to(folders[count % 2])
                (tmp_path / "next").replace(link)
                eventually(
                    lambda n=count: service.metric('query2box_reloads_total{outcome="loaded"}') == n * workers
                )
                memory.append(service.memory() / workers)
        finally:
            done.set()
        replies = load.result()
    print(f"{len(replies)} requests; MB a worker after each reload: {[round(size / MB) for size in memory]}")
    assert {reply.status for reply in replies} == {200}
    results = [json.loads(reply.body) for reply in replies]
    assert {result["model"] for result in results} == expected.keys()
    assert all(result["answers"] == expected[result["model"]] for result in results)
    # The least of each five, as a request in flight may still hold the old model.
    # The allocator wanders by up to 20 MB. Leaking just the index, each time, would add over 50.
    assert min(memory[-5:]) - min(memory[:5]) < 35 * MB


def test_a_second_worker_adds_no_copy_of_the_model(large_models, tmp_path):
    def proportional_memory(folder, workers):
        with running_service(folder, "--workers", workers, "--scratch", tmp_path) as service:
            steady_clients(service.port, sample_requests(folder), 8, 2)
            maps = [area for worker in service.workers() for area in worker.memory_maps()]
        mapped = sum(area.pss for area in maps if area.path.startswith(str(tmp_path)))
        return mapped, sum(area.anonymous for area in maps) / workers

    large = next(iter(large_models.values()))
    write_untrained(tmp_path / "small", numbered(1000), 128)
    size = sum(file.stat().st_size for file in large.iterdir())
    mapped, private = proportional_memory(large, 2)
    _, private_when_small = proportional_memory(tmp_path / "small", 2)
    print(f"Model {size / MB} MB, mapped {mapped / MB}, private {(private - private_when_small) / MB}")
    assert size / 2 < mapped < size * 1.05
    assert private - private_when_small < size / 2  # the index's codes, and the allocator's slack


def test_schemathesis_finds_no_server_error_and_no_reply_off_the_schema(model_folder, tmp_path):
    options = (
        "--checks=not_a_server_error,status_code_conformance",
        "--checks=content_type_conformance,response_schema_conformance",
        "--phases=examples,fuzzing,stateful",  # `coverage` would add four minutes
        "--max-examples=100",
        "--seed=0",
        "--suppress-health-check=all",
        "--request-timeout=60",
    )
    with running_service(model_folder, "--time-limit", 60) as service:
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{service.url}/openapi.json", *options]
        subprocess.run(command, cwd=tmp_path, check=True, timeout=900)
        assert len(service.logged("request")) > 300
