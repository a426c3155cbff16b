"""One contract for every index that reads all entities: they give what the dense formula gives."""

from functools import cache

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from query2box.model.distance import Box, BoxUnion, box_distance
from query2box.model.flat_index import FlatIndex
from query2box.model.scan_index import ScanIndex, quantise
from tests.model.gpu_stand_in import flat_index_with_gpu_limits

ALPHA, SIZE = 0.2, 4000
INDEXES = {
    "flat": lambda points: FlatIndex(points, ALPHA),
    "scan": lambda points: ScanIndex(points, quantise(points)),
    "gpu-flat": lambda points: flat_index_with_gpu_limits(points, ALPHA),
}
pytestmark = pytest.mark.parametrize(
    "kind", ["flat", "scan", pytest.param("gpu-flat", marks=pytest.mark.slow)]
)


@cache
def built(kind, dim):
    """Clusters with heavy tails, as trained embeddings have."""
    rng = np.random.default_rng(dim)
    points = rng.normal(size=(30, dim))[rng.integers(30, size=SIZE)] + 0.4 * rng.standard_t(6, (SIZE, dim))
    return (points := points.astype(np.float32)), INDEXES[kind](points)


def boxes_near(points, rng, count):
    centers = points[rng.integers(len(points), size=count)] + rng.normal(0, 0.3, (count, points.shape[1]))
    offsets = rng.exponential(rng.choice([0.01, 0.3, 2]), centers.shape)
    return BoxUnion(centers.astype(np.float32), offsets.astype(np.float32), np.float32(ALPHA))


def dense(points, boxes):
    box = Box(torch.tensor(boxes.centers), torch.tensor(boxes.offsets))
    return box_distance(torch.tensor(points)[:, None], box, ALPHA).amin(1).numpy()


def assert_nearest(hits, distances, k, radius=np.inf):
    expected = np.sort(distances[distances <= radius])[:k]
    assert len(set(hits.entities)) == len(hits.entities) == len(expected)
    np.testing.assert_allclose(hits.distances, expected, rtol=2e-5)
    np.testing.assert_allclose(hits.distances, distances[hits.entities], rtol=2e-5)


def counted(monkeypatch, owner, name):
    calls, method = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *args, **more: calls.append(args) or method(*args, **more))
    return calls


cases = {"seed": st.integers(0, 2**20), "dim": st.sampled_from([7, 64, 300]), "branches": st.integers(1, 3)}


@settings(max_examples=50)
@given(**cases, k=st.sampled_from([1, 10, 100, SIZE + 1]), share=st.sampled_from([None, 0.9, 0.3, 0.001]))
def test_top_k_among_the_allowed(kind, seed, dim, branches, k, share):
    (points, index), rng = built(kind, dim), np.random.default_rng(seed)
    boxes, allowed = boxes_near(points, rng, branches), share and rng.random(SIZE) < share
    distances = dense(points, boxes) if allowed is None else np.where(allowed, dense(points, boxes), np.nan)
    assert_nearest(index.search(boxes, k, allowed=allowed), distances, k)


@settings(max_examples=50)
@given(**cases, inside=st.sampled_from([0, 1, 20, 200, 3000, SIZE]), k=st.sampled_from([15, SIZE]))
def test_range_search_at_any_radius(kind, seed, dim, branches, inside, k):
    points, index = built(kind, dim)
    boxes = boxes_near(points, np.random.default_rng(seed), branches)
    distances = dense(points, boxes)
    edges = np.array([0, *np.sort(distances), 1e30], np.float64)
    inside += np.argmax(np.diff(edges[inside:]) > 1e-5 * edges[inside:-1])  # a gap that rounding cannot cross
    radius = float(edges[inside : inside + 2].mean())
    assert_nearest(index.search(boxes, k, radius), distances, k, radius)


def test_the_radius_is_inclusive(kind):
    points, index = built(kind, 64)
    boxes = boxes_near(points, np.random.default_rng(0), 2)
    fifth = float(index.search(boxes, 5).distances[-1])
    assert len(index.search(boxes, 100, fifth).entities) == 5
    assert len(index.search(boxes, 100, np.nextafter(fifth, 0)).entities) == 4


def test_a_usual_search_measures_few_entities(kind, monkeypatch):
    points, index = built(kind, 64)
    asked, scanned = counted(monkeypatch, index, "propose"), counted(monkeypatch, index, "_measure")
    for seed in range(20):
        index.search(boxes_near(points, np.random.default_rng(seed), 1), 10)
    assert np.median([count for _, count, _ in asked]) < SIZE / 10
    assert len(scanned) < 10


@pytest.mark.parametrize("k", [1, 10, SIZE])
def test_searching_many_at_once_is_searching_each(kind, k):
    (points, index), rng = built(kind, 64), np.random.default_rng(k)
    queries = [boxes_near(points, rng, 1 + number % 3) for number in range(12)]
    np.testing.assert_equal(
        list(index.search_many(queries, k)), [index.search(boxes, k) for boxes in queries]
    )


@pytest.mark.parametrize("size", [1, 5, SIZE])
def test_ties_go_to_the_lower_id(kind, size):
    points = np.ones((size, 4), np.float32)
    boxes = BoxUnion(np.zeros((2, 4), np.float32), np.zeros((2, 4), np.float32), np.float32(ALPHA))
    assert INDEXES[kind](points).search(boxes, 3).entities.tolist() == [0, 1, 2][:size]
