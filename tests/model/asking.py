"""Asking an engine about the made-up town."""

from query2box.model.request import parse_request
from tests.strategies import project

NAMES = {
    "entities": ["person0", "person24", "city0", "firm0"],
    "relations": ["knows", "lives_in", "works_at"],
}
RESIDENTS = project("lives_in", "@city1", inverse=True)


def ask(engine, query=None, **body):
    return engine.answer(parse_request({"query": query} | body))
