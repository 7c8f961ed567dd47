"""Recognise classes by name, and rank them among the trained ones."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy.special import expit, logsumexp, softmax

from vistory.arrays import Floats, Streams
from vistory.fusion.classifier import Classifier
from vistory.fusion.names import ClassNames
from vistory.fusion.novelty import Background
from vistory.fusion.transfer import Transfer

# Some names score high on everything. All of their training mean is too much to take off, because
# it also says how common a thing is.
_MEAN_REMOVED = 0.3
# Directions with this many times the average variance lose half of it.
_VIDEO_DAMPING, _PROMPT_DAMPING = 30, 10
_LOGITS_PER_TEXT_COSINE, _OSR_LOGIT_SPREAD = 100, 2
# A logistic regression for "this video is of a new class"; see docs/methods.md.
_PER_STANDARD_SCORE, _PER_DOUBT, _NEW_BIAS = 1.3, 0.8, -1.8


class Recogniser(Protocol):
    def logits(self, embeddings: Streams, trained_probabilities: Floats) -> Floats:
        """(videos, new classes), for a softmax among those."""

    def standard_scores(self, embeddings: Streams) -> Floats:
        """(videos, new classes): how much more than the training videos each suits the name."""


@dataclass(frozen=True)
class ByText:
    """The default: a text tower's scores, corrected with what the training videos are like."""

    new: ClassNames
    trained: ClassNames
    background: Background

    def logits(self, embeddings: Streams, trained_probabilities: Floats) -> Floats:
        shifted = embeddings[self.new.stream] - _MEAN_REMOVED * self.background.mean
        return shifted @ self._directions.T

    def standard_scores(self, embeddings: Streams) -> Floats:
        directions = self.new.vectors - self.trained.vectors.mean(axis=0)
        return self.background.standard_scores(embeddings[self.new.stream], directions)

    @cached_property
    def _directions(self) -> Floats:
        # What varies a great deal between any videos tells little about a name.
        return _damped(name_directions(self.new), self.background.covariance, _VIDEO_DAMPING)


@dataclass(frozen=True)
class ByOsr:
    """The paper's Eq. 4-6, which compare the new classes only with each other."""

    transfer: Transfer

    def logits(self, embeddings: Streams, trained_probabilities: Floats) -> Floats:
        cosines = self.transfer.by_osr(trained_probabilities)
        # The prototypes are much alike, so their cosines differ too little to serve as logits.
        return np.asarray(_OSR_LOGIT_SPREAD * cosines / (cosines.std(1, keepdims=True) + 1e-6))

    def standard_scores(self, embeddings: Streams) -> Floats:
        # The score that speaks neither for a name nor against it.
        shape = len(embeddings["object"]), len(self.transfer.target_words)
        return np.full(shape, -_NEW_BIAS / _PER_STANDARD_SCORE)


def name_directions(names: ClassNames) -> Floats:
    """(names, width): an embedding's products with these are logits for a softmax."""
    wording = np.concatenate(names.by_prompt - names.by_prompt.mean(axis=1, keepdims=True))
    # What changes with a prompt's wording tells little about the name in it.
    return _LOGITS_PER_TEXT_COSINE * _damped(names.vectors, wording.T @ wording, _PROMPT_DAMPING)


def on_one_scale(classifier: Classifier, recogniser: Recogniser, embeddings: Streams) -> Floats:
    """The probabilities of the trained classes, then of the new ones."""
    scores = classifier.scores(embeddings)
    trained = classifier.calibration.probabilities(scores)
    by_name = logsumexp(_PER_STANDARD_SCORE * recogniser.standard_scores(embeddings), axis=1)
    by_doubt = _PER_DOUBT * classifier.confidence.doubt(scores)
    is_new = expit(by_name + by_doubt + _NEW_BIAS - np.log(trained.shape[1]))[:, None]
    among_new = softmax(recogniser.logits(embeddings, trained), axis=1)
    return np.hstack([(1 - is_new) * trained, is_new * among_new])


def _damped(vectors: Floats, covariance: Floats, damping: float) -> Floats:
    variances, axes = np.linalg.eigh(covariance)
    relative = variances.clip(min=0) / max(variances.mean(), 1e-20)
    damped: Floats = vectors @ axes / np.sqrt(1 + relative / damping) @ axes.T
    return damped
