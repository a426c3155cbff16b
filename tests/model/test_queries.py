"""Traversal, DNF and the canonical form, against set arithmetic on the JSON."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from query2box.model.dnf import dnf_size, to_dnf
from query2box.model.resolve import describe
from query2box.model.strings import Strings
from tests.strategies import (
    ENTITIES,
    RELATIONS,
    entity,
    fact_sets,
    graph_of,
    intersect,
    plain_answers,
    project,
    query_of,
    requests,
    union,
    vocabularies,
)


def names(ids):
    return [ENTITIES[position] for position in ids]


@given(fact_sets(), requests(negation=True))
def test_traversal_is_set_arithmetic(facts, body):
    assert names(graph_of(facts).answers(query_of(body))) == sorted(plain_answers(facts, body))


@given(fact_sets(), requests())
def test_dnf_keeps_the_answer_set(facts, body):
    query = query_of(body)
    branches = [describe(branch, *vocabularies()) for branch in to_dnf(query)]
    assert "union" not in str(branches)
    assert len(branches) <= dnf_size(query)[0]
    assert plain_answers(facts, {"query": union(*branches)}) == plain_answers(facts, body)


def test_a_shared_union_may_take_a_different_input_at_each_use():
    graph = graph_of([("a", "r", "c"), ("b", "s", "c")])
    query = intersect(project("r", "either"), project("s", "either"))
    branches = to_dnf(query_of({"nodes": {"either": union(entity("a"), entity("b"))}, "query": query}))
    assert sorted(names(graph.answers(branch)) for branch in branches) == [[], [], [], ["c"]]


def test_dnf_size_counts_branches_and_nodes():
    either = union(entity("a"), project("r", "@b"))
    # (a & c) and (r(b) & c), each under one more hop: 4 and 5 nodes.
    assert dnf_size(query_of({"query": project("s", intersect(either, entity("c")))})) == (2, 9)


@given(requests(negation=True))
def test_a_described_query_reads_back_as_itself(body):
    query = query_of(body)
    assert query_of({"query": describe(query, *vocabularies())}) == query


@given(fact_sets(), st.sets(st.tuples(*map(st.sampled_from, (ENTITIES, RELATIONS, ENTITIES))), min_size=1))
def test_a_graph_holds_exactly_its_facts(facts, others):
    graph, rows = graph_of(facts), graph_of(others).facts()

    def named(rows):
        return [(ENTITIES[h], RELATIONS[r], ENTITIES[t]) for h, r, t in rows]

    assert named(graph.facts()) == sorted(facts)
    assert np.array_equal(graph.holds(rows), [fact in facts for fact in named(rows)])


@given(st.sets(st.text("aé\U0001f600\uffff", max_size=3)), st.text("aé\U0001f600\uffff", max_size=3))
def test_sorted_strings_are_found_as_in_a_list(strings, wanted):
    strings = sorted(strings)
    assert Strings.of(strings).find(wanted) == (strings.index(wanted) if wanted in strings else None)
