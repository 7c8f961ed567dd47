"""The paper's zero-shot recognition (Eq. 4-6), and the other rows of its Table 3."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from vistory.arrays import Bools, Floats, unit_length

FULL_METHOD = "OSR (Eq. 4-6)"
_SEMANTIC_STREAMS = ("object", "scene")


@dataclass(frozen=True)
class Transfer:
    """From the source classes, which were trained, to target classes known only by name."""

    #: Pi for each stream: (source classes, the stream's scores).
    representation: Mapping[str, Floats]
    #: Unit-length word vectors, (classes, width).
    source_words: Floats
    target_words: Floats
    #: T: how many source classes make a video's pseudo-instance.
    top_classes: int

    def by_osr(self, probabilities: Floats) -> Floats:
        """Eq. 5: (videos, target classes) cosines, from the source classes' probabilities."""
        return self._compare(probabilities, self._pi(_SEMANTIC_STREAMS))

    def table(self, probabilities: Floats, raw_scores: Mapping[str, Floats]) -> dict[str, Floats]:
        """`raw_scores` are the videos' own object and scene scores."""
        pi, weights = self._pi(_SEMANTIC_STREAMS), self._top_weights(probabilities)
        own = np.hstack([raw_scores[stream] for stream in _SEMANTIC_STREAMS])
        return {
            "ConSE": unit_length(weights @ self.source_words) @ self.target_words.T,
            "ConSE-pseudo": self._compare(probabilities, self.source_words),
            "NN": unit_length(own) @ unit_length(self._similarity @ pi).T,
            "OSR, dot product": weights @ (pi @ pi.T) @ self._similarity.T,
            "OSR, with the generic stream": self._compare(
                probabilities, self._pi((*_SEMANTIC_STREAMS, "generic"))
            ),
            FULL_METHOD: self.by_osr(probabilities),
        }

    @property
    def _similarity(self) -> Floats:
        return self.target_words @ self.source_words.T

    def _pi(self, streams: tuple[str, ...]) -> Floats:
        return np.hstack([self.representation[it] for it in streams if it in self.representation])

    def _top_weights(self, probabilities: Floats) -> Floats:
        """Eq. 6's coefficients: the T largest probabilities, scaled to sum to 1."""
        ranks = np.argsort(np.argsort(-probabilities, axis=1, kind="stable"), axis=1)
        kept = probabilities * (ranks < self.top_classes)
        weights: Floats = kept / np.maximum(kept.sum(axis=1, keepdims=True), 1e-300)
        return weights

    def _compare(self, probabilities: Floats, columns: Floats) -> Floats:
        # Pseudo-instances and Eq. 4's prototypes are both sums of the source classes' columns, so
        # their cosines follow from the columns' products alone.
        products = columns @ columns.T

        def of_unit_length(coefficients: Floats) -> Floats:
            squared = (coefficients @ products * coefficients).sum(axis=1, keepdims=True)
            scaled: Floats = coefficients / np.sqrt(np.maximum(squared, 1e-24))
            return scaled

        videos = of_unit_length(self._top_weights(probabilities))
        return videos @ products @ of_unit_length(self._similarity).T


def dap_word(
    inputs: Floats, truth: Bools, test_inputs: Floats, source_words: Floats, target_words: Floats
) -> Floats:
    """Support vector regression from the features to the class's word vector, then cosines."""
    from sklearn.svm import LinearSVR

    labelled = truth.any(axis=1)
    wanted = unit_length(truth[labelled] @ source_words)
    # The vectors vary along fewer axes than there are classes, so those axes are regressed.
    centre = wanted.mean(axis=0)
    axes = np.linalg.svd(source_words - centre, full_matrices=False)[2]
    regressor = LinearSVR(loss="squared_epsilon_insensitive", dual=False)
    along = [regressor.fit(inputs[labelled], wanted @ axis).predict(test_inputs) for axis in axes]
    predicted = np.transpose(along) @ axes + centre - centre @ axes.T @ axes
    return unit_length(predicted) @ target_words.T
