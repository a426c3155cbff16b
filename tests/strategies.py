"""Small random graphs and requests, and their answers by plain set arithmetic."""

from functools import cache

import numpy as np
from hypothesis import strategies as st

from query2box.model.graph import build_graph
from query2box.model.limits import Limits
from query2box.model.request import parse_request
from query2box.model.resolve import resolve
from query2box.model.vocabulary import Vocabulary

ENTITIES, RELATIONS = list("abcdef"), list("rs")


def entity(id):
    return {"op": "entity", "id": id}


def project(relation, source, inverse=False):
    source = entity(source[1:]) if isinstance(source, str) and source.startswith("@") else source
    return {"op": "project", "relation": relation, "input": source, "inverse": inverse}


def intersect(*inputs):
    return {"op": "intersect", "inputs": list(inputs)}


def union(*inputs):
    return {"op": "union", "inputs": list(inputs)}


def negate(source):
    return {"op": "not", "input": source}


def fact_sets():
    entities = st.sampled_from(ENTITIES)
    return st.sets(st.tuples(entities, st.sampled_from(RELATIONS), entities), min_size=8, max_size=30)


def nodes(leaves, relations, negation, max_leaves):
    def grow(inner):
        several = st.lists(inner, min_size=2, max_size=3)
        kinds = [
            st.builds(project, st.sampled_from(relations), inner, st.booleans()),
            several.map(lambda inputs: intersect(*inputs)),
            several.map(lambda inputs: union(*inputs)),
        ]
        if negation:
            kinds.append(st.builds(lambda plain, other: intersect(plain, negate(other)), inner, inner))
        return st.one_of(kinds)

    return st.recursive(leaves, grow, max_leaves=max_leaves)


@st.composite
def requests(draw, entities=ENTITIES, relations=RELATIONS, negation=False):
    """DAGs: the query may use a shared union any number of times."""
    anchors = st.sampled_from(entities).map(entity)
    leaves = anchors | st.builds(project, st.sampled_from(relations), anchors, st.booleans())
    shared = union(*draw(st.lists(leaves, min_size=2, max_size=2)))
    return {
        "nodes": {"shared": shared},
        "query": draw(nodes(leaves | st.just("shared"), relations, negation, 6)),
    }


def plain_answers(facts, request):
    def answers(node):
        if isinstance(node, str):
            return answers(request["nodes"][node])
        if node["op"] == "entity":
            return {node["id"]}
        if node["op"] == "project":
            sources = answers(node["input"])
            pairs = [(head, tail) for head, relation, tail in facts if relation == node["relation"]]
            pairs = [pair[::-1] for pair in pairs] if node.get("inverse") else pairs
            return {target for source, target in pairs if source in sources}
        if node["op"] == "not":
            return {*ENTITIES, *(id for head, _, tail in facts for id in (head, tail))} - answers(
                node["input"]
            )
        sets = [answers(source) for source in node["inputs"]]
        return set.union(*sets) if node["op"] == "union" else set.intersection(*sets)

    return answers(request["query"])


def graph_of(facts):
    rows = [(ENTITIES.index(h), RELATIONS.index(r), ENTITIES.index(t)) for h, r, t in facts]
    return build_graph(np.array(rows, np.int32), len(ENTITIES), len(RELATIONS))


@cache
def vocabularies():
    kinds = ("entity", ENTITIES), ("relation", RELATIONS)
    return [Vocabulary.build(kind, ids, [""] * len(ids), [[]] * len(ids)) for kind, ids in kinds]


def query_of(request):
    return resolve(parse_request(request), *vocabularies(), Limits())
