"""The path beside the hidden layers: ridge regression on the streams, plus the class names.

With few videos it knows more than the hidden layers can learn.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from vistory.arrays import Floats, Ints, Streams, unit_length
from vistory.fusion.names import ClassNames
from vistory.ridge import Linear, fit_ridge

# The generic stream says most about a class, and the scene scores are made from it by default.
_STREAM_LENGTHS = {"object": 0.7, "scene": 0.5, "generic": 1.4}
_PENALTIES = (0.1, 0.3, 1.0, 3.0, 10.0, 30.0)
# Keeps the two gains finite when the held-out scores separate the classes perfectly.
_USUAL_GAINS, _GAIN_SPREAD = np.array([6.0, 0.0]), np.array([3.0, 0.5])


@dataclass(frozen=True)
class NameScorer:
    """How much more than the training videos a video resembles each class's name."""

    stream: str
    centre: Floats
    #: (width, outputs)
    weight: Floats

    def __call__(self, embeddings: Streams) -> Floats:
        return unit_length(embeddings[self.stream] - self.centre) @ self.weight


@dataclass(frozen=True)
class LinearPath:
    ridge: Linear
    ridge_gain: float
    names: NameScorer | None
    name_gain: float

    def scores(self, scaled: Streams, embeddings: Streams) -> Floats:
        scores = self.ridge_gain * self.ridge(join_streams(scaled))
        return scores + self.name_gain * self.names(embeddings) if self.names else scores


def join_streams(scaled: Streams) -> Floats:
    parts = [
        values * (_STREAM_LENGTHS[stream] / values.shape[1] ** 0.5)
        for stream, values in scaled.items()
    ]
    return np.concatenate(parts, axis=1)


def fit_linear_path(
    scaled: Streams, embeddings: Streams, targets: Floats, units: Ints, names: ClassNames | None
) -> tuple[LinearPath, Floats]:
    """Returns the path, and each row's scores as if its unit had been left out."""
    ridge, held_out = fit_ridge(join_streams(scaled), targets, units, _PENALTIES)
    scorer = _fit_name_scorer(names, embeddings, targets.shape[1]) if names else None
    by_name = scorer(embeddings) if scorer else np.zeros_like(held_out)
    # Names that mean nothing do not lower the held-out loss, and so get no gain.
    ridge_gain, name_gain = _fit_gains(np.stack([held_out, by_name]), targets)
    path = LinearPath(ridge, ridge_gain, scorer, name_gain)
    return path, ridge_gain * held_out + name_gain * by_name


def _fit_name_scorer(names: ClassNames, embeddings: Streams, outputs: int) -> NameScorer:
    centre = embeddings[names.stream].mean(axis=0)
    weight = np.zeros((len(centre), outputs), np.float32)
    # An output for "none of these" has no name.
    weight[:, : len(names.vectors)] = (names.vectors - names.vectors.mean(axis=0)).T
    spread = NameScorer(names.stream, centre, weight)(embeddings).std(axis=0)
    return NameScorer(names.stream, centre, weight / np.maximum(spread, 1e-6))


def _fit_gains(parts: Floats, targets: Floats) -> tuple[float, float]:
    def loss_and_gradient(gains: Floats) -> tuple[float, Floats]:
        log_shares = log_softmax(np.tensordot(gains, parts, 1), axis=1)
        unusual = (gains - _USUAL_GAINS) / _GAIN_SPREAD
        loss = -(targets * log_shares).sum() + unusual @ unusual / 2
        return loss, np.tensordot(parts, np.exp(log_shares) - targets) + unusual / _GAIN_SPREAD

    bounds = [(1, None), (0, None)]
    ridge_gain, name_gain = minimize(loss_and_gradient, _USUAL_GAINS, jac=True, bounds=bounds).x
    return float(ridge_gain), float(name_gain)
