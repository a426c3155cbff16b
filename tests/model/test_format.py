"""A model of each released format version keeps opening, whole, with the answers that it gave then."""

import json
from pathlib import Path

import pytest

from query2box.model.engine import Engine
from query2box.model.folder import load_model
from query2box.model.request import parse_request

STORED = Path(__file__).parent / "format-1"  # never to be written again
RECORD = json.loads((STORED / "answers.json").read_text(encoding="utf-8"))


def holds(found, recorded):
    """Later releases may add fields, and another CPU may round differently."""
    if isinstance(recorded, dict):
        return all(holds(found[key], value) for key, value in recorded.items())
    if isinstance(recorded, list):
        return len(found) == len(recorded) and all(map(holds, found, recorded))
    return found == (pytest.approx(recorded, rel=1e-3, abs=1e-5) if isinstance(recorded, float) else recorded)


@pytest.fixture(scope="module")
def engine():
    return Engine(load_model(STORED), device="cpu")


@pytest.mark.parametrize("exchange", RECORD["queries"], ids=lambda exchange: exchange["title"])
def test_it_gives_the_same_answers(engine, exchange):
    reply = engine.answer(parse_request(exchange["request"])).model_dump()
    assert holds(reply, exchange["reply"]), reply


def test_it_keeps_its_names_facts_and_figures(engine):
    assert holds(engine.info().model_dump(), RECORD["model"])
    assert holds(engine.catalog.entity(RECORD["entity"]["id"]).model_dump(), RECORD["entity"])
    assert engine.catalog.find_entities("zurich").entities[0].id == RECORD["entity"]["id"]
