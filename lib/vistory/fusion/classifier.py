"""The whole classifier: scaling, the OSF network, the linear path and calibration."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax

from vistory.arrays import Bools, Floats, Ints, Streams, take_rows
from vistory.config import Fusion
from vistory.fusion.calibration import Calibration
from vistory.fusion.examples import Examples, NetworkTask, TrainedNetwork
from vistory.fusion.linear_path import LinearPath, fit_linear_path
from vistory.fusion.names import ClassNames
from vistory.fusion.network import Weights, forward
from vistory.fusion.novelty import Background, Confidence
from vistory.fusion.scaling import Scaler, fit_scalers, scale

_SHARES = [twentieths / 20 for twentieths in range(2, 19)]
_USUAL_SHARE, _SHARE_SPREAD = 0.4, 0.1


@dataclass(frozen=True)
class Classifier:
    scalers: dict[str, Scaler]
    network: Weights
    linear_path: LinearPath | None
    #: The hidden layers' share of the score. The linear path has the rest.
    network_share: float
    calibration: Calibration
    confidence: Confidence
    #: None if no backbone has a text tower.
    background: Background | None

    def scores(self, embeddings: Streams) -> Floats:
        """(videos, outputs), before the softmax. A last, extra output means "none of these"."""
        scaled = scale(self.scalers, embeddings)
        scores = forward(self.network, scaled)
        if self.linear_path is None:
            return scores
        return _blend(scores, self.linear_path.scores(scaled, embeddings), self.network_share)

    def probabilities(self, embeddings: Streams) -> Floats:
        """(videos, classes): the calibrated probability that a video shows each class."""
        return self.calibration.probabilities(self.scores(embeddings))


@dataclass(frozen=True)
class TrainingSet:
    """The training and validation videos. Test videos never get this far."""

    embeddings: Streams
    #: (videos, classes). A row without a class is a negative example.
    truth: Bools
    #: Videos of one group, and copies, share a number.
    units: Ints
    is_val: Bools
    #: Whether the final model may learn from the validation rows too.
    may_refit: bool
    #: `Head.basis` for the streams that have a head.
    bases: Mapping[str, Floats]
    names: ClassNames | None


@dataclass(frozen=True)
class Fitted:
    classifier: Classifier
    network: TrainedNetwork
    #: The validation rows' scores from weights that those rows did not train.
    val_scores: Floats


def fit_classifier(
    data: TrainingSet, settings: Fusion, seed: int, train: Callable[[NetworkTask], TrainedNetwork]
) -> Fitted:
    """`train` runs `train_network`, here or on a cluster."""
    refit, is_val = settings.refit and data.may_refit, data.is_val
    learned = slice(None) if refit else ~is_val
    targets = soft_targets(data.truth)
    scalers = fit_scalers(take_rows(data.embeddings, learned), data.bases, settings)
    scaled = scale(scalers, data.embeddings)
    train_rows, val_rows = (
        Examples(take_rows(scaled, it), targets[it]) for it in (~is_val, is_val)
    )
    network = train(NetworkTask(train_rows, val_rows, refit, settings, seed))
    val_scores = forward(network.early_weights, val_rows.streams)

    path, share = None, 1.0
    if settings.linear_path:
        uses_names = settings.use_class_names and data.names and data.names.stream in scalers
        path, held_out = fit_linear_path(
            take_rows(scaled, learned),
            take_rows(data.embeddings, learned),
            targets[learned],
            data.units[learned],
            data.names if uses_names else None,
        )
        val_embeddings = take_rows(data.embeddings, is_val)
        linear = held_out[is_val] if refit else path.scores(val_rows.streams, val_embeddings)
        share = _best_share(val_scores, linear, val_rows.targets)
        val_scores = _blend(val_scores, linear, share)
    classifier = Classifier(
        scalers=scalers,
        network=network.weights,
        linear_path=path,
        network_share=share,
        calibration=Calibration.fit(val_scores, data.truth[is_val]),
        confidence=Confidence.fit(val_scores),
        background=Background.fit(data.embeddings[data.names.stream]) if data.names else None,
    )
    return Fitted(classifier, network, val_scores)


def soft_targets(truth: Bools) -> Floats:
    """L1-normalised labels. A softmax cannot say "none", so negatives get their own output."""
    negative = ~truth.any(axis=1, keepdims=True)
    outputs = (np.hstack([truth, negative]) if negative.any() else truth).astype(np.float32)
    targets: Floats = outputs / outputs.sum(axis=1, keepdims=True)
    return targets


def _blend(network: Floats, linear: Floats, share: float) -> Floats:
    return share * network + (1 - share) * linear


def _best_share(network: Floats, linear: Floats, targets: Floats) -> float:
    def loss(share: float) -> float:
        log_shares = log_softmax(_blend(network, linear, share), axis=1)
        return float(
            ((share - _USUAL_SHARE) / _SHARE_SPREAD) ** 2 / 2 - (targets * log_shares).sum()
        )

    return min(_SHARES, key=loss)
