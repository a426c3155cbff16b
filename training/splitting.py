"""Holding facts out, to measure a model on what it has not seen."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from query2box.training.dataset import Facts

HELD_OUT_SHARE = 0.05
MOST_HELD_OUT = 20_000
FEWEST_HELD_OUT = 20  # a score on fewer is noise
LARGEST_SHARE_OF_FREE = 0.2  # where few facts may be held out, as in an update, most must still be learned


def split(facts: Facts, learned: NDArray[np.bool_] | None = None) -> tuple[Facts, Facts]:
    """Facts to train on, and facts held out: none, where the graph is too small.

    All the facts between two entities stay on one side, so none is given away by its mirror image. A fact
    that is marked `learned` is never held out. The choice does not depend on the order of the rows.
    """
    if len(facts) * HELD_OUT_SHARE < FEWEST_HELD_OUT:
        return facts, facts[:0]
    heads, tails = facts[:, 0], facts[:, 2]
    lots = _pair_hashes(heads, tails)
    size = int(max(heads.max(), tails.max())) + 1
    recurs = np.bincount(heads, minlength=size) + np.bincount(tails, minlength=size) > 1
    free = recurs[heads] & recurs[tails]
    if learned is not None:
        free &= ~learned
        free[free] = ~is_among(lots[free], lots[learned])

    wanted = int(min(len(facts) * HELD_OUT_SHARE, MOST_HELD_OUT, free.sum() * LARGEST_SHARE_OF_FREE))
    if wanted < FEWEST_HELD_OUT:
        return facts, facts[:0]
    held = free & (lots <= np.partition(lots[free], wanted - 1)[wanted - 1])

    # Handing facts back only adds to what training sees, so one pass is enough.
    uncovered = lots[held][~is_covered(facts[held], facts[~held])]
    held[held] = ~is_among(lots[held], uncovered)
    return (facts[~held], facts[held]) if held.sum() >= FEWEST_HELD_OUT else (facts, facts[:0])


def is_covered(facts: Facts, known: Facts) -> NDArray[np.bool_]:
    """Whether each fact's head, relation and tail all occur in `known`."""
    size = int(max(facts.max(initial=0), known.max(initial=0))) + 1
    entities, relations = np.zeros(size, bool), np.zeros(size, bool)
    entities[known[:, 0]] = entities[known[:, 2]] = relations[known[:, 1]] = True
    return entities[facts[:, 0]] & relations[facts[:, 1]] & entities[facts[:, 2]]


def is_among(keys: NDArray[Any], others: NDArray[Any]) -> NDArray[np.bool_]:
    """`np.isin`, in a fraction of its time and memory where `others` has millions of keys."""
    others = np.sort(others)
    return np.asarray(np.searchsorted(others, keys, "left") != np.searchsorted(others, keys, "right"))


def _pair_hashes(heads: NDArray[np.int32], tails: NDArray[np.int32]) -> NDArray[np.uint64]:
    """SplitMix64's mixer over the unordered pair. It is one-to-one, so equal hashes mean equal pairs."""
    mixed = np.minimum(heads, tails).astype(np.uint64) << np.uint64(32)
    mixed |= np.maximum(heads, tails).astype(np.uint64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        mixed ^= mixed >> np.uint64(shift)
        mixed *= np.uint64(factor)
    return mixed
