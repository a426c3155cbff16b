"""`/sparql` beside Oxigraph, on generated queries."""

from dataclasses import replace
from random import Random
from types import SimpleNamespace
from urllib.parse import urljoin

import numpy as np
import pytest
from pyoxigraph import RdfFormat, Store

from query2box.model.engine import Engine
from query2box.model.folder import load_model
from query2box.model.graph import build_graph
from query2box.model.limits import Limits
from tests.app.sparql_queries import BASE, WRITTEN, Writer
from tests.app.untrained import RELATIONS, write_untrained

pytestmark = pytest.mark.anyio
IDS = sorted(WRITTEN)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    write_untrained(folder := tmp_path_factory.mktemp("odd") / "model", IDS)
    return load_model(folder)


@pytest.fixture
def compare(connect, model):
    async def compare(seed, rounds, patterns):
        """Returns the refusals, and how many queries had some answers but not all."""
        random = Random(seed)
        draws = [
            (random.randrange(len(IDS)), random.randrange(3), random.randrange(len(IDS))) for _ in range(48)
        ]
        facts = sorted(set(draws))
        graph = build_graph(np.array(facts, np.int32), len(IDS), len(RELATIONS))
        engine = Engine(replace(model, graph=graph), limits=Limits(max_operators=10_000))
        client = connect(SimpleNamespace(engine=engine))
        turtle = "".join(f"{WRITTEN[IDS[h]]} :{RELATIONS[r]} {WRITTEN[IDS[t]]} .\n" for h, r, t in facts)
        store = Store()
        store.load(f"PREFIX : <> {turtle}", RdfFormat.TURTLE, base_iri=BASE)

        writer, refusals, telling = Writer(random), [], 0
        for _ in range(rounds):
            text = writer.select(patterns(writer))
            reply = (await client.post("/sparql", data={"query": text})).json()
            if "error" in reply:
                refusals.append((reply["error"]["code"], reply["error"]["message"], text))
                continue
            ours = [urljoin(BASE, row["x"]["value"]) for row in reply["results"]["bindings"]]
            theirs = [row["x"] and row["x"].value for row in store.query(text, base_iri=BASE)]
            assert sorted(ours) == sorted(theirs, key=str), text
            telling += 0 < len(ours) < len(IDS)
        return refusals, telling

    return compare


SIZES = [(0, 40), *(pytest.param(seed, 300, marks=pytest.mark.slow) for seed in (1, 2, 3))]


@pytest.mark.parametrize(("seed", "rounds"), SIZES)
async def test_the_subset_gets_oxigraphs_answers(compare, seed, rounds):
    refusals, telling = await compare(seed, rounds, lambda writer: writer.tree("?x"))
    assert not refusals
    assert telling > rounds / 3


@pytest.mark.parametrize(("seed", "rounds"), SIZES)
async def test_any_pattern_gets_oxigraphs_answers_or_is_refused(compare, seed, rounds):
    refusals, telling = await compare(
        seed, rounds, lambda writer: f"{writer.tree('?x', 0)} {writer.tangle()}"
    )
    assert {code for code, _, _ in refusals} == {"unsupported_sparql"}
    assert telling > rounds / 20
