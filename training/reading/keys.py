"""Facts as single integers, which sort and compare fast."""

import numpy as np
from numpy.typing import NDArray

from query2box.model.errors import InputError
from query2box.training.dataset import Facts

Keys = NDArray[np.int64]
Sizes = tuple[int, int]  # how many entities, and how many relations


def fact_keys(facts: Facts, sizes: Sizes) -> Keys:
    """Keys that sort by head, relation and tail."""
    entities, relations = sizes
    if entities * relations * entities >= 2**63:
        raise InputError(
            f"{entities:,} entities with {relations:,} relations are too many. "
            "Check that the relation is the right column, and name it with --columns."
        )
    return np.asarray(np.ravel_multi_index(tuple(facts.T), (entities, relations, entities)), np.int64)


def pair_keys(heads: NDArray[np.int32], tails: NDArray[np.int32], sizes: Sizes) -> Keys:
    return heads.astype(np.int64) * sizes[0] + tails


def distinct_facts(facts: Facts, sizes: Sizes) -> Facts:
    """Each fact once, in order."""
    keys = fact_keys(facts, sizes)
    keys.sort()
    keys = keys[np.diff(keys, prepend=-1) != 0]
    distinct = np.empty((len(keys), 3), np.int32)
    keys, distinct[:, 2] = np.divmod(keys, sizes[0])
    distinct[:, 0], distinct[:, 1] = np.divmod(keys, sizes[1])
    return distinct
