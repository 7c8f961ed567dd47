"""Many linear SVMs on one set of videos, solved together.

Each minimises |w|^2 / 2 + C * sum(positive * max(0, 1 - f)^2 + negative * max(0, 1 + f)^2), where
f = w . x + b. With weights of 0 and 1 that is LinearSVC's problem, the penalty on b included.
"""

from dataclasses import dataclass
from typing import Any, Protocol, Self, TypeAlias

import numpy as np
from scipy import linalg

from vistory.arrays import Floats, Ints

#: A scipy.sparse.csr_array.
Sparse: TypeAlias = Any

# Up to here, one decomposition of the videos' products makes every later step cheaper.
_MOST_VIDEOS_FOR_GRAM = 2500
_TOLERANCE, _MOST_STEPS, _LINE_SEARCH_STEPS = 1e-3, 200, 2
_STRONG_DIRECTIONS = 256


@dataclass(frozen=True)
class Inputs:
    """A row for each video, in two parts. Either may have no columns."""

    sparse: Sparse
    dense: Floats

    def __len__(self) -> int:
        return len(self.dense)

    def take(self, rows: Ints) -> Self:
        return type(self)(self.sparse[rows], self.dense[rows])


@dataclass(frozen=True)
class Svms:
    #: The sparse columns that training saw, and their weights, (columns, SVMs).
    columns: Ints
    sparse_weight: Floats
    #: The last row is the bias.
    dense_weight: Floats

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        sparse_weight = np.hstack([part.sparse_weight for part in parts])
        return cls(parts[0].columns, sparse_weight, np.hstack([it.dense_weight for it in parts]))

    def __call__(self, inputs: Inputs) -> Floats:
        from_dense = inputs.dense @ self.dense_weight[:-1] + self.dense_weight[-1]
        return np.asarray(inputs.sparse[:, self.columns] @ self.sparse_weight + from_dense)


class _Coordinates(Protocol):
    """The inputs, turned so that their columns are nearly uncorrelated. Lengths are kept."""

    #: Each column's sum of squares.
    squares: Floats

    def times(self, weights: Floats) -> Floats: ...

    def transposed_times(self, values: Floats) -> Floats: ...

    def turned_back(self, weights: Floats) -> tuple[Floats, Floats]:
        """The weights of the sparse and of the dense columns."""


class _ByVideos:
    """For few videos: the principal axes of all columns, from the videos' products."""

    def __init__(self, sparse_part: Sparse, dense: Floats) -> None:
        self._sparse, self._dense = sparse_part, dense
        gram = dense @ dense.T + (sparse_part @ sparse_part.T).toarray()
        variances, axes = linalg.eigh(gram, driver="evd")
        kept = variances > 1e-6 * variances[-1]
        self.squares: Floats = variances[kept]
        self._turned: Floats = axes[:, kept] * np.sqrt(self.squares)

    def times(self, weights: Floats) -> Floats:
        return self._turned @ weights

    def transposed_times(self, values: Floats) -> Floats:
        return self._turned.T @ values

    def turned_back(self, weights: Floats) -> tuple[Floats, Floats]:
        by_video = self._turned @ (weights / self.squares[:, None])
        return self._sparse.T @ by_video, self._dense.T @ by_video


class _ByColumns:
    """For many videos: the principal axes of the dense columns and of the sparse ones' strongest
    directions. What is left of the sparse columns stays sparse.
    """

    def __init__(self, sparse_part: Sparse, dense: Floats) -> None:
        from sklearn.utils.extmath import randomized_svd

        self._sparse, self._width = sparse_part, dense.shape[1]
        self._strong: Floats = np.zeros((sparse_part.shape[1], 0), np.float32)
        if count := min(_STRONG_DIRECTIONS, *sparse_part.shape):
            self._strong = randomized_svd(sparse_part, count, n_iter=1, random_state=0)[2].T
        along = sparse_part @ self._strong
        joined = np.hstack([dense, along])
        variances, self._axes = linalg.eigh(joined.T @ joined, driver="evd")
        self._turned: Floats = joined @ self._axes
        left = sparse_part.power(2).sum(axis=0) - self._strong**2 @ np.square(along).sum(axis=0)
        self.squares: Floats = np.concatenate([variances, left]).clip(min=0)

    def times(self, weights: Floats) -> Floats:
        turned, left = np.split(weights, [len(self._axes)])
        return np.asarray(self._turned @ turned + self._sparse @ self._weak_part(left))

    def transposed_times(self, values: Floats) -> Floats:
        return np.vstack([self._turned.T @ values, self._weak_part(self._sparse.T @ values)])

    def turned_back(self, weights: Floats) -> tuple[Floats, Floats]:
        turned, left = np.split(weights, [len(self._axes)])
        dense, along = np.split(self._axes @ turned, [self._width])
        return self._strong @ along + self._weak_part(left), dense

    def _weak_part(self, weights: Floats) -> Floats:
        return weights - self._strong @ (self._strong.T @ weights)


class Solver:
    """Turns the inputs once. Conjugate gradients then need few steps, each of them two matrix
    products for all the SVMs. Time and memory are linear in the number of videos.
    """

    def __init__(self, inputs: Inputs) -> None:
        self._columns = np.unique(inputs.sparse.indices)
        used = inputs.sparse[:, self._columns].astype(np.float32)
        dense = np.hstack([inputs.dense, np.ones((len(inputs), 1))], dtype=np.float32)
        few = len(dense) <= min(_MOST_VIDEOS_FOR_GRAM, dense.shape[1] + used.shape[1])
        self._inputs: _Coordinates = _ByVideos(used, dense) if few else _ByColumns(used, dense)

    def fit(self, positive: Floats, negative: Floats, cost: float) -> Svms:
        """The weights are (videos, SVMs). A video with neither weight is left out of that SVM."""
        weights = self._minimise(*(2 * cost * it.astype(np.float32) for it in (positive, negative)))
        return Svms(self._columns, *self._inputs.turned_back(weights))

    def _minimise(self, positive: Floats, negative: Floats) -> Floats:
        squares = self._inputs.squares[:, None]
        weights = np.zeros((len(squares), positive.shape[1]), np.float32)
        scores = np.zeros_like(positive)
        direction = weights.copy()
        previous: Floats = weights.copy()
        previous_size: Floats = np.array(np.inf, np.float32)
        slope, curvature = _loss_derivatives(scores, positive, negative)
        for _ in range(_MOST_STEPS):
            gradient = weights + self._inputs.transposed_times(slope)
            scaled = gradient / (1 + squares * curvature.mean(axis=0))
            size = _products(gradient, scaled)
            # `size` estimates twice the loss that is left to gain.
            if (size <= _TOLERANCE * _products(weights, weights)).all():
                break
            # Polak and Ribiere's rule, which restarts by itself when the active videos change.
            direction *= np.maximum(0, (size - _products(previous, scaled)) / previous_size)
            direction -= scaled
            previous, previous_size = gradient, size + 1e-30
            change, length = self._inputs.times(direction), _products(direction, direction) + 1e-30
            for _ in range(_LINE_SEARCH_STEPS):
                step = -(_products(weights, direction) + _products(slope, change)) / (
                    length + _products(curvature * change, change)
                )
                weights += step * direction
                scores += step * change
                slope, curvature = _loss_derivatives(scores, positive, negative)
        return weights


def _loss_derivatives(scores: Floats, positive: Floats, negative: Floats) -> tuple[Floats, Floats]:
    below, above = positive * (scores < 1), negative * (scores > -1)
    curvature = below + above
    above -= below
    above += curvature * scores
    return above, curvature


def _products(first: Floats, second: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->j", first, second))
