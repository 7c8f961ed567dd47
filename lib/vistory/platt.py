"""Platt's sigmoids from scores to probabilities, and where to cut those."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from vistory.arrays import Bools, Floats

#: The slope and intercept of a sigmoid that takes its scores for log-odds.
IDENTITY = np.array([[1.0], [0.0]])
_LEAST_SLOPE = 0.05


def best_threshold(probabilities: Floats, truth: Bools) -> float:
    """Half of the best F1 that any cut reaches.

    For calibrated probabilities that is the best cut, and few videos pin it down better than they
    do the cut itself.
    """
    if not truth.any():
        return 0.5
    hits = truth[np.argsort(-probabilities, kind="stable")].cumsum()
    return float((hits / (np.arange(1, len(truth) + 1) + truth.sum())).max())


def fit_sigmoids(odds: Floats, truth: Bools, usual: Floats, spread: Floats) -> Floats:
    """(2, columns): each column's slope and intercept, with a normal prior around `usual`."""

    def loss_and_gradient(flat: Floats) -> tuple[float, Floats]:
        unusual = flat.reshape(2, -1)
        slope, intercept = usual + spread * unusual
        logits = slope * odds + intercept
        errors = expit(logits) - truth
        loss = (np.logaddexp(0, logits) - truth * logits).sum() + flat @ flat / 2
        gradient = np.stack([(errors * odds).sum(axis=0), errors.sum(axis=0)])
        return loss, (spread * gradient + unusual).ravel()

    columns = odds.shape[1]
    least = (_LEAST_SLOPE - usual[0, 0]) / spread[0, 0]
    bounds = [(least, None)] * columns + [(None, None)] * columns
    found = minimize(loss_and_gradient, np.zeros(2 * columns), jac=True, bounds=bounds)
    parameters: Floats = usual + spread * found.x.reshape(2, -1)
    return parameters
