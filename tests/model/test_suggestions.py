from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from query2box.model.graph import both_ways, build_graph
from query2box.model.query import Anchor, Projection
from query2box.model.suggestions import gaps, hops_from, peers_of, some_targets

ENTITY = st.integers(0, 7)
FACTS = st.sets(st.tuples(ENTITY, st.integers(0, 2), ENTITY), min_size=1)
WORKS_AT, OWNS = 2, 4  # directed


@given(FACTS, st.sets(ENTITY))
def test_hops_count_the_facts_that_leave_a_set(facts, members):
    facts = np.array(sorted(facts), np.int32)
    graph = build_graph(facts, 8, 3)
    edges = [edge for edge in both_ways(facts).tolist() if edge[0] in members]
    hops = hops_from(graph, np.array(sorted(members), np.int32))

    assert {hop.relation: hop.facts for hop in hops} == Counter(relation for _, relation, _ in edges)
    assert [hop.sources for hop in hops] == sorted((hop.sources for hop in hops), reverse=True)
    for hop in hops:
        own = [edge for edge in edges if edge[1] == hop.relation]
        targets = {target for *_, target in own}
        assert hop.sources == len({source for source, *_ in own})
        assert len(targets & set(some_targets(graph, hop, 3))) == min(3, len(targets))


def test_a_gap_is_a_relation_that_most_such_entities_have():
    """Twenty people live in town 20. All but the first work at firm 21, and only the last owns it."""
    facts = [*((n, 0, 20) for n in range(20)), *((n, 1, 21) for n in range(1, 20)), (19, 2, 21)]
    graph = build_graph(np.array(facts, np.int32), 23, 3)

    def gaps_of(query):
        known = hops_from(graph, graph.answers(query))
        return {hop.relation: share for hop, share in gaps(graph, peers_of(graph, query), known)}

    assert gaps_of(Anchor(0)) == {WORKS_AT: 19 / 20}
    assert gaps_of(Anchor(1)) == gaps_of(Anchor(20)) == gaps_of(Anchor(22)) == {}
    # No known fact leads to the first person's employer, but it can only be a firm.
    assert gaps_of(Projection(WORKS_AT, Anchor(0))) == {WORKS_AT ^ 1: 1, OWNS ^ 1: 1}
