"""Table 1's chi-squared SVMs: early fusion, late fusion and multiple kernel learning."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax
from sklearn.metrics.pairwise import additive_chi2_kernel
from sklearn.svm import SVC

from vistory.arrays import Bools, Floats, Ints
from vistory.fusion.metrics import mean_average_precision
from vistory.head import Head

_COSTS = (1.0, 10.0, 100.0)
_MKL_ROUNDS = 5
#: Kernels (streams, videos, videos), training rows, their truth and C, to every video's scores.
_Method = Callable[[Floats, Ints, Bools, float], Floats]


def histograms(embeddings: Floats, head: Head | None) -> Floats:
    """The kernel needs non-negative input: a softmax of scores, or a feature's two signs apart."""
    if head is not None:
        return np.asarray(softmax(head.scores(embeddings), axis=1), np.float32)
    parts = np.hstack([embeddings.clip(min=0), (-embeddings).clip(min=0)])
    return np.asarray(parts / np.maximum(parts.sum(axis=1, keepdims=True), 1e-12), np.float32)


def chi_squared_distances(rows: Floats, columns: Floats) -> Floats:
    # scikit-learn's loop takes writable arrays only.
    return -np.asarray(additive_chi2_kernel(np.array(rows), np.array(columns)))


@dataclass(frozen=True)
class KernelFold:
    """Row numbers refer to the distance matrices."""

    train: Ints
    val: Ints
    test: Ints
    truth: Bools
    may_refit: bool


def kernel_scores(distances: Mapping[str, Floats], fold: KernelFold) -> dict[str, Floats]:
    """Each method's scores for the test rows. C is chosen by validation mAP."""
    kernels = np.stack(
        [
            np.exp(-it / (it[np.ix_(fold.train, fold.train)].mean() or 1))
            for it in distances.values()
        ]
    )
    learned = np.concatenate([fold.train, fold.val]) if fold.may_refit else fold.train

    def tuned(method: _Method) -> Floats:
        def val_map(cost: float) -> float:
            scores = method(kernels, fold.train, fold.truth[fold.train], cost)
            return mean_average_precision(scores[fold.val], fold.truth[fold.val])

        return method(kernels, learned, fold.truth[learned], max(_COSTS, key=val_map))[fold.test]

    methods = {"Early fusion, SVM": _early, "Late fusion, SVM": _late, "SVM-MKL": _mkl}
    return {name: tuned(method) for name, method in methods.items()}


def _early(kernels: Floats, rows: Ints, truth: Bools, cost: float) -> Floats:
    return _one_against_rest(kernels.mean(axis=0), rows, truth, cost)[0]


def _late(kernels: Floats, rows: Ints, truth: Bools, cost: float) -> Floats:
    each = [_one_against_rest(kernel, rows, truth, cost)[0] for kernel in kernels]
    return np.asarray(np.mean(each, axis=0))


def _mkl(kernels: Floats, rows: Ints, truth: Bools, cost: float) -> Floats:
    """L2-norm MKL: alternate the SVMs with a closed-form update of the kernels' shared weights."""
    weights = np.full(len(kernels), len(kernels) ** -0.5)
    on_training = kernels[:, rows][:, :, rows]
    for _ in range(_MKL_ROUNDS):
        scores, duals = _one_against_rest(np.tensordot(weights, kernels, 1), rows, truth, cost)
        squared_norms = weights**2 * (on_training @ duals * duals).sum(axis=(1, 2))
        weights = np.maximum(squared_norms, 1e-12) ** (1 / 3)
        weights /= np.linalg.norm(weights)
    return scores


def _one_against_rest(
    kernel: Floats, rows: Ints, truth: Bools, cost: float
) -> tuple[Floats, Floats]:
    """Every video's scores, and the dual coefficients, (training rows, classes)."""
    on_training = kernel[np.ix_(rows, rows)].astype(np.float64)
    duals, biases = np.zeros(truth.shape), np.where(truth.all(axis=0), 1.0, -1.0)
    for column in np.flatnonzero(truth.any(axis=0) & ~truth.all(axis=0)):
        svm = SVC(C=cost, kernel="precomputed").fit(on_training, truth[:, column])
        duals[svm.support_, column], biases[column] = svm.dual_coef_[0], svm.intercept_[0]
    return kernel[:, rows] @ duals + biases, duals
