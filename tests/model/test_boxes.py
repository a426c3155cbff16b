"""The paper's operators, pinned by hand-worked values."""

import math

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from query2box.model.distance import Box, BoxUnion, box_distance
from query2box.model.dnf import to_dnf
from query2box.model.fused_boxes import FusedBoxes
from query2box.model.manifest import Architecture
from query2box.model.operators import empty_model
from query2box.model.plan import plan_boxes
from query2box.model.query import Anchor, Projection, intersection, ordered
from tests.strategies import query_of, requests


def box(center, offset):
    return Box(torch.tensor(center, dtype=torch.float32), torch.tensor(offset, dtype=torch.float32))


def model_of(dim, operators="paper"):
    torch.manual_seed(0)
    model = empty_model(Architecture(dim=dim, alpha=0.2, width=2 * dim, operators=operators), 6, 2)
    model.entities.normal_()
    model.relations.normal_()
    return model


@pytest.mark.parametrize(
    ("point", "expected"),
    [([0, 0], 0), ([0.5, -1], 0.2 * 1.5), ([1, 2], 0.2 * 3), ([4, 1], 3 + 0.2 * 2), ([-2, -5], 4 + 0.2 * 3)],
)
def test_distance_is_outside_plus_alpha_times_inside(point, expected):
    assert box_distance(torch.tensor(point), box([0, 0], [1, 2]), 0.2) == pytest.approx(expected)


def test_an_anchor_has_no_size_and_a_projection_adds_a_box():
    model = model_of(2)
    model.entities[3] = torch.tensor([1, 2])
    model.relations[0] = torch.tensor([[10, 20], [1, 2]])
    model.relations[3] = torch.tensor([[-1, 5], [0.5, -3]])  # a stored offset counts by its size
    center, offset = model.embed(
        [Anchor(3), Projection(0, Anchor(3)), Projection(3, Projection(0, Anchor(3)))]
    )
    assert center.tolist() == [[1, 2], [11, 22], [10, 27]]
    assert offset.tolist() == [[0, 0], [1, 2], [1.5, 5]]


def test_a_tuned_projection_stretches_before_it_moves():
    moved = model_of(1, "tuned").project(box([3], [2]), torch.tensor([[1], [0.5], [-2], [-4]]))
    assert (moved.center.item(), moved.offset.item()) == (-5, 8.5)


@torch.no_grad()
def test_a_tuned_intersection_starts_out_nearer_the_narrower_box():
    model = model_of(1, "tuned")
    model.attention.output.weight.zero_()
    # Weights go by 1 / (offset + 2): 1/3 against 1/9.
    assert model.intersect(box([[0], [4]], [[1], [7]])).center.item() == pytest.approx(1)


@torch.no_grad()
def test_intersection_attends_to_centers_and_shrinks_the_smallest_offset():
    model = model_of(1)
    for network in (model.attention, model.set_encoder, model.set_decoder):
        for layer in (network.hidden, network.output):
            layer.weight.copy_(torch.eye(2) if len(layer.weight) == 2 else torch.tensor([[1, -1]]))
            layer.bias.zero_()
    met = model.intersect(box([[1], [4]], [[2], [3]]))
    # Attention logits are c - o: -1 and 1. The set's mean is (2.5, 2.5), so the gate is sigmoid(0).
    weight = 1 / (1 + math.e**2)
    assert met.center.item() == pytest.approx(weight * 1 + (1 - weight) * 4)
    assert met.offset.item() == pytest.approx(2 * 0.5)
    # The ReLU turns (-2, 1) into (0, 1), so the mean is (3, 2) and the gate is sigmoid(1).
    assert model.intersect(box([[-2], [6]], [[1], [3]])).offset.item() == pytest.approx(1 / (1 + math.e**-1))


@settings(max_examples=30)
@given(st.lists(requests(), min_size=1, max_size=4), st.sampled_from(["paper", "tuned"]))
def test_embedding_many_branches_at_once_is_embedding_each(bodies, operators):
    model = model_of(5, operators)

    def one(query):
        if isinstance(query, Anchor):
            return model.anchor(model.entities[query.entity])
        if isinstance(query, Projection):
            return model.project(one(query.input), model.relations[query.relation])
        return model.intersect(Box(*map(torch.stack, zip(*map(one, ordered(query.inputs)), strict=True))))

    branches = [branch for body in bodies for branch in to_dnf(query_of(body))[:8]]
    expected = tuple(map(torch.stack, zip(*map(one, branches), strict=True)))
    torch.testing.assert_close(tuple(model.embed(branches)), expected)


@settings(max_examples=30)
@given(st.lists(requests(), min_size=1, max_size=4), st.sampled_from([1, 5, 70]))
def test_the_fused_loop_gives_torchs_boxes_whatever_else_is_in_the_batch(bodies, dim):
    model = model_of(dim, "tuned")
    model.preferences.data.normal_(std=0.1 / dim)
    fused = FusedBoxes(
        model.architecture, {name: value.numpy() for name, value in model.state_dict().items()}
    )
    branches = [branch for body in bodies for branch in to_dnf(query_of(body))[:8]]
    together = fused.embed_union(branches)
    np.testing.assert_allclose(together[:2], model.embed_union(branches)[:2], rtol=1e-4, atol=1e-4)
    np.testing.assert_equal(together.split(), [fused.embed_union([branch]) for branch in branches])


def test_a_shared_subquery_is_one_step_and_like_steps_are_one_stage():
    hop, other = Projection(0, Anchor(3)), Projection(1, Anchor(4))
    both = intersection([hop, other])
    plan = plan_boxes([hop, Projection(2, hop), both, Projection(2, other), Projection(0, both), hop])
    assert len(plan.steps) == 8
    assert [len(stage) for stage in plan.stages()] == [2, 2, 2, 1, 1]


@given(st.integers(0, 999), st.integers(1, 70), st.integers(1, 4), st.floats(0, 1))
def test_the_kernel_gives_the_least_distance_over_the_boxes(seed, dim, count, alpha):
    rng = np.random.default_rng(seed)
    points, centers, offsets = (rng.random((rows, dim), np.float32) for rows in (9, count, count))
    chosen = rng.integers(9, size=5, dtype=np.int32)
    expected = box_distance(torch.tensor(points[chosen, None]), box(centers, offsets), alpha).amin(1)
    found = BoxUnion(centers, offsets, np.float32(alpha)).distances(points, chosen)
    np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-5)
