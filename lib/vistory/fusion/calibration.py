"""Platt scaling and acceptance thresholds, fitted on held-out scores."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax

from vistory.arrays import Bools, Floats

# How far, in standard deviations, the shared sigmoid is expected to lie from the softmax's own
# probability, and a class's sigmoid from the shared one. A few videos then move neither far.
_SHARED_SPREAD = np.array([[0.5], [1.0]])
_CLASS_SPREAD = np.array([[0.05], [0.15]])
_LEAST_SLOPE = 0.05
_POSITIVES_FOR_OWN_THRESHOLD = 30


@dataclass(frozen=True)
class Calibration:
    """Each array has one entry per class."""

    slope: Floats
    intercept: Floats
    threshold: Floats

    @classmethod
    def fit(cls, scores: Floats, truth: Bools) -> Self:
        """`scores` is (videos, outputs), before the softmax; `truth` is (videos, classes)."""
        odds = log_odds(scores)[:, : truth.shape[1]]
        identity = np.array([[1.0], [0.0]])
        shared = _platt(odds.reshape(-1, 1), truth.reshape(-1, 1), identity, _SHARED_SPREAD)
        slope, intercept = _platt(odds, truth, shared, _CLASS_SPREAD)
        probabilities = expit(slope * odds + intercept)
        threshold = np.full(len(slope), best_threshold(probabilities.ravel(), truth.ravel()))
        for common in np.flatnonzero(truth.sum(axis=0) >= _POSITIVES_FOR_OWN_THRESHOLD):
            threshold[common] = best_threshold(probabilities[:, common], truth[:, common])
        return cls(slope, intercept, threshold)

    def probabilities(self, scores: Floats) -> Floats:
        calibrated: Floats = expit(
            self.slope * log_odds(scores)[:, : len(self.slope)] + self.intercept
        )
        return calibrated

    def accepts(self, probabilities: Floats) -> Bools:
        return probabilities >= self.threshold


def log_odds(scores: Floats) -> Floats:
    """log(p / (1 - p)) of the softmax."""
    log_shares = log_softmax(scores.astype(np.float64), axis=1).clip(max=-1e-15)
    odds: Floats = log_shares - np.log(-np.expm1(log_shares))
    return odds


def best_threshold(probabilities: Floats, truth: Bools) -> float:
    """Half of the best F1 that any cut reaches.

    For calibrated probabilities that is the best cut, and few videos pin it down better than they
    do the cut itself.
    """
    if not truth.any():
        return 0.5
    hits = truth[np.argsort(-probabilities, kind="stable")].cumsum()
    return float((hits / (np.arange(1, len(truth) + 1) + truth.sum())).max())


def _platt(odds: Floats, truth: Bools, usual: Floats, spread: Floats) -> Floats:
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
