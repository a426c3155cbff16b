"""A request on its way through the engine."""

from dataclasses import dataclass
from typing import NamedTuple

from query2box.model.distance import BoxUnion
from query2box.model.index import Hits
from query2box.model.query import Query
from query2box.model.request import Method, QueryRequest


@dataclass(slots=True)
class Ask:
    """Checked against the model and its limits, with the defaults filled in."""

    request: QueryRequest
    query: Query
    method: Method
    top_k: int
    branches: list[Query]  # for `box`: its DNF
    nodes: int  # in those branches

    @property
    def is_plain(self) -> bool:
        """Whether it wants the top k of all entities."""
        request = self.request
        return (request.radius, request.types, request.among, request.exclude_known) == (
            None,
            None,
            None,
            False,
        )


class Located(NamedTuple):
    """The part of a `box` answer that a batch works out in common."""

    boxes: BoxUnion
    hits: Hits | None  # None where a filter or a radius calls for a search of its own
