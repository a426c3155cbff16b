import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from query2box.training.splitting import MOST_HELD_OUT, split


def random_graph(seed, entities, facts, relations=5):
    rows = np.random.default_rng(seed).integers([entities, relations, entities], size=(facts, 3))
    return np.unique(rows, axis=0).astype(np.int32)


def pairs(facts):
    return {frozenset((head, tail)) for head, _, tail in facts.tolist()}


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 99), st.integers(2, 1500), st.integers(0, 3000), st.integers(1, 600), st.floats(0, 1))
def test_a_split_is_fair(seed, entities, size, relations, learned_share):
    facts = random_graph(seed, entities, size, relations)
    learned = np.random.default_rng(seed).random(len(facts)) < learned_share
    train, valid = split(facts, learned)
    assert sorted(train.tolist() + valid.tolist()) == facts.tolist()
    assert not pairs(valid) & (pairs(train) | pairs(facts[learned]))
    assert set(valid[:, ::2].flat) <= set(train[:, ::2].flat)
    assert set(valid[:, 1]) <= set(train[:, 1])


def test_a_twentieth_is_held_out_up_to_a_limit():
    assert 490 <= len(split(random_graph(0, 1000, 10_000))[1]) <= 505
    large = np.random.default_rng(0).integers(9000, size=(500_000, 3), dtype=np.int32)
    assert abs(len(split(large)[1]) - MOST_HELD_OUT) < 10


def test_most_new_facts_are_learned_in_an_update():
    facts = random_graph(0, 1000, 10_000)
    learned = np.arange(len(facts)) % 20 > 0
    assert 80 <= len(split(facts, learned)[1]) <= 101


def test_a_small_graph_holds_nothing_out():
    facts = random_graph(0, 30, 300)
    train, valid = split(facts)
    assert (train.tolist(), valid.shape) == (facts.tolist(), (0, 3))
