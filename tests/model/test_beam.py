"""Beam search, against set arithmetic and against a search of every proof."""

from dataclasses import replace
from itertools import product
from math import prod

import numpy as np
import pytest
from hypothesis import given, settings

from query2box.model import beam, forecast
from query2box.model.beam import Beam, best_places
from query2box.model.graph import build_graph
from query2box.model.links import Clusters, LinkScorer, LinkWeights
from query2box.model.query import (
    Anchor,
    Intersection,
    Negation,
    Projection,
    Union,
    has_negation,
    intersection,
    union,
)
from query2box.model.rules import SELF, neighbours, standings
from query2box.model.strings import Lists
from query2box.training.rule_mining import mine_roles, mine_rules, novelty
from tests.app.untrained import random_links
from tests.strategies import ENTITIES, RELATIONS, fact_sets, graph_of, plain_answers, query_of, requests

EVERYONE = np.arange(len(ENTITIES), dtype=np.int32)


def scorer_of(graph):
    random = np.random.default_rng(0)
    drawn = random_links(graph, len(RELATIONS), 8, random)
    weights = (
        part + random.normal(0, 0.2, len(part)).astype(np.float32) for part in vars(drawn.weights).values()
    )
    return LinkScorer(replace(drawn, weights=LinkWeights(*weights)), graph)


