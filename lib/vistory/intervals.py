"""Estimates with 95% intervals."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import stats

from vistory.arrays import Floats

_RESAMPLES = 300


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float | None = None
    high: float | None = None

    @classmethod
    def from_resamples(cls, values: Floats) -> Self:
        """`values` has one entry for each row of `resample_counts`."""
        low, high = np.nanpercentile(values[1:], [2.5, 97.5])
        # Average precision is biased in resamples, so the interval is centred on the true sample.
        shift = values[0] - np.nanmedian(values[1:])
        return cls(float(values[0]), float(low + shift), float(high + shift))

    @classmethod
    def from_trials(cls, values: Floats) -> Self:
        """The mean of independent trials, with Student's interval."""
        mean = float(np.mean(values))
        if len(values) < 2:
            return cls(mean)
        margin = float(stats.t.ppf(0.975, len(values) - 1) * stats.sem(values))
        return cls(mean, mean - margin, mean + margin)


def resample_counts(videos: int, seed: int) -> Floats:
    """How often each video is drawn: once in the first row, then in bootstrap resamples.

    Methods that share these have paired intervals for their differences.
    """
    random = np.random.default_rng(seed)
    drawn = random.multinomial(videos, np.full(videos, 1 / videos), _RESAMPLES)
    return np.vstack([np.ones(videos), drawn], dtype=np.float32)


def resampled_mean(values: Floats, counts: Floats) -> Floats:
    """The mean of one value for each video, leaving out NaN, under each row of `counts`."""
    known = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        means: Floats = counts[:, known] @ values[known] / counts[:, known].sum(axis=1)
    return means
