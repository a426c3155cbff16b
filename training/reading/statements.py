"""What one file says: facts, labels and types, still as text."""

from dataclasses import dataclass

from query2box.training.reading.columns import Column
from query2box.training.reading.report import Source

Pairs = tuple[Column, Column]  # ids, and a label or a type for each


@dataclass(frozen=True)
class Statements:
    """`columns` has a head, a relation and a tail, and perhaps a "head type", a "tail label" and so on."""

    source: Source
    columns: dict[str, Column]
    labels: tuple[Pairs, ...] = ()  # those that stand apart from the facts, as in RDF
    types: tuple[Pairs, ...] = ()

    def beside_facts(self, kind: str) -> list[Pairs]:
        """The labels or the types that the rows of facts give to their heads and tails."""
        sides = [side for side in ("head", "tail") if f"{side} {kind}" in self.columns]
        return [(self.columns[side], self.columns[f"{side} {kind}"]) for side in sides]
