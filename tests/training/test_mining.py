import numpy as np
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from query2box.model.distance import Box, BoxUnion, box_distance
from query2box.training.mining import mine


def problem(seed, dim, spread=1.0):
    rng = np.random.default_rng(seed)
    pool, centers = rng.normal(0, 2 / dim**0.5, (2, 300, dim)).astype(np.float32)
    boxes = BoxUnion(spread * centers[:20], np.abs(centers[20:40]), np.float32(0.2))
    distances = box_distance(
        torch.tensor(pool), Box(*(torch.tensor(part)[:, None] for part in boxes[:2])), 0.2
    )
    return (
        pool,
        rng.normal(size=300).astype(np.float32),
        rng.random((20, 300)) < 0.3,
        boxes,
        distances.double().numpy(),
    )


@settings(max_examples=30)
@given(st.integers(0, 999), st.sampled_from([3, 32, 100]), st.sampled_from([1, 4]), st.floats(0, 0.999))
def test_a_few_mined_negatives_weigh_as_much_as_the_whole_pool(seed, dim, spread, chance):
    pool, log_odds, is_answer, boxes, distances = problem(
        seed, dim, spread
    )  # a wide spread leaves the pool's range
    columns, drawn_odds = mine(pool, log_odds, is_answer, boxes, 16, chance)
    assert not np.take_along_axis(is_answer, columns, 1).any()
    estimate = np.exp(-np.take_along_axis(distances, columns, 1) - drawn_odds).sum(1)
    np.testing.assert_allclose(estimate, (np.exp(-distances - log_odds) * ~is_answer).sum(1), rtol=0.25)


def test_each_negative_gets_its_share_of_the_softmax_on_average():
    pool, log_odds, is_answer, boxes, distances = problem(0, 32)
    shares = np.zeros(300)
    for chance in np.arange(500) / 500:
        columns, drawn_odds = mine(pool, log_odds, is_answer, boxes, 16, chance)
        np.add.at(shares, columns[0], np.exp(-distances[0, columns[0]] - drawn_odds[0]) / 500)
    expected = np.exp(-distances[0] - log_odds) * ~is_answer[0]
    np.testing.assert_allclose(shares, expected, atol=0.001 * expected.sum())


def test_a_query_with_no_wrong_entity_draws_within_the_pool():
    pool, log_odds, is_answer, boxes, _ = problem(0, 8)
    columns, drawn_odds = mine(pool, log_odds, np.ones_like(is_answer), boxes, 16, 0.999)
    assert 0 <= columns.min() <= columns.max() < 300
    assert np.isfinite(drawn_odds).all()
