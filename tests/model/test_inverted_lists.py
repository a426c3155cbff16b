"""Inverted lists, against the dense formula."""

from dataclasses import replace

import numpy as np
import pytest

from query2box.model.engine import Engine
from query2box.model.folder import load_model, save_model
from query2box.model.request import parse_request
from query2box.model.scan_index import ScanIndex, quantise
from query2box.training import list_building
from query2box.training.list_building import tuned_lists, with_lists
from tests.app.exchanges import BODY
from tests.model.test_index import SIZE, assert_nearest, boxes_near, built, dense


def queries_near(points, seed, count):
    rng = np.random.default_rng(seed)
    return [boxes_near(points, rng, 1 + number % 2) for number in range(count)]


@pytest.fixture(scope="module")
def points():
    return built("scan", 64)[0]


@pytest.fixture(scope="module")
def index(points):
    codes = quantise(points)
    return ScanIndex(points, replace(codes, lists=tuned_lists(points, codes, queries_near(points, 0, 300))))


def recall(points, index, k, allowed=None):
    shares = []
    for boxes in queries_near(points, 1, 60):
        distances, hits = dense(points, boxes), index.search(boxes, k, allowed=allowed)
        np.testing.assert_allclose(hits.distances, distances[hits.entities], rtol=2e-5)
        nearest = np.argsort(distances if allowed is None else np.where(allowed, distances, np.inf))[:k]
        shares.append(np.isin(nearest, hits.entities).mean())
    return np.mean(shares)


def test_few_lists_give_the_recall_that_is_reported(points, index):
    assert index.skips(10)
    assert index.lists.probes < len(index.lists.centroids) / 8
    assert (found := recall(points, index, 10)) >= 0.98
    assert index.lists.recall == pytest.approx(found, abs=0.015)


def test_a_longer_list_or_a_filter_reads_further(points, index):
    assert recall(points, index, 100) >= 0.98
    assert recall(points, index, 10, np.arange(SIZE) % 4 == 0) >= 0.98


def test_a_range_search_reads_every_list(points, index):
    shuffled = replace(
        index.lists.members, members=np.random.default_rng(0).permutation(SIZE).astype(np.int32)
    )
    useless = replace(index.lists, members=shuffled)
    index = ScanIndex(points, replace(quantise(points), lists=useless))
    assert recall(points, index, 10) < 0.5
    for boxes in queries_near(points, 2, 20):
        distances = dense(points, boxes)
        radius = float(np.sort(distances)[14:16].mean())
        assert_nearest(index.search(boxes, 1000, radius), distances, 1000, radius)


def test_searching_many_at_once_is_searching_each(points, index):
    queries = queries_near(points, 3, 30)
    np.testing.assert_equal(
        list(index.search_many(queries, 10)), [index.search(boxes, 10) for boxes in queries]
    )


def test_points_with_no_structure_get_no_lists():
    points = np.random.default_rng(0).standard_normal((2000, 128), np.float32)
    assert tuned_lists(points, quantise(points), queries_near(points, 0, 30)) is None


def test_a_large_models_lists_are_saved_and_its_replies_own_up(model_folder, tmp_path, monkeypatch):
    model = load_model(model_folder)
    assert with_lists(model).codes.lists is None
    monkeypatch.setattr(list_building, "FEWEST_ENTITIES", 0)
    monkeypatch.setattr(list_building, "RECALL_TARGET", 0.8)
    save_model(with_lists(model), tmp_path / "model")
    listed, flat = Engine.load(tmp_path / "model"), Engine.load(tmp_path / "model", index="flat")
    assert (listed.info().index, flat.info().recall) == ("inverted-lists", None)
    assert 0.7 < listed.info().recall <= 1
    top, within = parse_request(BODY), parse_request({**BODY, "radius": 5})
    assert [result.approximate for result in listed.answer_many([top, top, within])] == [True, True, False]
    assert not flat.answer(top).approximate
