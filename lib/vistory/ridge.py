"""Ridge regression to many targets at once, with exact held-out predictions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from vistory.arrays import Floats, Ints

_ROWS_AT_ONCE = 4096


@dataclass(frozen=True)
class Linear:
    #: (inputs, outputs)
    weight: Floats
    bias: Floats

    def __call__(self, inputs: Floats) -> Floats:
        return inputs @ self.weight + self.bias


def fit_ridge(
    inputs: Floats, targets: Floats, units: Ints, penalties: Sequence[float]
) -> tuple[Linear, Floats]:
    """The fit with the least held-out squared error, and its held-out predictions.

    Rows that share a number in `units` are held out together. Time is linear in the number of
    rows, which must be at least 2.
    """
    input_mean, target_mean = inputs.mean(axis=0, dtype=np.float64), targets.mean(axis=0)
    variances, axes = _principal_axes(inputs, input_mean)
    batches = _batches_of_whole_units(units)

    def centred(rows: Ints) -> tuple[Floats, Floats]:
        return (inputs[rows] - input_mean) @ axes, targets[rows] - target_mean

    covariance = sum(along.T @ wanted for along, wanted in (centred(rows) for rows, _ in batches))

    def held_out_errors(rows: Ints, together: bool, tried: Sequence[float]) -> Iterator[Floats]:
        along, wanted = centred(rows)
        for penalty in tried:
            errors = wanted - along / (variances + penalty) @ covariance
            # The hat matrix is `roots @ roots.T`; its last column is the intercept's.
            intercept = np.full((len(rows), 1), len(inputs) ** -0.5)
            roots = np.hstack([along / np.sqrt(variances + penalty), intercept])
            yield _without_own_influence(errors, roots, together)

    squared = sum(
        np.array([np.square(errors).sum() for errors in held_out_errors(*batch, penalties)])
        for batch in batches
    )
    best = penalties[int(np.argmin(squared))]
    held_out = targets.astype(np.float32)
    for rows, together in batches:
        held_out[rows] -= next(held_out_errors(rows, together, [best]))
    weight = axes @ (covariance / (variances + best)[:, None])
    bias = target_mean - input_mean @ weight
    return Linear(weight.astype(np.float32), bias.astype(np.float32)), held_out


def _without_own_influence(errors: Floats, roots: Floats, together: bool) -> Floats:
    if not together:
        return np.asarray(errors / (1 - np.square(roots).sum(axis=1, keepdims=True)))
    rows, width = roots.shape
    if rows <= width:
        return np.linalg.solve(np.eye(rows) - roots @ roots.T, errors)
    return errors + roots @ np.linalg.solve(np.eye(width) - roots.T @ roots, roots.T @ errors)


def _batches_of_whole_units(units: Ints) -> list[tuple[Ints, bool]]:
    """Rows, and whether they are one unit. The other batches hold rows that stand alone."""
    order = np.argsort(units, kind="stable")
    members = np.split(order, np.flatnonzero(np.diff(units[order])) + 1)
    # If there is just one unit, holding it out would leave nothing to learn from.
    linked = [rows for rows in members if 1 < len(rows) < len(units)]
    alone = np.setdiff1d(order, np.concatenate([order[:0], *linked]))
    return [(alone[rows], False) for rows in _batches(len(alone))] + [(it, True) for it in linked]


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
