"""Embeddings to the network's inputs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from vistory.arrays import Floats, Streams, unit_length
from vistory.config import Fusion


@dataclass(frozen=True)
class Scaler:
    """Centres a stream's scores and brings them to a known length."""

    #: The training mean of the embeddings.
    centre: Floats
    #: `Head.basis`, or None for a stream that has no head.
    basis: Floats | None
    #: Whether every video gets the same length. If not, the scaler is linear.
    equal_lengths: bool
    gain: float

    @classmethod
    def fit(cls, embeddings: Floats, basis: Floats | None, *, equal_lengths: bool) -> Self:
        """The result's entries have a mean square of about 1."""
        centre = embeddings.mean(axis=0, dtype=np.float64).astype(np.float32)
        mean_square = np.square(cls(centre, basis, equal_lengths, 1.0)(embeddings)).mean()
        return cls(centre, basis, equal_lengths, float(mean_square or 1) ** -0.5)

    def __call__(self, embeddings: Floats) -> Floats:
        centred = embeddings - self.centre
        scores = centred if self.basis is None else centred @ self.basis.T
        return self.gain * (unit_length(scores) if self.equal_lengths else scores)


def fit_scalers(
    embeddings: Streams, bases: Mapping[str, Floats], settings: Fusion
) -> dict[str, Scaler]:
    return {
        stream: Scaler.fit(
            embeddings[stream], bases.get(stream), equal_lengths=settings.equal_lengths
        )
        for stream in settings.streams
    }


def scale(scalers: Mapping[str, Scaler], embeddings: Streams) -> dict[str, Floats]:
    return {stream: scaler(embeddings[stream]) for stream, scaler in scalers.items()}
