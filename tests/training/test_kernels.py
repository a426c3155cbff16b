"""Each fused kernel, and its gradient, against the plain definition."""

import math
import os
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from query2box.model.distance import Box, box_distance
from query2box.model.errors import SettingError
from query2box.model.manifest import Architecture
from query2box.model.operators import empty_model
from query2box.training import distances
from query2box.training.adam import RowAdam
from query2box.training.chains import chain_boxes, plain_chain_boxes
from query2box.training.distances import candidate_distances, distance_device
from query2box.training.gradients import RowGradients, summed
from query2box.training.losses import alignment_loss, negative_sampling_loss, rival_mass, sampled_softmax_loss

seeds, dims = st.integers(0, 2**20), st.integers(1, 70)


def with_gradients(function, *inputs):
    inputs = [tensor.clone().requires_grad_() for tensor in inputs]
    output = function(*inputs)
    pulls = torch.randn(output.shape, generator=torch.Generator().manual_seed(0)).to(output.device)
    return output, *torch.autograd.grad(output, inputs, pulls)


def assert_matches_plain_distances(fused, seed, dim, width, device="cpu"):
    torch.manual_seed(seed)
    inputs = [
        tensor.to(device) for tensor in (torch.randn(13, dim), torch.randn(11, dim), torch.rand(11, dim))
    ]
    candidates = torch.randint(13, (11, width), dtype=torch.int32).to(device)
    found = with_gradients(lambda points, *box: fused(points, candidates, Box(*box), 0.2), *inputs)
    expected = with_gradients(
        lambda p, c, o: box_distance(p[candidates], Box(c[:, None], o[:, None]), 0.2), *inputs
    )
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-4)


@settings(max_examples=30)
@given(seeds, dims, st.integers(1, 20))
def test_fused_distances(seed, dim, width):
    assert_matches_plain_distances(candidate_distances, seed, dim, width)


def test_a_gpu_is_used_only_if_the_kernel_works_there(monkeypatch, capsys):
    distances._rehearse(torch.device("cpu"))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(distances, "candidate_distances", lambda *given: 2 * candidate_distances(*given))
    with pytest.raises(AssertionError, match="not close"):
        distances._rehearse(torch.device("cpu"))
    assert distance_device("auto").type == "cpu"
    assert "Using the CPU" in capsys.readouterr().err
    with pytest.raises(SettingError, match="C compiler"):
        distance_device("cuda")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@given(seeds, st.sampled_from([5, 400]), st.sampled_from([3, 132]))
def test_distances_on_a_gpu(seed, dim, width):
    assert_matches_plain_distances(candidate_distances, seed, dim, width, "cuda")


@pytest.mark.skipif(not find_spec("triton"), reason="Triton is for Linux")
def test_triton_distances_in_the_interpreter():
    program = (
        "from query2box.model.triton_distances import triton_distances\n"
        "from tests.training.test_kernels import assert_matches_plain_distances\n"
        "for seed, (dim, width) in enumerate([(1, 1), (64, 32), (70, 45)]):\n"
        "    assert_matches_plain_distances(triton_distances, seed, dim, width)\n"
    )  # in a process of its own, as Triton reads the variable when it is imported
    subprocess.run([sys.executable, "-c", program], env=os.environ | {"TRITON_INTERPRET": "1"}, check=True)


@pytest.mark.skipif(not find_spec("triton"), reason="Triton is for Linux")
@pytest.mark.parametrize("name", ["_forward", "_backward"])
def test_triton_kernels_compile_for_a_gpu(name, tmp_path, monkeypatch):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    import triton
    from triton.backends.compiler import GPUTarget

    from query2box.model import triton_distances

    kernel, sizes = (
        getattr(triton_distances, name),
        {"width": 260, "dim": 400, "tile_columns": 32, "tile_axes": 64},
    )
    types = dict.fromkeys(kernel.arg_names, "*fp32") | {"candidates": "*i32", "alpha": "fp32"}
    source = triton.compiler.ASTSource(kernel, types | dict.fromkeys(sizes, "constexpr"), sizes)
    assert triton.compile(source, target=GPUTarget("cuda", 90, 32)).asm["cubin"]


@settings(max_examples=30)
@given(seeds, dims)
def test_fused_chains(seed, dim):
    torch.manual_seed(seed)
    model = empty_model(Architecture(dim=dim, alpha=0.2, width=2, operators="tuned"), 1, 1)
    inputs, hops = (
        (torch.randn(9, dim), torch.randn(5, 4, dim)),
        torch.randint(-1, 5, (9, 3), dtype=torch.int32),
    )
    found, expected = (
        with_gradients(lambda *given, chains=chains: torch.stack(chains(model, *given, hops)), *inputs)
        for chains in (chain_boxes, plain_chain_boxes)
    )
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-4)


def test_row_adam_on_every_row_is_torchs_adam():
    torch.manual_seed(0)
    ours = RowAdam(torch.randn(6, 2, 19))
    theirs = torch.optim.Adam([table := ours.table.clone()], lr=0.01)
    for step in range(1, 9):
        table.grad = torch.randn(6, 2, 19)
        theirs.step()
        ours.update(RowGradients(torch.arange(6), table.grad), step, 0.01)
    torch.testing.assert_close(ours.table, table)


def test_row_adam_moves_only_the_touched_rows_on_either_path():
    torch.manual_seed(0)
    start = torch.randn(6, 19)
    pieces = [RowGradients(torch.tensor(rows), torch.randn(2, 19)) for rows in ([1, 4], [4, 5])]
    total = summed(pieces)
    torch.testing.assert_close(total.values[1], pieces[0].values[1] + pieces[1].values[0])
    fused, plain = RowAdam(start.clone()), RowAdam(start.clone())
    fused.update(total, 1, 0.1)
    plain.plain_update(total, 0.1 * 0.001**0.5 / 0.1, 1e-8)
    torch.testing.assert_close(fused.table, plain.table, rtol=1e-3, atol=1e-4)
    assert (fused.table != start).any(1).tolist() == [False, True, False, False, True, True]


def test_the_papers_loss_by_hand():
    negatives, is_answer = torch.tensor([[24.0, 26.0, 0.0]]), torch.tensor([[False, False, True]])
    loss = negative_sampling_loss(torch.tensor([[23.0]]), negatives, is_answer, gamma=24)
    # -log sigmoid(1) - (log sigmoid(0) + log sigmoid(2)) / 2
    assert loss.item() == pytest.approx(0.313262 + (0.693147 + 0.126928) / 2, abs=1e-5)


def test_the_sampled_softmax_by_hand():
    negatives, is_answer = torch.tensor([[5.0, 6.0, 0.0]] * 2), torch.tensor([[0, 0, 1], [1, 1, 1]]).bool()
    rivals = rival_mass(negatives, is_answer, torch.log(torch.tensor([2, 1, 1])))
    loss = sampled_softmax_loss(torch.tensor([[5.0], [5.0]]), rivals)
    # The first rival is drawn twice as often, so it counts half. With no rival there is nothing to learn.
    np.testing.assert_allclose(loss, [math.log(1 + 0.5 + math.exp(-1)), 0], atol=1e-6)


def test_the_alignment_loss_by_hand():
    rivals = torch.tensor([-10, -13 + math.log(3), -11.5, -1e4])
    # Nine answers account for log 3, so the levels lie 1.5 either side of the third. The last has no rival.
    np.testing.assert_allclose(alignment_loss(rivals, torch.tensor([1, 9, 1, 1])), [1, 1, 0, 0], atol=1e-5)
