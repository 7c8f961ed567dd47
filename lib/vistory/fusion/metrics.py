"""Average precision and top-k accuracy, with the counts behind them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from vistory.arrays import Bools, Floats


def average_precision(scores: Floats, truth: Bools) -> float:
    """The mean, over the positives, of the precision among videos that score at least as high."""
    positives = np.sort(scores[truth])
    hits = len(positives) - np.searchsorted(positives, positives)
    retrieved = len(scores) - np.searchsorted(np.sort(scores), positives)
    return float((hits / retrieved).mean())


def mean_average_precision(scores: Floats, truth: Bools) -> float:
    """Over the classes that have a positive."""
    present = np.flatnonzero(truth.any(axis=0))
    return float(np.mean([average_precision(scores[:, it], truth[:, it]) for it in present]))


def top_k(scores: Floats, truth: Bools, k: int) -> float:
    """The share of the videos with a class that have one of theirs among the best `k`."""
    labelled = truth.any(axis=1)
    best = np.argsort(-scores[labelled], axis=1, kind="stable")[:, :k]
    return float(np.take_along_axis(truth[labelled], best, axis=1).any(axis=1).mean())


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
