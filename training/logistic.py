"""Logistic regression, for every probability that is fitted on held-out facts."""

import numpy as np
from numpy.typing import NDArray

from query2box.model.arrays import Flags, Floats


def fit_logistic(rows: Floats, outcomes: Flags, counts: Floats, prior: Floats, stiffness: float) -> Floats:
    """By Newton's method. A row stands for `counts` like it. With little data, weights keep near `prior`."""
    inputs, weights = rows.astype(np.float64), prior.astype(np.float64)

    def cost(weights: NDArray[np.float64]) -> float:
        logits = inputs @ weights
        misfit = counts @ (np.logaddexp(0, logits) - outcomes * logits)
        return float(misfit + stiffness / 2 * np.square(weights - prior).sum())

    least = cost(weights)
    for _ in range(30):
        predicted = 0.5 + 0.5 * np.tanh(inputs @ weights / 2)
        curvature = (inputs.T * (counts * predicted * (1 - predicted))) @ inputs + stiffness * np.eye(
            len(prior)
        )
        slope = (counts * (predicted - outcomes)) @ inputs + stiffness * (weights - prior)
        step = np.linalg.solve(curvature, slope)
        while (after := cost(weights - step)) > least and np.abs(step).max() > 1e-6:
            step /= 2  # far from the optimum, a whole step overshoots
        weights -= step
        if least - after < 1e-5 * least:
            break
        least = after
    return weights.astype(np.float32)
