"""How well found groups agree with true ones, whatever each is called."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Agreement(NamedTuple):
    """Each is 1 for the same grouping."""

    b_cubed_f1: float
    v_measure: float
    adjusted_rand: float


def agreement(found: Sequence[Hashable], true: Sequence[Hashable]) -> Agreement:
    found_as, true_as = _numbered(found), _numbered(true)
    found_sizes, true_sizes = np.bincount(found_as), np.bincount(true_as)
    _, cell, shared = np.unique(found_as * len(true_sizes) + true_as, return_inverse=True, return_counts=True)
    if len(shared) == len(found_sizes) == len(true_sizes):  # the same; two formulas below could give 0 / 0
        return Agreement(1.0, 1.0, 1.0)

    precision, recall = (
        np.mean(shared[cell] / found_sizes[found_as]),
        np.mean(shared[cell] / true_sizes[true_as]),
    )
    entropies = _entropy(found_sizes) + _entropy(true_sizes)
    in_found, in_true = _couples(found_sizes), _couples(true_sizes)
    by_chance = in_found * in_true / _couples(np.array([len(cell)]))
    return Agreement(
        b_cubed_f1=float(2 * precision * recall / (precision + recall)),
        v_measure=2 * (entropies - _entropy(shared)) / entropies,
        adjusted_rand=(_couples(shared) - by_chance) / ((in_found + in_true) / 2 - by_chance),
    )


def _numbered(groups: Sequence[Hashable]) -> NDArray[np.intp]:
    numbers = {group: number for number, group in enumerate(dict.fromkeys(groups))}
    return np.array([numbers[group] for group in groups])


def _entropy(sizes: NDArray[np.intp]) -> float:
    shares = sizes / sizes.sum()
    return float(-shares @ np.log(shares))


def _couples(sizes: NDArray[np.intp]) -> float:
    return float(sizes @ (sizes - 1) / 2)