def link_table(scorer, facts):
    """Every fact's probability, each source asked about alone."""
    table = {}
    for source, relation in product(range(len(ENTITIES)), range(2 * len(RELATIONS))):
        [row] = scorer.forecast(EVERYONE[[source]], relation).probabilities().tolist()
        for target, probability in enumerate(row):
            ends = ENTITIES[source], RELATIONS[relation // 2], ENTITIES[target]
            table[source, relation, target] = (
                1 if ends[:: -1 if relation % 2 else 1] in facts else probability
            )
    return table


def brute_force(query, entity, table):
    match query:
        case Anchor(anchor):
            return float(anchor == entity)
        case Projection(relation, source):
            return max(brute_force(source, head, table) * table[head, relation, entity] for head in EVERYONE)
        case Intersection(inputs):
            return prod(brute_force(part, entity, table) for part in inputs)
        case Union(inputs):
            return max(brute_force(part, entity, table) for part in inputs)
        case Negation(source):
            return 1 - brute_force(source, entity, table)


@settings(max_examples=60)
@given(fact_sets(), requests(negation=True))
def test_with_predictions_off_beam_is_exact(facts, request):
    scores = Beam(scorer_of(graph_of(facts)), width=0).score(query_of(request)).at(EVERYONE)
    answers = plain_answers(facts, request)
    assert scores.tolist() == [float(name in answers) for name in ENTITIES]


@settings(max_examples=25)
@given(facts=fact_sets(), request=requests(negation=True))
def test_an_unlimited_beam_finds_the_best_proofs(facts, request):
    scorer, query = scorer_of(graph_of(facts)), query_of(request)
    table, scored = link_table(scorer, facts), Beam(scorer, len(ENTITIES), floor=0).score(query)
    proofs = scored.proofs(EVERYONE[scored.at(EVERYONE) > 0])
    for entity, score in enumerate(scored.at(EVERYONE)):
        assert score == pytest.approx(brute_force(query, entity, table), rel=1e-3, abs=1e-6)
        proof = proofs[entity] if score else []
        for *fact, probability in proof:
            assert probability == pytest.approx(table[tuple(fact)], rel=1e-3)
            assert (probability == 1) == (table[tuple(fact)] == 1)
        if score and not has_negation(query):
            assert prod(step.probability for step in proof) == pytest.approx(score, rel=1e-3)


def test_the_best_places_skip_zeros_and_break_ties_by_position():
    scores = np.array([0, 0.5, 0.9, 0.5, 0, 0.5], np.float32)
    assert [best_places(scores, count).tolist() for count in (0, 1, 3, 5, 9)] == [
        [], [2], [2, 1, 3], [2, 1, 3, 5], [2, 1, 3, 5]
    ]  # fmt: skip


def test_rules_count_how_often_one_relation_comes_with_another():
    married = [(n, 0, n + 20) for n in range(15)]
    cohabit = [(n + 20, 1, n) for n in range(10)] + [(19, 1, 19)]
    graph = build_graph(np.array(married + cohabit, np.int32), 40, 2)
    rules = mine_rules(graph, 2)
    own = slice(*rules.starts[2:4])  # of "cohabit", forwards; five more cases count against each rule
    found = dict(zip(rules.bodies[own].tolist(), rules.confidences[own].tolist(), strict=True))
    assert found == pytest.approx({SELF: 1 / 16, 1: 10 / 20, 3: 1 / 16})
    near = neighbours(graph, rules, np.array([32, 20], np.int32), 2)
    assert list(zip(*(part.tolist() for part in near), strict=True)) == [
        (0, 32, 1 / 16), (0, 12, 0.5), (1, 20, 1 / 16), (1, 0, 1)
    ]  # fmt: skip
    counts, fits = standings(graph, mine_roles(graph, 2), np.array([20, 32, 0], np.int32), 2)
    assert counts.tolist() == [1, 0, 0]
    assert np.exp(fits[1:]) == pytest.approx([10 / 20, (0.0025 / 16) ** 0.5])  # of one role, and of two
    assert novelty(graph, 2)[0] == pytest.approx(15.5 / 16)


def large_scorers(monkeypatch):
    random = np.random.default_rng(0)
    graph = build_graph(
        np.unique(random.integers([400, 2, 400], size=(600, 3), dtype=np.int32), axis=0), 400, 2
    )
    whole, owners = scorer_of(graph), np.arange(400, dtype=np.int32)
    clusters = Clusters(whole.links.points, Lists.grouped(owners, owners, 400))  # each entity by itself
    monkeypatch.setattr(forecast, "_SHORTLIST", 80)
    monkeypatch.setattr(beam, "_AT_ONCE", 16)
    return whole, LinkScorer(replace(whole.links, clusters=clusters), graph)


def test_on_a_large_graph_evidence_still_gives_the_score(monkeypatch):
    whole, narrow = large_scorers(monkeypatch)
    hop = Projection(0, union(map(Anchor, range(8))))
    for query in (Projection(2, hop), intersection([union([hop, Projection(1, hop)]), Projection(3, hop)])):
        scored, sample = Beam(narrow).score(query), whole.everyone[::9]
        proofs = scored.proofs(np.ascontiguousarray(sample))
        for entity, score in zip(sample, scored.at(sample), strict=True):
            assert prod(step.probability for step in proofs[entity]) == pytest.approx(score, rel=1e-3)


def test_a_large_graph_reads_a_shortlist_but_an_intersection_scores_what_any_arm_found(monkeypatch):
    arms = [Projection(relation, Anchor(anchor)) for relation, anchor in [(0, 3), (3, 7)]]
    wide, narrow = map(Beam, large_scorers(monkeypatch))
    assert 80 <= len(narrow.score(arms[0]).entities) < 100
    found, true = (search.score(intersection(arms)) for search in (narrow, wide))
    assert set(found.entities) == {entity for arm in arms for entity in narrow.score(arm).entities}
    assert found.scores.min() > 0
    assert found.entities[best_places(found.scores, 5)].tolist() == best_places(true.scores, 5).tolist()


def test_every_entity_that_a_query_lists_is_predicted_from(monkeypatch):
    scorer, _ = large_scorers(monkeypatch)
    listed = [Anchor(entity) for entity in range(0, 400, 4)]
    each = [Beam(scorer).score(Projection(0, anchor)).at(scorer.everyone) for anchor in listed]
    together = Beam(scorer).score(Projection(0, union(listed))).at(scorer.everyone)
    assert together == pytest.approx(np.max(each, 0), rel=1e-3)


def test_of_equally_sure_sources_a_hop_predicts_from_those_that_lack_the_relation():
    members = [(0, 0, member) for member in range(1, 41)]
    homes = [(member, 1, 41 + member % 3) for member in range(1, 39)]  # the last two have none
    graph = build_graph(np.array(members + homes, np.int32), 44, 2)
    drawn = random_links(graph, 2, 8, np.random.default_rng(0))
    firsts_are_missing = np.array([-3, 0, 2, 0, 0, 0, 0, 0, 0, 0], np.float32)
    drawn = replace(drawn, weights=replace(drawn.weights, source=firsts_are_missing))
    scored = Beam(LinkScorer(drawn, graph), width=2).score(Projection(2, Projection(0, Anchor(0))))
    guessed = scored.entities[scored.scores < 1]
    assert {proof[-1].source for proof in scored.proofs(guessed).values()} <= {39, 40}


def test_an_intersection_of_many_keeps_what_every_input_listed(monkeypatch):
    _, narrow = large_scorers(monkeypatch)
    arms = [Projection(0, union(map(Anchor, range(start, start + 150)))) for start in (0, 50, 100)]
    query = intersection(arms)
    monkeypatch.setattr(beam, "_MEETING_PAIRS", 9)
    scored = Beam(narrow).score(query)
    assert scored.entities[scored.scores == 1].tolist() == narrow.graph.answers(query).tolist() != []
