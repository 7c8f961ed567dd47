"""The object and scene representation (OSR) of each class, mined from the trained network."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
from scipy.special import softmax

from vistory.arrays import Floats, Streams
from vistory.config import Explanations
from vistory.fusion.classifier import Classifier
from vistory.fusion.network import Weights, forward
from vistory.fusion.scaling import scale
from vistory.head import Head

# Small beside the distance that the ascent covers, so that little of the start is left.
_START_SPREAD = 0.01
# A name that is far above its low average may still be absent. Counting part of the average
# favours what is really in the picture.
_PRESENCE = {"object": 0.3, "scene": 0.1}


class Miner(Protocol):
    def mine(self, classes: Sequence[int]) -> dict[str, Floats]:
        """Those classes' part of Pi (Eq. 3) for each stream: (classes, the stream's scores)."""

    def salience(self, stream: str, representation: Floats) -> Floats:
        """What a class's names are ranked by."""


@dataclass(frozen=True)
class Prototypes:
    """The default: how the videos that the network takes for a class differ from all videos.

    Unlike Eq. 2's maximum, this stays among real videos, so few of them are enough.
    """

    #: (videos, outputs), from the hidden layers alone: no label or class name is read.
    posterior: Floats
    centred: Streams
    heads: Mapping[str, Head]
    mean_scores: Mapping[str, Floats]

    @classmethod
    def of(cls, classifier: Classifier, heads: Mapping[str, Head], embeddings: Streams) -> Self:
        scores = forward(classifier.network, scale(classifier.scalers, embeddings))
        used = {stream: head for stream, head in heads.items() if stream in classifier.scalers}
        means = {stream: embeddings[stream].mean(axis=0) for stream in used}
        return cls(
            softmax(scores, axis=1),
            {stream: embeddings[stream] - mean for stream, mean in means.items()},
            used,
            {stream: used[stream].scores(mean) for stream, mean in means.items()},
        )

    def mine(self, classes: Sequence[int]) -> dict[str, Floats]:
        weights = self.posterior[:, classes].T
        weights = weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-30)
        return {it: weights @ self.centred[it] @ head.weight.T for it, head in self.heads.items()}

    def salience(self, stream: str, representation: Floats) -> Floats:
        centred, weight = self.centred[stream], self.heads[stream].weight
        spreads = np.sqrt((weight @ (centred.T @ centred) * weight).sum(axis=1).clip(min=1e-12))
        # Names that swing widely in all videos would otherwise top every class.
        steadied: Floats = representation / np.sqrt(spreads / spreads.mean())
        mean = self.mean_scores[stream]
        return np.asarray(steadied + _PRESENCE[stream] * (mean - mean.mean()))


@dataclass(frozen=True)
class Ascent:
    """Eq. 2: the input that maximises a class's score, less lambda times its length.

    The input is a stream's centred, scaled scores, and the other streams stay at their mean.
    """

    network: Weights
    #: Q for each stream, (scores, inputs) with orthonormal columns; None where there is no head.
    axes: Mapping[str, Floats | None]
    settings: Explanations
    seed: int

    @classmethod
    def of(
        cls, classifier: Classifier, heads: Mapping[str, Head], settings: Explanations, seed: int
    ) -> Self:
        axes = {
            stream: None if scaler.basis is None else heads[stream].axes_for(scaler.basis)
            for stream, scaler in classifier.scalers.items()
        }
        return cls(classifier.network, axes, settings, seed)

    def mine(self, classes: Sequence[int]) -> dict[str, Floats]:
        return {stream: self._mine_stream(stream, classes) for stream in self.axes}

    def salience(self, stream: str, representation: Floats) -> Floats:
        return representation

    def start(self, stream: str, classes: Sequence[int]) -> Floats:
        """Seeded by class, so that the result does not depend on which are mined together."""
        axes = self.axes[stream]
        size = len(self.network[f"{stream}_weight"] if axes is None else axes)
        randoms = (np.random.default_rng([self.seed, index]) for index in classes)
        return np.stack([it.normal(0, _START_SPREAD, size) for it in randoms], dtype=np.float32)

    def _mine_stream(self, stream: str, classes: Sequence[int]) -> Floats:
        start, axes = self.start(stream, classes), self.axes[stream]
        if axes is None:
            return self._ascend(stream, classes, start, np.zeros((len(start), 1), np.float32))[0]
        # The network sees only the part of the input that lies along the axes. The rest just
        # shrinks, so one number for each class stands for it.
        seen: Floats = start @ axes
        unseen = start - seen @ axes.T
        seen, left = self._ascend(stream, classes, seen, np.square(unseen).sum(1, keepdims=True))
        return seen @ axes.T + left * unseen

    def _ascend(
        self, stream: str, classes: Sequence[int], inputs: Floats, unseen_squared: Floats
    ) -> tuple[Floats, Floats]:
        """Returns the inputs, and the share of the unseen part that is left."""
        network, step = self.network, self.settings.step
        first, second = network[f"{stream}_weight"], network[f"{stream}_fusion"]
        from_others = network["fusion_bias"] + sum(
            network[f"{other}_bias"].clip(min=0) @ network[f"{other}_fusion"]
            for other in self.axes
            if other != stream
        )
        outputs = network["output_weight"][:, classes].T
        left = np.ones_like(unseen_squared)
        for _ in range(self.settings.steps):
            units = inputs @ first + network[f"{stream}_bias"]
            fused = units.clip(min=0) @ second + from_others
            gradient = ((outputs * (fused > 0)) @ second.T * (units > 0)) @ first.T
            length = np.sqrt(np.square(inputs).sum(1, keepdims=True) + left**2 * unseen_squared)
            shrink = 1 - step * self.settings.penalty / length
            inputs, left = shrink * inputs + step * gradient, shrink * left
        return inputs, left
