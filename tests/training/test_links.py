"""The link scorer's training, and what is fitted on held-out facts."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings

from query2box.model.calibration import Curve
from query2box.model.folder import load_model
from query2box.model.graph import build_graph
from query2box.model.links import LinkScorer
from query2box.model.query import Anchor, Projection, has_negation, intersection
from query2box.training.calibrating import Predictions, calibration_scores
from query2box.training.cases import SHAPES_OF, Case, Split
from query2box.training.cores import all_cores
from query2box.training.guesses import guess_facts
from query2box.training.link_objective import LinkModel, LinkObjective
from query2box.training.logistic import fit_logistic
from query2box.training.sampling import Sampler, Sampling
from tests.made_up import read_rows
from tests.strategies import fact_sets, graph_of, query_of, requests


def test_the_link_gradients_are_those_of_complex_with_n3():
    rng = np.random.default_rng(0)
    graph = build_graph(np.unique(rng.integers([40, 3, 40], size=(200, 3), dtype=np.int32), axis=0), 40, 3)
    batch = Sampler(graph, Sampling({"1p": 24}, 4, 16, True, 0.5, 0.7, 100)).batch(rng)
    model = LinkModel(8, 40, 3, seed=0)
    tables = [table.normal_().clone().requires_grad_() for table in (model.entities, model.relations)]
    points, relations = (torch.view_as_complex(table.unflatten(1, (4, 2))) for table in tables)
    heads, hops = points[batch.walks.anchors[:, 0]], relations[batch.walks.hops[:, 0, 0]]
    scores = ((heads * hops) @ points.conj().T).real
    answers = scores.gather(1, torch.tensor(batch.positives).long())
    rivals = scores[:, batch.negatives[0]].exp() * torch.tensor(
        ~batch.is_answer / np.exp(batch.log_odds) * 40 / 16
    )
    total = answers.exp().mean(1) * torch.tensor(batch.answer_counts) + rivals.sum(1)
    cubes = [rows.abs().pow(3).sum(-1) for rows in (heads, hops, points[batch.positives])]
    (total.log() - answers.mean(1) + 0.04 * (cubes[0] + cubes[1] + cubes[2].mean(1))).mean().backward()
    found = LinkObjective(model, 0.04).gradients(batch)
    for table, (rows, values) in zip(tables, (found.entities, found.relations), strict=True):
        torch.testing.assert_close(torch.zeros_like(table).index_add_(0, rows, values), table.grad)


def test_logistic_regression_recovers_planted_weights_from_a_weighted_sample():
    rng = np.random.default_rng(0)
    rows = np.column_stack([np.ones(100_000), rng.normal(size=(100_000, 2))])
    outcomes = rng.random(len(rows)) < 1 / (1 + np.exp(-rows @ [-4, 2, -1]))
    kept = outcomes | (rng.random(len(rows)) < 0.1)
    weights = fit_logistic(rows[kept], outcomes[kept], np.where(outcomes, 1, 10)[kept], np.full(3, 9.0), 0.01)
    assert weights == pytest.approx([-4, 2, -1], abs=0.1)


def test_calibration_figures_match_hand_worked_values():
    curve = Curve(np.zeros(1), np.zeros(5), np.eye(5)[0])
    costs = np.log(np.repeat([1, 9], 10))  # probabilities of a half and a tenth
    scores = calibration_scores(curve, [Predictions(np.eye(5)[0], costs, np.arange(20) < 10)], False)
    assert (scores.error, scores.brier, scores.constant_brier) == pytest.approx((0.3, 0.13, 0.25), abs=1e-3)


def test_a_fresh_batch_confirms_more_of_the_guesses_that_are_left():
    rng = np.random.default_rng(0)
    batch = rng.choice(["held out", "fresh", "neither"], 100_000, p=[0.2, 0.2, 0.6])
    [served] = Curve(np.zeros(1), np.zeros(5), np.eye(5)[0]).probabilities(np.eye(5)[0], np.log([4]))
    assert served == pytest.approx(np.mean(batch[batch != "held out"] == "fresh"), abs=0.02)


def test_guesses_are_unknown_facts_and_mostly_hold_the_hidden_ones(model_folder, town):
    model = load_model(model_folder)
    with all_cores() as cores:
        guesses = guess_facts(LinkScorer(model.links, model.graph), 200, 1e9, cores)
    assert not model.graph.holds(guesses.facts).any()
    named = {
        (model.entities.ids[h], model.relations.ids[r], model.entities.ids[t]) for h, r, t in guesses.facts
    }
    assert len(named) == len(guesses.facts) < 8 * model.graph.fact_count
    assert np.mean([fact in named for fact in read_rows(town / "test.tsv") if fact[1] == "lives_in"]) > 0.8


def test_missing_facts_are_counted_along_the_cheapest_proof():
    known, hidden = [(0, 0, 1), (2, 0, 5)], [(1, 0, 3), (0, 0, 2), (2, 0, 3), (2, 0, 4)]
    split = Split(*(build_graph(np.array(facts, np.int32), 6, 1) for facts in (known, known + hidden)), None)
    two_hops, none = Projection(0, Projection(0, Anchor(0))), np.empty(0, np.int32)
    assert split.missing_facts(Case("2p", two_hops, none, np.array([3, 4, 5]))).tolist() == [1, 2, 1]
    both = intersection([two_hops, Projection(0, Anchor(1))])
    assert split.missing_facts(Case("pi", both, none, np.array([3]))).tolist() == [2]


@settings(max_examples=30)
@given(fact_sets(), fact_sets(), requests(negation=True))
def test_every_true_answer_has_a_proof(known, hidden, request):
    split, query = Split(graph_of(known), graph_of(known | hidden), None), query_of(request)
    proved = split.missing_facts(Case("", query, None, np.arange(6))) < 99
    assert np.flatnonzero(proved).tolist() == split.whole.answers(query).tolist()


def test_ordinary_queries_have_every_shape_and_mostly_lack_no_answer(model_folder):
    model = load_model(model_folder)
    split = Split(model.train_graph(), model.graph, model.valid_facts)
    cases = list(split.ordinary_cases(SHAPES_OF["beam"], 40, np.random.default_rng(0)))
    assert {case.shape for case in cases if has_negation(case.query)} == {"2in", "3in", "inp", "pin", "pni"}
    assert 0.05 < np.mean([len(case.hard) > 0 for case in cases]) < 0.5
    assert np.mean([len(case.hard) + len(case.known) == 0 for case in cases]) > 0.05
