"""The networks of Tables 1 and 2, and logistic regression, on one fold."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations

import numpy as np
from sklearn.linear_model import LogisticRegression

from vistory.arrays import Bools, Floats, Streams, unit_length
from vistory.config import Fusion
from vistory.fusion.classifier import TrainingSet, fit_classifier, soft_targets
from vistory.fusion.scaling import fit_scalers, scale
from vistory.fusion.training import train_network

_STREAMS = ("generic", "object", "scene")
_COSTS = (0.1, 1.0, 10.0, 100.0, 1000.0)
COMBINATIONS = [streams for size in (1, 2, 3) for streams in combinations(_STREAMS, size)]


def network_probabilities(data: TrainingSet, test: Streams, settings: Fusion, seed: int) -> Floats:
    return fit_classifier(data, settings, seed, train_network).classifier.probabilities(test)


def stream_combinations(
    data: TrainingSet, test: Streams, settings: Fusion, seed: int
) -> dict[tuple[str, ...], Floats]:
    """Table 2."""
    return {
        streams: network_probabilities(
            data, test, settings.model_copy(update={"streams": streams}), seed
        )
        for streams in COMBINATIONS
    }


def early_fusion(data: TrainingSet, test: Streams, settings: Fusion, seed: int) -> Floats:
    """One first layer, as large as OSF's three together, on the streams side by side."""
    scalers = fit_scalers(data.embeddings, data.bases, settings)

    def joined(embeddings: Streams) -> Streams:
        return {"generic": np.hstack(list(scale(scalers, embeddings).values()))}

    units = sum(settings.units_for(stream) for stream in settings.streams)
    one_stream = settings.model_copy(update={"streams": ("generic",), "generic_units": units})
    single = replace(data, embeddings=joined(data.embeddings), bases={}, names=None)
    return network_probabilities(single, joined(test), one_stream, seed)


def late_fusion(by_streams: Mapping[tuple[str, ...], Floats]) -> Floats:
    return np.asarray(np.mean([by_streams[stream,] for stream in _STREAMS], axis=0))


def logistic_regression(data: TrainingSet, test: Streams, *, on_scores: bool) -> Floats:
    """On centred, unit-length streams, with C chosen by the validation loss.

    Its input is the network's three streams of scores, or else each distinct embedding once.
    """
    streams = [
        stream
        for index, stream in enumerate(_STREAMS)
        if on_scores
        or not any(np.array_equal(test[stream], test[other]) for other in _STREAMS[:index])
    ]

    def inputs_of(embeddings: Streams) -> Floats:
        parts = []
        for stream in streams:
            centred = embeddings[stream] - data.embeddings[stream].mean(axis=0)
            basis = data.bases.get(stream) if on_scores else None
            parts.append(unit_length(centred if basis is None else centred @ basis.T))
        return np.hstack(parts)

    inputs, targets = inputs_of(data.embeddings), soft_targets(data.truth)

    def predict(cost: float, learned: Bools, others: Floats) -> Floats:
        # A video with several labels is one weighted row for each.
        rows, classes = np.nonzero(targets * learned[:, None])
        if len(set(classes)) < 2:
            return np.tile(targets[learned].mean(axis=0), (len(others), 1))
        model = LogisticRegression(C=cost, max_iter=1000)
        model.fit(inputs[rows], classes, sample_weight=targets[rows, classes])
        probabilities = np.zeros((len(others), targets.shape[1]))
        probabilities[:, model.classes_] = model.predict_proba(others)
        return probabilities

    def val_loss(cost: float) -> float:
        probabilities = predict(cost, ~data.is_val, inputs[data.is_val])
        return float(-(targets[data.is_val] * np.log(probabilities + 1e-12)).sum())

    learned = ~data.is_val | data.may_refit
    return predict(min(_COSTS, key=val_loss), learned, inputs_of(test))[:, : data.truth.shape[1]]
