from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from query2box.model.distance import Box, box_distance
from query2box.model.graph import build_graph
from query2box.training.learner import initial_model
from query2box.training.losses import negative_sampling_loss
from query2box.training.negatives import WeightedDraw
from query2box.training.objective import Objective
from query2box.training.presets import PAPER
from query2box.training.sampling import SHAPES, Sampler
from tests.strategies import fact_sets, graph_of

MIX = {name: 6 for name, shape in SHAPES.items() if not shape.union}
SAMPLING = replace(PAPER.sampling, mix=MIX, positives=3, negatives=9)


def queries(batch):
    shapes = [SHAPES[name] for name, count in MIX.items() for _ in range(count)]
    return [batch.walks.query(row, shape) for row, shape in enumerate(shapes)]


@settings(max_examples=40)
@given(fact_sets(), st.integers(0, 99), st.booleans())
def test_positives_are_answers_and_answers_among_negatives_are_marked(facts, seed, shared):
    graph = graph_of(facts)
    batch = Sampler(graph, replace(SAMPLING, shared=shared)).batch(np.random.default_rng(seed))
    for row, query in enumerate(queries(batch)):
        answers = graph.answers(query)
        assert np.isin([batch.walks.answers[row], *batch.positives[row]], answers).all()
        assert batch.answer_counts[row] == len(answers)
        assert np.array_equal(batch.is_answer[row], np.isin(batch.negatives[0 if shared else row], answers))


@settings(max_examples=20)
@given(fact_sets())
def test_positives_stay_true_when_the_edge_budget_runs_out(facts):
    graph = graph_of(facts)
    batch = Sampler(graph, replace(SAMPLING, edge_budget=1)).batch(np.random.default_rng(0))
    assert all(
        np.isin(found, graph.answers(q)).all()
        for found, q in zip(batch.positives, queries(batch), strict=True)
    )


def test_a_hub_past_the_edge_budget_favours_no_id():
    graph = build_graph(np.array([[member, 0, 0] for member in range(1, 1001)], np.int32), 1001, 1)
    sampling = replace(SAMPLING, mix={"1p": 2000, "2p": 2000}, fan_power=1, edge_budget=30)
    positives = Sampler(graph, sampling).batch(np.random.default_rng(0)).positives
    members = positives[positives > 0]
    np.testing.assert_allclose(np.bincount((members - 1) // 250) / len(members), 0.25, atol=0.03)
    np.testing.assert_allclose(np.bincount(members % 2) / len(members), 0.5, atol=0.04)


def test_heads_are_corrupted_as_often_as_tails():
    graph = build_graph(np.array([[head, 0, head + 50] for head in range(50)], np.int32), 100, 1)
    batch = Sampler(graph, replace(SAMPLING, mix={"1p": 2000})).batch(np.random.default_rng(0))
    assert np.mean(batch.walks.hops[:, 0, 0] % 2) == pytest.approx(0.5, abs=0.05)
    assert not batch.is_answer.any()  # a query's own negatives are drawn again until they are wrong


@pytest.mark.parametrize(("power", "weights"), [(0, [1, 1, 1]), (0.5, [1, 2, 4]), (1, [1, 4, 16])])
def test_negatives_follow_frequency_raised_to_a_power(power, weights):
    draw, shares = WeightedDraw(np.array([1, 4, 16]), power), np.array(weights) / sum(weights)
    np.testing.assert_allclose(
        np.bincount(draw(50_000, np.random.default_rng(0))) / 50_000, shares, atol=0.01
    )
    np.testing.assert_allclose(np.exp(draw.log_odds(np.arange(3))), 3 * shares, rtol=1e-5)


@pytest.mark.parametrize("operators", ["paper", "tuned"])
@pytest.mark.parametrize("dense", [False, True])
def test_training_sees_the_boxes_that_serving_computes(operators, dense):
    rng = np.random.default_rng(0)
    graph = build_graph(np.unique(rng.integers([60, 3, 60], size=(150, 3), dtype=np.int32), axis=0), 60, 3)
    architecture = PAPER.architecture.model_copy(update={"dim": 8, "width": 16, "operators": operators})
    recipe = replace(PAPER, architecture=architecture, sampling=SAMPLING, dense=dense)
    model, batch = initial_model(recipe, 60, 3, seed=0), Sampler(graph, SAMPLING).batch(rng)
    model.relations.normal_()
    # Serving merges an intersection's repeated inputs, which changes its box, so leave those rows out.
    kept = ~batch.walks.repeats()
    box = Box(*(part[:, None] for part in model.embed(queries(batch))))
    distances = (box_distance(model.entities[ids], box, 0.2) for ids in (batch.positives, batch.negatives))
    expected = negative_sampling_loss(*distances, torch.tensor(batch.is_answer), gamma=24)
    found = Objective(model, recipe, MIX).gradients(batch).losses
    torch.testing.assert_close(found[kept], expected[kept])
