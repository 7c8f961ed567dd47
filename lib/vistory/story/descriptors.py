"""Foreground and background descriptors, for a whole video and for three windows of it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from vistory.arrays import Floats, Ints
from vistory.config import Story
from vistory.head import Head
from vistory.story.svm import Inputs, Sparse

# As shares of the video: all of it, then its first, middle and last half.
WINDOWS = ((0, 1), (0, 0.5), (0.25, 0.75), (0.5, 1))


@dataclass(frozen=True)
class Descriptors:
    """For each of `WINDOWS`, the foreground as the sparse part and the background as the dense."""

    windows: list[Inputs]
    #: The mean embedding in the text tower's stream. It has no columns if there is none.
    for_words: Floats

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        windows = [
            Inputs(sparse.vstack([it.sparse for it in own]), np.vstack([it.dense for it in own]))
            for own in zip(*(part.windows for part in parts), strict=True)
        ]
        return cls(windows, np.vstack([part.for_words for part in parts]))

    def take(self, rows: Ints) -> Self:
        return type(self)([window.take(rows) for window in self.windows], self.for_words[rows])


def describe(
    objects: Sequence[Floats], generic: Sequence[Floats], head: Head, settings: Story
) -> list[Inputs]:
    """Each video has (frames, width) embeddings from the backbone of `head`, and generic ones."""
    windows = []
    for start, end in WINDOWS:
        own, other = ([_part(it, start, end) for it in stream] for stream in (objects, generic))
        foreground, rest = _foreground(own, head, settings)
        if settings.background == "generic":
            background = np.stack([frames.mean(axis=0) for frames in other])
        else:
            # Coordinates with the lengths and angles of all the class scores.
            background = rest @ head.basis.T
        windows.append(Inputs(foreground, background))
    return windows


def _part(frames: Floats, start: float, end: float) -> Floats:
    return frames[math.floor(start * len(frames)) : math.ceil(end * len(frames))]


def _foreground(videos: Sequence[Floats], head: Head, settings: Story) -> tuple[Sparse, Floats]:
    """The k features' means over the q frames, and the mean embedding of the other frames."""
    means = np.stack([frames.mean(axis=0) for frames in videos])
    count = min(settings.top_features, len(head.bias))
    chosen = np.sort(np.argpartition(head.scores(means), -count, axis=1)[:, -count:], axis=1)
    values, rest = np.empty(chosen.shape, np.float32), means.copy()
    for row, (frames, features) in enumerate(zip(videos, chosen, strict=True)):
        responses = frames @ head.weight[features].T + head.bias[features]
        ranked = np.argsort(-responses.mean(axis=1), kind="stable")
        salient, others = np.split(ranked, [max(1, round(settings.top_frames * len(frames)))])
        values[row] = responses[salient].mean(axis=0)
        # A clip that is all foreground is its own background.
        if len(others):
            rest[row] = frames[others].mean(axis=0)
    return top_as_sparse(values, chosen, len(head.bias)), rest


def top_as_sparse(values: Floats, columns: Ints, width: int) -> Sparse:
    starts = np.arange(len(values) + 1) * values.shape[1]
    return sparse.csr_array((values.ravel(), columns.ravel(), starts), (len(values), width))
