"""What one request may ask for."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from pydantic import BaseModel, Field

from query2box.model.errors import TimeLimitError


class Limits(BaseModel, frozen=True):
    max_operators: int = Field(default=256, ge=1, description="Operators in a query, with sharing expanded.")
    max_anchors: int = Field(
        default=10_000, ge=1, description="Entities named in a query, with sharing expanded."
    )
    # The JSON parser stops at 200 levels, and an intersection takes two.
    max_depth: int = Field(default=32, ge=1, le=96, description="Operators nested inside each other.")
    max_top_k: int = Field(default=10_000, ge=1, description="Answers to one request.")
    max_evidence: int = Field(default=200_000, ge=1, description="Facts of evidence in one reply.")
    max_branches: int = Field(default=256, ge=1, description="DNF branches, for the box method.")


_deadline: ContextVar[float] = ContextVar("deadline", default=float("inf"))


@contextmanager
def deadline(moment: float) -> Iterator[None]:
    """Make the engine give up at this `time.monotonic()`. A thread cannot be stopped from outside."""
    token = _deadline.set(moment)
    try:
        yield
    finally:
        _deadline.reset(token)


def check_deadline() -> None:
    if time.monotonic() > _deadline.get():
        raise TimeLimitError("The request ran past its time limit. Ask a narrower query, or try again.")
