"""What a user can say about how to read a graph."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class ReadOptions:
    columns: str | None = None  # head, relation and tail, by name or by number from 1: "from,kind,to"
    encoding: str | None = None
    labels: Sequence[Path] = ()
    types: Sequence[Path] = ()
