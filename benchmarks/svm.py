"""The story's SVM stage, without Ray, beside one LinearSVC for each word. Synthetic descriptors.

python -m benchmarks.svm [MULTIPLE ...]
"""

import resource
import sys
import time

import numpy as np
from scipy import sparse
from sklearn.svm import LinearSVC

from vistory.arrays import unit_length
from vistory.config import Story
from vistory.story.descriptors import top_as_sparse
from vistory.story.levels import fit_svms, one_by_one
from vistory.story.svm import Inputs

# MSVD's size: training videos, and its subjects, verbs and objects.
VIDEOS, SLOTS, TESTED = 1299, (45, 218, 241), 2000
OBJECTS, WIDTH = 21843, 768


def synthetic(videos):
    """L2's inputs, and each slot's word: a few words are common, and most are rare."""
    random = np.random.default_rng(0)
    spectrum = (np.arange(WIDTH, dtype="f4") + 5) ** -0.5
    centres = [random.standard_normal((count, WIDTH), "f4") for count in SLOTS]
    typical_objects = random.integers(0, OBJECTS, (SLOTS[2], 200))
    chances = [1 / np.arange(1, count + 1) for count in SLOTS]
    words = np.stack([random.choice(len(it), videos, p=it / it.sum()) for it in chances], axis=1)
    dense = 7 * random.standard_normal((videos, WIDTH), "f4")
    for slot, own in enumerate(centres):
        dense += own[words[:, slot]]
    # Most clips show another word's objects.
    shown = np.where(random.random(videos) < 0.3, words[:, 2], random.permutation(words[:, 2]))
    columns = random.permuted(typical_objects[shown], axis=1)[:, : Story().top_features]
    values = Story().foreground_weight * unit_length(1 + random.random(columns.shape, "f4"))
    foreground = top_as_sparse(values, columns.astype("i4"), OBJECTS)
    foreground.sum_duplicates()
    return Inputs(foreground, unit_length(dense * spectrum)), words


def accuracy(scores, words):
    by_slot = np.split(scores, np.cumsum(SLOTS)[:-1], axis=1)
    return np.mean([it.argmax(axis=1) == words[:, slot] for slot, it in enumerate(by_slot)])


def linear_svcs(train, targets, test):
    def joined(inputs):
        matrix = sparse.hstack([inputs.sparse, inputs.dense], format="csr", dtype=float)
        matrix.indices, matrix.indptr = matrix.indices.astype("i4"), matrix.indptr.astype("i4")
        return matrix

    inputs, others = joined(train), joined(test)
    started = time.perf_counter()
    models = [LinearSVC(C=Story().cost).fit(inputs, it) if it.any() else None for it in targets.T]
    seconds = time.perf_counter() - started
    scores = [it.decision_function(others) if it else np.full(len(test), -9) for it in models]
    return seconds, np.transpose(scores)


def main(multiples):
    for multiple in multiples:
        count = multiple * VIDEOS
        inputs, words = synthetic(count + TESTED)
        train, test = inputs.take(np.arange(count)), inputs.take(count + np.arange(TESTED))
        del inputs
        targets = np.hstack([np.eye(n, dtype="f4")[words[:count, s]] for s, n in enumerate(SLOTS)])
        started = time.perf_counter()
        (svms,) = fit_svms(train, targets, [np.ones(count, bool)], Story().cost, one_by_one)
        seconds = time.perf_counter() - started
        peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        right = accuracy(svms(test), words[count:])
        print(f"{count:,} videos: {seconds:.1f} s, peak {peak_gb:.2f} GB, accuracy {right:.1%}")
        if multiple == 1:
            theirs, scores = linear_svcs(train, targets, test)
            right = accuracy(scores, words[count:])
            print(
                f"  LinearSVC: {theirs:.1f} s, accuracy {right:.1%}, ratio {theirs / seconds:.1f}"
            )


if __name__ == "__main__":
    main([int(it) for it in sys.argv[1:]] or [1, 10, 100])
