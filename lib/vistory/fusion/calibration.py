"""Platt scaling and acceptance thresholds, fitted on held-out scores."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, log_softmax

from vistory.arrays import Bools, Floats
from vistory.platt import IDENTITY, best_threshold, fit_sigmoids

# How far, in standard deviations, the shared sigmoid is expected to lie from the softmax's own
# probability, and a class's sigmoid from the shared one. A few videos then move neither far.
_SHARED_SPREAD = np.array([[0.5], [1.0]])
_CLASS_SPREAD = np.array([[0.05], [0.15]])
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
        shared = fit_sigmoids(odds.reshape(-1, 1), truth.reshape(-1, 1), IDENTITY, _SHARED_SPREAD)
        slope, intercept = fit_sigmoids(odds, truth, shared, _CLASS_SPREAD)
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
