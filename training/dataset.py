"""A graph as the readers hand it to the trainer."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Facts = NDArray[np.int32]  # (facts, 3): head, relation and tail, as positions in the id columns


@dataclass(frozen=True)
class Terms:
    """The entities, or the relations, of a graph. The three columns line up."""

    ids: pa.LargeStringArray  # distinct, sorted by their UTF-8 bytes
    labels: pa.LargeStringArray  # empty where none was given
    types: pa.LargeListArray  # of large strings


@dataclass(frozen=True)
class Dataset:
    """Distinct facts, none of them in both splits. A test file adds no fact and no id."""

    entities: Terms
    relations: Terms
    train: Facts
    valid: Facts  # empty where the graph is too small to split
    valid_is_given: bool  # the user's own valid file is never learned from; facts that we held out are

    def fingerprint(self) -> int:
        """Of the facts, whatever their order and split. It fits a float's 53 bits."""
        total = 0
        for facts in (self.train, self.valid):
            mixed = np.zeros(len(facts), np.uint64)
            for column in facts.T:
                mixed = (mixed + column.astype(np.uint64) + 1) * 0x9E3779B97F4A7C15
                mixed ^= mixed >> 29
            total += int(mixed.sum())
        return total % 2**52
