"""What the training videos are like, so that a video of another class stands out."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from vistory.arrays import Floats


@dataclass(frozen=True)
class Background:
    """The training videos' embeddings in the text tower's stream."""

    mean: Floats
    covariance: Floats

    @classmethod
    def fit(cls, embeddings: Floats) -> Self:
        return cls(embeddings.mean(axis=0), np.cov(embeddings.T, dtype=np.float32))

    def standard_scores(self, embeddings: Floats, directions: Floats) -> Floats:
        """By how many standard deviations each video passes the training ones in each direction."""
        variances = (directions @ self.covariance * directions).sum(axis=1)
        scores: Floats = (embeddings - self.mean) @ directions.T / np.sqrt(variances + 1e-12)
        return scores


@dataclass(frozen=True)
class Confidence:
    """How far the classifier's best score leads on held-out videos of its own classes."""

    mean: float
    spread: float

    @classmethod
    def fit(cls, scores: Floats) -> Self:
        leads = _lead(scores)
        # A handful of videos can agree by chance.
        return cls(float(leads.mean()), float(max(leads.std(), 0.25 * leads.mean(), 1e-6)))

    def doubt(self, scores: Floats) -> Floats:
        return (self.mean - _lead(scores)) / self.spread


def _lead(scores: Floats) -> Floats:
    return np.asarray(scores.max(axis=1) - scores.mean(axis=1))
