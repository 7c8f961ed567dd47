"""Embeddings with class structure, for testing the models without videos."""

import numpy as np

from vistory.arrays import take_rows
from vistory.config import Fusion
from vistory.fusion.classifier import TrainingSet, soft_targets
from vistory.fusion.examples import Examples, NetworkTask
from vistory.head import Head

WIDTHS = {"object": 24, "scene": 12, "generic": 32}
QUICK = Fusion(max_epochs=40, learning_rate=2e-3)


def one_hot(videos, classes):
    return np.eye(classes, dtype=bool)[np.arange(videos) % classes]


def embeddings_of(truth, noise=1.0, seed=0):
    """Returns the streams, and each stream's class centres."""
    random = np.random.default_rng(seed)
    centres = {name: random.normal(size=(truth.shape[1], it)) for name, it in WIDTHS.items()}
    streams = {
        name: (3 + truth @ it + noise * random.normal(size=(len(truth), it.shape[1]))).astype("f4")
        for name, it in centres.items()
    }
    return streams, centres


def random_heads(seed=0):
    random = np.random.default_rng(seed)
    return {
        stream: Head(
            random.normal(size=(count, WIDTHS[stream])).astype("f4"),
            random.normal(size=count).astype("f4"),
            [f"{stream} {index}" for index in range(count)],
            np.ones(count, bool),
        )
        for stream, count in (("object", 300), ("scene", 30))
    }


def training_set(streams, truth, rows, *, names=None, may_refit=True):
    """The last quarter of `rows` validates."""
    count = len(truth[rows])
    bases = {stream: head.basis for stream, head in random_heads().items()}
    is_val = np.arange(count) >= 0.75 * count
    return TrainingSet(
        take_rows(streams, rows), truth[rows], np.arange(count), is_val, may_refit, bases, names
    )


def network_task(settings, noise=3.0):
    truth = one_hot(80, 4)
    examples = Examples(embeddings_of(truth, noise)[0], soft_targets(truth))
    return NetworkTask(examples.take(slice(40)), examples.take(slice(40, 80)), True, settings, 0)
