"""Serving on a GPU, as far as a CPU can show it. The last test needs a real one."""

import os
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest
import torch

from query2box.model import backend, gpu_index
from query2box.model.distance import BoxUnion
from query2box.model.engine import Engine
from query2box.model.errors import SettingError
from query2box.model.examples import example_requests
from query2box.model.gpu_index import GpuFlatIndex, TritonIndex, index_for_gpu
from query2box.model.request import parse_request
from query2box.model.scan_index import ScanIndex, quantise
from tests.model.gpu_stand_in import faiss_gpu


def index_of(size):
    points = np.random.default_rng(0).standard_normal((size, 4), np.float32)
    return points, index_for_gpu(
        points, torch.from_numpy(points), 0.2, lambda: ScanIndex(points, quantise(points))
    )


@pytest.mark.parametrize(("k", "radius"), [(2500, np.inf), (30_000, 2.7)])
def test_nothing_is_cut_off_at_faiss_gpus_limit(k, radius):
    with faiss_gpu():
        points, index = index_of(60_000)
    point = BoxUnion(np.zeros((1, 4), np.float32), np.zeros((1, 4), np.float32), np.float32(0.2))
    distances = np.sort(np.abs(points).sum(1))
    expected = distances[distances <= radius][:k]
    assert index.name == "gpu-flat"
    assert len(expected) > 2048
    np.testing.assert_allclose(index.search(point, k, radius).distances, expected, rtol=1e-5)


def test_an_index_that_disagrees_with_the_formula_is_refused(monkeypatch):
    monkeypatch.setattr(GpuFlatIndex, "_lift", lambda _, *parts: np.hstack(parts))
    with faiss_gpu(), pytest.raises(SettingError, match=r"wrong distances.*--device cpu"):
        index_of(500)


@pytest.mark.skipif(gpu_index.faiss.get_num_gpus() > 0, reason="faiss-gpu would search")
def test_the_cpu_searches_where_triton_cannot(monkeypatch):
    monkeypatch.setitem(sys.modules, "query2box.model.triton_distances", None)
    with pytest.warns(UserWarning, match="Searching on the CPU"):
        assert index_of(500)[1].name == "fast-scan"


def check_triton_index():
    points = np.random.default_rng(0).standard_normal((600, 5), np.float32)
    boxes = BoxUnion(points[:2], np.abs(points[2:4]), np.float32(0.2))
    tensor = torch.from_numpy(points)
    index = gpu_index.checked(TritonIndex(points, tensor), tensor, boxes)
    assert [hits.entities[0] for hits in index.search_many(boxes.split(), 1)] == [0, 1]


@pytest.mark.slow
@pytest.mark.skipif(not find_spec("triton"), reason="Triton is for Linux")
def test_the_triton_index_in_the_interpreter():
    program = "from tests.model.test_gpu import check_triton_index; check_triton_index()"
    subprocess.run([sys.executable, "-c", program], env=os.environ | {"TRITON_INTERPRET": "1"}, check=True)


def test_two_builds_of_faiss_get_a_message_with_the_mend(tmp_path):
    for name in ("faiss_cpu", "faiss_gpu"):
        (tmp_path / f"{name}-1.15.dist-info").mkdir()
    program = f"import sys; sys.path.append({str(tmp_path)!r}); import query2box.model.checked_faiss"
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)
    assert "pip uninstall -y faiss-cpu faiss-gpu" in run.stderr


def test_the_gpus_backend_gives_the_cpus_answers_with_stand_ins(engine, monkeypatch):
    monkeypatch.setattr(backend, "choose_device", lambda _: torch.device("cpu"))
    with faiss_gpu():
        gpu = Engine(engine.model, device="cuda")
    assert (gpu.info().device, gpu.info().index) == ("cuda", "gpu-flat")
    assert_same_distances(engine, gpu)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_gpu_gives_the_cpus_answers(engine):
    assert_same_distances(engine, Engine(engine.model, device="cuda"))


def assert_same_distances(cpu, gpu):
    requests = [parse_request(body) for body in example_requests(cpu.model).values()]
    for expected, found in zip(cpu.answer_many(requests), gpu.answer_many(requests), strict=True):
        distances = [[answer.distance or 0 for answer in result.answers] for result in (expected, found)]
        np.testing.assert_allclose(*distances, rtol=1e-3)
