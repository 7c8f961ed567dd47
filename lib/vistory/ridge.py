"""Ridge regression to many targets at once, with exact leave-one-out predictions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from vistory.arrays import Floats

_ROWS_AT_ONCE = 4096


@dataclass(frozen=True)
class Linear:
    #: (inputs, outputs)
    weight: Floats
    bias: Floats

    def __call__(self, inputs: Floats) -> Floats:
        return inputs @ self.weight + self.bias


def fit_ridge(inputs: Floats, targets: Floats, penalties: Sequence[float]) -> tuple[Linear, Floats]:
    """The fit with the least leave-one-out squared error, and its leave-one-out predictions.

    Time is linear in the number of rows, which must be at least 2.
    """
    input_mean, target_mean = inputs.mean(axis=0, dtype=np.float64), targets.mean(axis=0)
    variances, axes = _principal_axes(inputs, input_mean)

    def batches() -> Iterator[tuple[Floats, Floats]]:
        for rows in _batches(len(inputs)):
            yield (inputs[rows] - input_mean) @ axes, targets[rows] - target_mean

    covariance = sum(along.T @ wanted for along, wanted in batches())

    def held_out_errors(along: Floats, wanted: Floats, penalty: float) -> Floats:
        shrunk = along / (variances + penalty)
        leverage = np.einsum("ij,ij->i", shrunk, along) + 1 / len(inputs)
        errors: Floats = (wanted - shrunk @ covariance) / (1 - leverage)[:, None]
        return errors

    squared = sum(
        np.array([np.square(held_out_errors(*batch, penalty)).sum() for penalty in penalties])
        for batch in batches()
    )
    best = penalties[int(np.argmin(squared))]
    weight = axes @ (covariance / (variances + best)[:, None])
    errors = np.concatenate([held_out_errors(*it, best) for it in batches()], dtype=np.float32)
    bias = target_mean - input_mean @ weight
    return Linear(weight.astype(np.float32), bias.astype(np.float32)), targets - errors


def _principal_axes(inputs: Floats, mean: Floats) -> tuple[Floats, Floats]:
    """The eigenvalues and eigenvectors of the centred scatter matrix, by the cheaper route."""
    if len(inputs) < inputs.shape[1]:
        centred = inputs - mean
        variances, of_rows = np.linalg.eigh(centred @ centred.T)
        kept = variances > 1e-10 * variances[-1]
        return variances[kept], centred.T @ (of_rows[:, kept] / np.sqrt(variances[kept]))
    centred_batches = (inputs[rows] - mean for rows in _batches(len(inputs)))
    variances, axes = np.linalg.eigh(np.asarray(sum(it.T @ it for it in centred_batches)))
    return variances.clip(min=0), axes


def _batches(rows: int) -> Iterator[slice]:
    return (slice(start, start + _ROWS_AT_ONCE) for start in range(0, rows, _ROWS_AT_ONCE))
