"""Average precision and top-k accuracy, with the counts behind them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from vistory.arrays import Bools, Floats


def resampled_average_precision(scores: Floats, truth: Bools, counts: Floats) -> Floats:
    """The mean, over the positives, of the precision among videos that score at least as high.

    Each row of `counts` says how often a resample holds each video. NaN where it has no positive.
    """
    order = np.argsort(-scores, kind="stable")
    ranked, positives = -scores[order], np.flatnonzero(truth[order])
    # Videos with equal scores are retrieved together.
    last_equal = np.searchsorted(ranked, ranked[positives], side="right") - 1
    last_equal_positive = np.searchsorted(positives, last_equal, side="right") - 1
    own = counts[:, order[positives]]
    hits = own.cumsum(axis=1)[:, last_equal_positive]
    retrieved = counts[:, order].cumsum(axis=1)[:, last_equal]
    with np.errstate(invalid="ignore"):
        precision: Floats = (own * hits / np.maximum(retrieved, 1)).sum(axis=1) / own.sum(axis=1)
    return precision


def average_precision(scores: Floats, truth: Bools) -> float:
    return float(resampled_average_precision(scores, truth, np.ones((1, len(scores))))[0])


def mean_average_precision(scores: Floats, truth: Bools) -> float:
    """Over the classes that have a positive."""
    present = np.flatnonzero(truth.any(axis=0))
    return float(np.mean([average_precision(scores[:, it], truth[:, it]) for it in present]))


def is_among_best(scores: Floats, truth: Bools, k: int) -> Bools:
    best = np.argsort(-scores, axis=1, kind="stable")[:, :k]
    return np.asarray(np.take_along_axis(truth, best, axis=1).any(axis=1))


def top_k(scores: Floats, truth: Bools, k: int) -> float:
    """The share of the videos with a class that have one of theirs among the best `k`."""
    return float(is_among_best(scores, truth, k)[truth.any(axis=1)].mean())


def mean_class_accuracy(scores: Floats, truth: Bools, among: Bools | None = None) -> float | None:
    """The mean of the confusion matrix's diagonal, over the classes `among` that have a video."""
    counted = truth if among is None else truth[:, among]
    counted = counted[:, counted.any(axis=0)]
    if not counted.size:
        return None
    right = is_among_best(scores, truth, 1)
    return float(((right[:, None] & counted).sum(axis=0) / counted.sum(axis=0)).mean())


def seen_and_unseen(scores: Floats, truth: Bools, is_new: Bools) -> dict[str, float | None]:
    """Mean class accuracy of trained and of new classes when all compete, and the harmonic mean."""
    seen, unseen = (mean_class_accuracy(scores, truth, among) for among in (~is_new, is_new))
    harmonic = None
    if seen is not None and unseen is not None:
        harmonic = 2 * seen * unseen / ((seen + unseen) or 1)
    return {"seen": seen, "unseen": unseen, "harmonic_mean": harmonic}


def summarise(
    scores: Floats, accepted: Bools, truth: Bools, classes: Sequence[str]
) -> dict[str, Any]:
    """Scores that cannot be measured, for lack of positives, are None."""
    measurable, hits = truth.any(), int((accepted & truth).sum())
    return {
        "videos": len(truth),
        "negatives": int((~truth.any(axis=1)).sum()),
        "top1": top_k(scores, truth, 1) if measurable else None,
        "top5": top_k(scores, truth, 5) if measurable else None,
        "mAP": mean_average_precision(scores, truth) if measurable else None,
        "accepted_precision": hits / int(accepted.sum()) if accepted.any() else None,
        "accepted_recall": hits / int(truth.sum()) if measurable else None,
        "classes": {
            name: {
                "videos": int(is_it.sum()),
                "AP": average_precision(column, is_it) if is_it.any() else None,
            }
            for name, column, is_it in zip(classes, scores.T, truth.T, strict=True)
        },
    }
