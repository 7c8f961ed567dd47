"""The linear layer that turns an embedding into scores for named objects or scenes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vistory.arrays import Bools, Floats

_ROWS_AT_ONCE = 1024


@dataclass(frozen=True)
class Head:
    #: (names, width)
    weight: Floats
    bias: Floats
    names: list[str]
    #: Which names may appear in results.
    shown: Bools

    def scores(self, embeddings: Floats) -> Floats:
        return embeddings @ self.weight.T + self.bias

    def top_names(self, embeddings: Floats, count: int) -> list[list[str]]:
        """Each embedding's best names, without holding every video's scores at once."""
        return [
            [self.names[index] for index in best]
            for start in range(0, len(embeddings), _ROWS_AT_ONCE)
            for best in self.best(self.scores(embeddings[start : start + _ROWS_AT_ONCE]), count)
        ]

    def best(self, scores: Floats, count: int) -> list[list[int]]:
        """For each row, the indices of its `count` best shown names, each name once."""
        candidates = np.flatnonzero(self.shown)
        # Several classes can share a name.
        spare = min(4 * count, len(candidates))
        negated = -scores[:, candidates]
        ranked = []
        for row, top in zip(negated, np.argpartition(negated, spare - 1)[:, :spare], strict=True):
            by_name: dict[str, int] = {}
            for index in candidates[top[np.lexsort((top, row[top]))]]:
                by_name.setdefault(self.names[index], int(index))
            ranked.append(list(by_name.values())[:count])
        return ranked

    def axes_for(self, basis: Floats) -> Floats:
        """The Q that goes with a `basis`, which another machine's QR may have signed otherwise."""
        return self.weight @ np.linalg.pinv(basis.astype(np.float64), 1e-6).astype(np.float32)

    @cached_property
    def basis(self) -> Floats:
        """R, where `weight = Q R` and Q has orthonormal columns.

        `embeddings @ R.T` are the coordinates of the scores in Q, up to a constant. They have the
        scores' lengths and angles, so a network on them is a network on all the scores, at the
        embedding's width.
        """
        return np.asarray(np.linalg.qr(self.weight.astype(np.float64), mode="r"), np.float32)
