import math
from itertools import combinations

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from query2box.training.discovery import learning
from query2box.training.discovery.agreement import agreement
from query2box.training.discovery.classifier import pieces
from query2box.training.discovery.corpus import NOTHING, Corpus
from query2box.training.discovery.first_guess import merge_groups
from query2box.training.discovery.predictor import Predictor, discovery_loss
from query2box.training.discovery.sentences import Sentence
from query2box.training.terminal import Terminal
from tests.discovery.planted import RELATIONS, planted, sentence


def corpus_of(records):
    return Corpus.of([Sentence(**record) for record in records])


def test_the_loss_matches_a_hand_worked_value():
    predictor = Predictor(entities=3, relations=2, dim=2)
    weights = {
        "entities.weight": [[1, 0], [0, 1], [1, 1]],
        "C": [[[0, 2], [0, -3]], [[1, 0], [0, 0]]],
        "a": [[0, 1], [-1, 0]],
        "b": [[-1, 0], [0, 1]],
    }
    predictor.load_state_dict({name: torch.tensor(values) for name, values in weights.items()})
    # psi of      the fact (0, 1)  false tail (0, 2)  false head (2, 1)
    # relation 0  2 + 0 + 0 = 2    2 + 0 - 1 = 1      -1 + 1 + 0 = 0     0.126928 + 1.313262 + 0.693147
    # relation 1  0 - 1 + 1 = 0    1 - 1 + 1 = 1      0 - 1 + 1 = 0      0.693147 + 1.313262 + 0.693147
    # psi of      the fact (1, 0)  false tail (1, 1)  false head (0, 0)
    # relation 0  0 + 1 - 1 = 0    -3 + 1 + 0 = -2    0 + 0 - 1 = -1     0.693147 + 0.126928 + 0.313262
    # relation 1  0 + 0 + 0 = 0    0 + 0 + 1 = 1      1 - 1 + 0 = 0      0.693147 + 1.313262 + 0.693147
    pairs, false_heads, false_tails = map(torch.tensor, ([[0, 1], [1, 0]], [[2], [0]], [[2], [1]]))
    costs = predictor.costs(pairs, false_heads, false_tails)
    assert costs.flatten().tolist() == pytest.approx([2.133337, 2.699556, 1.133337, 2.699556])

    expected_cost = (0.75 * 2.133337 + 0.25 * 2.699556 + 0.5 * 1.133337 + 0.5 * 2.699556) / 2
    sentence_entropy, batch_entropy = (0.562335 + 0.693147) / 2, 0.661563  # the mean is (0.625, 0.375)
    loss = discovery_loss(torch.tensor([[0.75, 0.25], [0.5, 0.5]]).log(), costs)
    assert loss.item() == pytest.approx(expected_cost + 0.01 * sentence_entropy - 0.02 * batch_entropy)


def test_the_classifier_sees_the_words_near_the_mentions_but_not_the_mentions():
    templates = ["a b c d e X f g h i j k l m n Y o", "Y p X", "X a b c d e f Y q r s t u"]
    corpus = corpus_of(sentence(template, "new york", "paris") for template in templates)
    seen = [
        [
            " ".join(corpus.words[token] for token in piece[row] if token != NOTHING)
            for piece in pieces(corpus, torch.arange(3))
        ]
        for row in range(3)
    ]
    assert seen == [
        ["b c d e <head>", "<head> f g h i k l m n <tail>", "<tail> o"],
        ["<tail>", "<tail> p <head>", "<head>"],
        ["<head>", "<head> a b c d e f <tail>", "<tail> q r s t"],
    ]
    assert not {"new", "york", "paris"} & {word.lower() for word in corpus.words}


def test_the_groups_that_point_the_same_way_are_merged():
    sums = torch.tensor([[1, 0, 0], [0, 1, 0], [0.9, 0.1, 0], [0, 0, 1], [0, 0.8, 0.2]])
    assert merge_groups(sums, torch.ones(5), 3).tolist() == [0, 1, 0, 2, 1]


@pytest.mark.slow
def test_the_loss_alone_parts_two_planted_relations(monkeypatch):
    # With no first guess, the classifier must not outrun psi, and psi must have little to learn by rote.
    unguided = {"_GUIDED": 0, "_SETTLED": 1, "_CLASSIFIER_RATE": 5e-4, "_LEAST_PARTNERS": 20}
    for name, value in unguided.items():
        monkeypatch.setattr(learning, name, value)
    records = planted({name: RELATIONS[name] for name in ("speaks", "based_in")})
    beliefs = learning.learn(corpus_of(records), 2, 0, 200, Terminal(quiet=True))
    true = [record["relation"] for record in records]
    assert agreement(beliefs.of_sentences.argmax(1).tolist(), true).b_cubed_f1 > 0.95


def test_the_words_tell_apart_relations_between_the_same_entities():
    records = planted(
        {"born": ("person", "city", ["X was born in Y"]), "left": ("person", "city", ["X fled from Y"])}
    )
    corpus = corpus_of(records)
    beliefs = learning.learn(corpus, 2, 0, 60, Terminal(quiet=True))
    found = beliefs.of_pairs.argmax(1)[corpus.pair_of].tolist()
    assert agreement(found, [record["relation"] for record in records]).b_cubed_f1 > 0.95


@settings(max_examples=40)
@given(st.lists(st.tuples(st.integers(0, 3), st.sampled_from("abc")), min_size=1, max_size=20))
def test_the_scores_follow_their_definitions(items):
    found, true = zip(*items, strict=True)
    score, size = agreement(found, true), len(items)

    precision = sum(items.count(item) / found.count(item[0]) for item in items) / size
    recall = sum(items.count(item) / true.count(item[1]) for item in items) / size
    assert score.b_cubed_f1 == pytest.approx(2 * precision * recall / (precision + recall))

    def explained(groups, by):
        left = -sum(math.log(items.count(item) / by.count(key)) for item, key in zip(items, by, strict=True))
        whole = -sum(math.log(groups.count(group) / size) for group in groups)
        return 1 - left / whole if whole else 1

    homogeneity, completeness = explained(true, found), explained(found, true)
    v_measure = 2 * homogeneity * completeness / (homogeneity + completeness or 1)
    assert score.v_measure == pytest.approx(v_measure, abs=1e-9)

    couples = [(a[0] == b[0], a[1] == b[1]) for a, b in combinations(items, 2)]
    both, only_found, only_true, neither = map(couples.count, [(1, 1), (1, 0), (0, 1), (0, 0)])
    spread = (both + only_true) * (only_true + neither) + (both + only_found) * (only_found + neither)
    rand = 2 * (both * neither - only_found * only_true) / spread if only_found or only_true else 1
    assert score.adjusted_rand == pytest.approx(rand, abs=1e-9)
